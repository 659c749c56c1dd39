// What an operator is made of. Its checks, entry points, header and reference entry all follow from this record.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "aclnn/acl_meta.h"
#include "core/chip.h"
#include "core/dtype.h"
#include "ops/card/rule.h"

namespace foothill::ops {

struct Call;

// A parameter's C type.
enum class Form : uint8_t {
  kTensor,
  kTensorList,
  kScalar,
  kScalarList,
  kIntArray,
  kBoolArray,
  kFloatArray,
  kText,
  kInt64,
  kInt,
  kInt8,
  kBool,
  kDataType,
  kFloat,
  kDouble,
  kInt64Value,  // serves as a scalar, so calls share a plan whatever its value: seeds and offsets
};

// What a parameter does.
enum class Role : uint8_t {
  kOperand,      // an input, which in a formula takes part in type deduction
  kCoefficient,  // an input that only converts to the deduced type: one value for the call
  kFill,         // likewise, from any type, as Cast would
  kPerMember,    // a coefficient with one value for each member of the lists
  kMask,         // an input that is true or false
  kOption,       // no input: it chooses what is computed
  kResult,       // only written
};

struct Parameter {
  // A composite's table gives these two, and its function's type gives the rest.
  Parameter(const char* its_name, TypeSet its_types = {})  // NOLINT(google-explicit-constructor)
      : name(its_name), types(its_types) {}
  Parameter(const char* its_name, Form its_form, Role its_role, TypeSet its_types = {},
            TypeSet (*its_types_with)(DType) = nullptr)
      : name(its_name), form(its_form), role(its_role), types(its_types), types_with(its_types_with) {}

  const char* name;
  Form form{};
  Role role{};
  TypeSet types;                           // empty: the operator's
  TypeSet (*types_with)(DType) = nullptr;  // in a foreach operator, the types that go with a type of list
  bool optional = false;
  bool written = false;
  bool bfloat16_on_any_chip = false;
  bool takes_nz = false;  // it may be in FRACTAL_NZ
  bool wants_nz = false;  // and a card is not known to take anything else
  bool may_be_on_host = false;
  bool filled = false;       // an output whose elements all get one value, so they may overlap
  bool lenient = false;      // an output that may be misaligned, and may overlap another lenient one
  bool as_scalars = false;   // an aclIntArray whose members serve as scalars, so calls share a plan whatever they are
  bool names_group = false;  // a text that names a communicator, whose number of ranks is then its one integer
  // Of a legacy operator, where a parameter that holds no tensors is an attribute unless it is a constant.
  bool constant = false;           // an input in host memory, which is read during the call
  const char* fallback = nullptr;  // the value of an attribute that is not given
  const char* choices = nullptr;   // the only values that Foothill has: "none|mean|sum"

  bool holds_tensors() const { return form == Form::kTensor || form == Form::kTensorList; }
  bool is_list() const { return form == Form::kTensorList || form == Form::kScalarList; }
  bool has_data_type() const { return holds_tensors() || form == Form::kScalar || form == Form::kScalarList; }
  bool is_pointer() const { return has_data_type() || is_array() || form == Form::kText; }
  bool is_array() const { return form == Form::kIntArray || form == Form::kBoolArray || form == Form::kFloatArray; }
  // Passed by value, and read as a scalar.
  bool is_number() const { return is_real() || form == Form::kInt64Value; }
  bool is_real() const { return form == Form::kFloat || form == Form::kDouble; }
  bool is_input() const { return role != Role::kOption && role != Role::kResult; }
  bool is_attribute() const { return !holds_tensors() && !constant; }
};

// For the table of a legacy operator.
inline Parameter host_constant(const char* name, TypeSet types = {}) {
  Parameter parameter(name, types);
  parameter.constant = true;
  return parameter;
}
inline Parameter attribute(const char* name, const char* fallback, const char* choices = nullptr) {
  Parameter parameter(name);
  parameter.fallback = fallback;
  parameter.choices = choices;
  return parameter;
}

// For tables: a tensor that may be in FRACTAL_NZ, and the weight of a WeightNz operator.
inline Parameter maybe_nz(Parameter parameter) {
  parameter.takes_nz = true;
  return parameter;
}
inline Parameter in_nz(Parameter parameter) {
  parameter.wants_nz = true;
  return maybe_nz(parameter);
}

// "self", or "x[7]" for a list.
std::string label(const Parameter& parameter, size_t member = 0);

// What an operator does. It comes from composite(), or from elementwise() or memberwise(), which make it of a formula.
struct Body {
  // Checks the arguments, and stores Vals to the outputs.
  std::function<void(const Call&)> plan{};
  // Of a composite: each parameter as its function declares it.
  std::vector<Parameter> signature{};
  // For the reference. That of a formula has {0}, {1}, ... for the inputs, and leaves out the output.
  std::string text{};
  const char* type_rule = "";
  bool on_lists = false;  // a foreach operator
  bool adapts = false;    // it hands a legacy operator's arguments to other operators

