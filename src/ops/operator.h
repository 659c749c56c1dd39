// What an operator is made of. Its checks, entry points, header and reference entry all follow from this record.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "aclnn/acl_meta.h"
#include "core/chip.h"
#include "core/tensor.h"
#include "ir/value.h"
#include "ops/expr.h"

namespace foothill::ops {

struct Call;
class Plan;

inline constexpr size_t kMaxParameters = 16;

// A parameter's C type.
enum class Form : uint8_t { kTensor, kTensorList, kScalar, kScalarList, kInt64, kFloat, kBool, kDataType };

// What a parameter does.
enum class Role : uint8_t {
  kOperand,      // an input of the formula, which takes part in type deduction
  kCoefficient,  // an input that only converts to the deduced type: one value for the call
  kPerMember,    // likewise, with one value for each member of the lists
  kMask,         // an input that is true or false
  kOption,       // no input: it picks the formula, or serves an operator's own lowering
  kResult,       // only written
};

struct Parameter {
  const char* name = "";
  Form form{};
  Role role{};
  TypeSet types{};                         // empty: the operator's
  TypeSet (*types_with)(DType) = nullptr;  // in a foreach operator, the types that go with a type of list
  bool optional = false;
  bool written = false;
  bool bfloat16_on_any_chip = false;

  bool holds_tensors() const { return form == Form::kTensor || form == Form::kTensorList; }
  bool is_input() const { return role <= Role::kMask; }
};

class Formula {
 public:
  Formula() = default;

  // `text` is for the reference, with {0}, {1}, ... for the inputs. `function` takes an Expr for each.
  template <class Function>
  Formula(std::string text, Function function) : text_(std::move(text)), build_(spread(std::function(function))) {}

  // For an operator that builds its own programs.
  static Formula described(std::string text) {
    Formula formula;
    formula.text_ = std::move(text);
    return formula;
  }

  const std::string& text() const { return text_; }
  Expr operator()(std::span<const Expr> inputs) const { return build_(inputs); }

 private:
  using Build = std::function<Expr(std::span<const Expr>)>;

  template <class... Inputs>
  static Build spread(const std::function<Expr(Inputs...)>& function) {
    return [function](std::span<const Expr> inputs) {
      return [&]<size_t... I>(std::index_sequence<I...>) {
        return function(inputs[I]...);
      }(std::index_sequence_for<Inputs...>());
    };
  }

  std::string text_;
  Build build_;
};

// How the deduced type leads to the type of the result.
enum class Rule : uint8_t {
  kPromote,     // it is the deduced type
  kSameInputs,  // likewise, and the tensor inputs have one type
  kSameType,    // likewise, and the output has it too
  kToFloating,  // integers and BOOL compute in DOUBLE for a DOUBLE or COMPLEX128 output, otherwise in FLOAT
  kToFloat,     // integers and BOOL compute in FLOAT
  kDivide,      // as kToFloating, but an integer or BOOL output gets the truncated quotient
  kCompare,     // the result is BOOL, and a scalar is rounded to the deduced type first
  kConvert,     // nothing is deduced: inputs keep their types, and any type converts to any other
};

// Where the facts of a definition come from.
enum class Basis : uint8_t {
  kPage,    // the operator's whole page in the vendor's manual
  kManual,  // the manual, in part
  kClient,  // programs that call it
};

struct Header {
  // Not an aggregate: GCC 12 mishandles those when they nest inside designated initialisers.
  Header(const char* its_name = "", bool is_guessed = false)  // NOLINT(google-explicit-constructor)
      : name(its_name), guessed(is_guessed) {}

  std::string name;  // "add" is aclnnop/aclnn_add.h
  bool guessed;
};

struct Operator {
  std::string name{};  // without "aclnn"
  Header header{};
  // In the order of the C function. A definition with nothing written among them gets its `out` from the catalog.
  std::vector<Parameter> parameters{};
  Formula formula{};
  TypeSet types{};
  TypeSet out_types{};  // empty: `types`
  Rule rule = Rule::kPromote;
  bool has_inplace_form = false;  // Inplace<name> exists too
  Basis basis = Basis::kManual;
  const char* note = "";     // more of its behaviour, for the reference
  const char* guessed = "";  // which of its facts are Foothill's own

  std::vector<Chip> missing_on{};
  bool mutable_output = false;               // the header declares the written parameter without const
  int shape_code = ACLNN_ERR_PARAM_INVALID;  // foreach: the status of a bad shape, rank or mixed list

  // Optional steps, for what the fields above cannot say.
  const Formula* (*choose)(const Call&) = nullptr;  // another formula for these arguments; null keeps `formula`
  void (*check)(const Call&, Plan&) = nullptr;      // further refusals and caveats, after the common checks
  void (*lower)(const Call&, Plan&) = nullptr;      // builds the tasks, in place of the common lowering

  std::string function{};  // "aclnn" + name, filled in by the catalog

  bool is_foreach() const { return name.starts_with("Foreach"); }
};

// One argument, with its handles resolved. A tensor or a scalar is a list of one, and an absent one an empty list.
struct Argument {
  std::span<const Tensor* const> tensors;
  std::span<const Scalar* const> scalars;
  double number;  // of a parameter that is passed by value

  bool present() const { return !tensors.empty() || !scalars.empty(); }
  const Tensor& tensor() const { return *tensors[0]; }
  const Scalar& scalar() const { return *scalars[0]; }
};

struct Call {
  const Operator& op;
  std::span<const Argument> arguments;
  const Soc& soc;
  bool wants_caveats = false;  // check mode is on

  size_t size() const { return arguments.size(); }
  const Argument& operator[](size_t i) const { return arguments[i]; }
  const Parameter& parameter(size_t i) const { return op.parameters[i]; }
};

// "self", or "x[7]" for a list.
std::string label(const Parameter& parameter, size_t member = 0);

// Every operator, twins included, in a fixed order.
const std::vector<Operator>& catalog();

// Phase one: checks the arguments and fills `plan`. Calls must not overlap, since they share a cache of programs.
void plan_call(const Call& call, Plan& plan);

}  // namespace foothill::ops
