// The element-wise operators as their documentation has them. A new row gets every generic test.
#pragma once

#include <ostream>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "operators/formulas.h"
#include "operators/type_rules.h"

namespace foothill::test {

enum class Role : uint8_t {
  kTensor,
  kMask,         // a tensor of conditions
  kScalar,       // takes part in type deduction
  kCoefficient,  // a scalar that does not
  kSetting,      // a coefficient for which the error bound holds only at ordinary values
  kList,
  kListScalar,  // one scalar for all members
  kScalarList,  // one for each
  kHeldScalar,  // these two are likewise, but in a tensor
  kHeldScalars,
  kMode,  // the row's `mode`: by value, as a scalar or in a tensor
  kScalarMode,
  kHeldMode,
  kOutType,  // the output's type, by value
  kOut,
  kOutList,
};

struct Parameter {
  std::string name;
  Role role;
  bool optional = false;
};

// How the types of the arguments relate.
enum class Rule : uint8_t {
  kPromote,
  kSameInputs,  // the input tensors have one type
  kSameType,    // and so has the output
  kToFloating,  // integers compute in DOUBLE for a DOUBLE or COMPLEX128 output, otherwise in FLOAT
  kToFloat,     // integers compute in FLOAT
  kDivide,      // as kToFloating, but into an integer output they truncate
  kCompare,
  kConvert,
};

using Formula = std::variant<Value (*)(formula::X), Value (*)(formula::X, formula::X),
                             Value (*)(formula::X, formula::X, formula::X),
                             Value (*)(formula::X, formula::X, formula::X, formula::X)>;

struct Operator {
  std::string name;  // without "aclnn"
  std::vector<Parameter> parameters;
  Formula formula;
  Types types;
  Rule rule = Rule::kPromote;
  Types out_types{};  // if they are not `types`
  int mode = 0;

  bool is_foreach() const { return name.starts_with("Foreach"); }
  bool in_place() const { return name.find("Inplace") != std::string::npos; }
  size_t output() const { return in_place() ? 0 : parameters.size() - 1; }
  // Unique among the rows.
  std::string title() const { return mode == 0 ? name : name + "Mode" + std::to_string(mode); }
};

inline std::ostream& operator<<(std::ostream& out, const Operator& op) { return out << op.title(); }

const std::vector<Operator>& operator_table();
const Operator& find_operator(std::string_view title);

}  // namespace foothill::test