  bool is_composite() const { return !signature.empty(); }
};

// Where a definition's signature and meaning come from. It is for the docs, and changes nothing that an operator does.
enum class Source : uint8_t {
  kPage,    // the operator's whole page in the vendor's manual
  kManual,  // the manual, in part
  kClient,  // programs that call it
  // The signatures of these two are guesses, since no declaration was seen.
  kPlugIn,   // its call in PyTorch's plug-in, under op_plugin/ in Ascend/op-plugin, and what PyTorch computes
  kAnalogy,  // the operators that resemble it
};

struct Header {
  // Not an aggregate: GCC 12 mishandles those when they nest inside designated initialisers.
  Header(const char* its_name = "", bool is_guessed = false)  // NOLINT(google-explicit-constructor)
      : name(its_name), guessed(is_guessed) {}

  std::string name;  // "add" is aclnnop/aclnn_add.h
  bool guessed;
};

inline Header guessed(const char* name) { return {name, true}; }

struct Operator {
  std::string name{};  // without "aclnn"
  Header header{};     // empty: guessed from the name
  // In the order of the C function. A formula with nothing written among them gets its `out` from the catalog. A
  // composite whose arguments are a struct has them in its body instead.
  std::vector<Parameter> parameters{};
  Body body{};
  TypeSet computes{};               // the types that Foothill can compute, which may be more than a card accepts
  TypeSet out_types{};              // empty: `computes`
  std::vector<CardRule> accepts{};  // the catalog puts the strongest first
  bool has_inplace_form = false;    // Inplace<name> exists too, whose first parameter stands for the last as well
  Source source = Source::kManual;
  const char* note = "";     // more of its behaviour, for the reference
  const char* limits = "";   // for the reference: a line for each of a card's limits of shape and option
  const char* guessed = "";  // which of its facts are Foothill's own
  // If it reports bad data as an index out of range, which is the only fault that a task has: what was wrong.
  const char* fault = nullptr;

  std::vector<Chip> missing_on{};
  bool mutable_output = false;               // the header declares the written parameter without const
  int shape_code = ACLNN_ERR_PARAM_INVALID;  // foreach: the status of a bad shape, rank or mixed list
  const char* also_declares = "";            // a one-phase function that shares its header
  bool legacy = false;                       // aclopCompileAndExecute runs it, and it has no aclnn functions
  std::string tuning{};                      // legacy: the attributes that change no result, between spaces
  // If set, <function>GetMaxWorkspaceSize exists: phase one, for a workspace that serves any lengths. It asks for so
  // many more bytes. It comes before the body's checks.
  int64_t (*workspace_margin)(const Call&) = nullptr;

  // Filled in by the catalog.
  std::string function{};  // "aclnn" + name, or "aclopCompileAndExecute(name)"
  std::string inplace_form_of{};
  size_t subject = 0;  // the first tensor that is required and no mask, which `accepts` and a profile are about

  // A legacy operator may have no tensors.
  bool has_subject() const { return subject < parameters.size(); }
  bool has_guessed_signature() const { return source >= Source::kPlugIn; }
  // It needs a communicator, so what calls every operator from one process leaves it out.
  bool communicates() const { return std::ranges::any_of(parameters, &Parameter::names_group); }
  // Of a parameter that it has.
  size_t place_of(std::string_view parameter) const;
  // Of an operator in the catalog, where an in-place form follows its plain one.
  const Operator& plain_form() const { return inplace_form_of.empty() ? *this : this[-1]; }
};

// The types of a parameter that Foothill computes, before any dependence on a list's type.
inline TypeSet listed_types(const Operator& op, const Parameter& parameter) {
  if (!parameter.types.empty()) return parameter.types;
  return parameter.role == Role::kResult && !op.out_types.empty() ? op.out_types : op.computes;
}

// Gives the table of some related operators.
using Family = std::vector<Operator> (*)();

// Marks a family's table.
inline std::vector<Operator> known_from(Source source, std::vector<Operator> table) {
  for (Operator& op : table) op.source = source;
  return table;
}

// A family's table, of which the second part is known from PyTorch's plug-in alone.
inline std::vector<Operator> with_guesses(std::vector<Operator> table, std::vector<Operator> guesses) {
  for (Operator& op : known_from(Source::kPlugIn, std::move(guesses))) table.push_back(std::move(op));
  return table;
}

// Marks a table of operators that have no aclnn form. All that is known of them is from PyTorch's plug-in.
inline std::vector<Operator> legacy_only(std::vector<Operator> table) {
  for (Operator& op : table) op.legacy = true;
  return known_from(Source::kPlugIn, std::move(table));
}

// Every aclnn operator, in-place forms included, in a fixed order.
const std::vector<Operator>& catalog();
// Every legacy operator, in the order of their names.
const std::vector<Operator>& legacy_catalog();
// Null if there is none.
const Operator* find_legacy(std::string_view name);

}  // namespace foothill::ops
