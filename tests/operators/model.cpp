#include "operators/model.h"

#include <cstring>
#include <map>

namespace foothill::test {
namespace {

using enum Role;
using testing::AssertionFailure;
using testing::AssertionResult;
using testing::AssertionSuccess;
using Values = std::vector<Value>;
using Snapshot = std::map<const Buffer*, Bytes>;

Snapshot take_snapshot(const Arguments& arguments) {
  Snapshot snapshot;
  for (const Argument& argument : arguments) {
    for (const View& view : views_of(argument)) {
      if (view.buffer && !snapshot.contains(view.buffer.get())) snapshot[view.buffer.get()] = view.buffer->read();
    }
  }
  return snapshot;
}

View broadcast(View view, const Shape& shape) {
  for (size_t d = 0; d < view.shape.size(); ++d) view.strides[d] = view.shape[d] == 1 ? 0 : view.strides[d];
  view.strides.insert(view.strides.begin(), shape.size() - view.shape.size(), 0);
  view.shape = shape;
  return view;
}

Values elements(const View& view, aclDataType as, const Snapshot& memory) {
  const Bytes& bytes = memory.at(view.buffer.get());
  Values values;
  values.reserve(count_of(view.shape));
  for (const size_t position : view.positions()) {
    Value value{load(view.type, &bytes[position]), view.type};
    if (view.type == ACL_BOOL) value = truth(value.real() != 0);
    values.push_back(as == view.type ? value : value.to(as));
  }
  return values;
}

// What one argument gives the formula for one member: a value for each element, one for all of them, or none.
Values input(const Operator& op, Role role, const Argument& argument, size_t member, const Shape& shape,
             aclDataType deduced, const Snapshot& memory) {
  const aclDataType compute = compute_type(deduced);
  const auto scalar = [&](const Scalar& given) {
    const Value value{convert(given.value, given.type), given.type};
    return Values{(op.rule == Rule::kCompare ? value.to(deduced) : value).to(compute)};
  };
  switch (role) {
    case kTensor:
    case kMask: {
      const auto& view = std::get<View>(argument);
      return elements(broadcast(view, shape), role == kMask || op.rule == Rule::kConvert ? view.type : compute, memory);
    }
    case kList: return elements(std::get<Views>(argument)[member], compute, memory);
    case kScalar:
    case kCoefficient:
    case kSetting:
    case kListScalar: return scalar(std::get<Scalar>(argument));
    case kScalarList: return scalar(std::get<Scalars>(argument)[member]);
    case kHeldScalar: return elements(std::get<View>(argument), compute, memory);
    case kHeldScalars: return {elements(std::get<View>(argument), compute, memory)[member]};
    default: return {};
  }
}

const Value& at(const Values& values, size_t i) { return values[values.size() == 1 ? 0 : i]; }

Value evaluate(const Formula& formula, const std::vector<Values>& in, size_t i) {
  switch (in.size()) {
    case 1: return std::get<0>(formula)(at(in[0], i));
    case 2: return std::get<1>(formula)(at(in[0], i), at(in[1], i));
    case 3: return std::get<2>(formula)(at(in[0], i), at(in[1], i), at(in[2], i));
    default: return std::get<3>(formula)(at(in[0], i), at(in[1], i), at(in[2], i), at(in[3], i));
  }
}

// A member of an output list may be larger than its inputs.
const Shape& domain(const Operator& op, const Arguments& arguments, size_t member) {
  const size_t first_list = op.parameters[0].role == kList ? 0 : 1;
  return views_of(arguments[op.is_foreach() ? first_list : op.output()])[member].shape;
}

// Puts the earlier bytes back in `after`, so that any difference left is a stray write.
AssertionResult check_member(const Operator& op, const Arguments& arguments, size_t member, aclDataType deduced,
                             const Snapshot& before, Snapshot& after) {
  const Shape& shape = domain(op, arguments, member);
  const auto count = static_cast<size_t>(count_of(shape));
  if (count == 0) return AssertionSuccess();
  std::vector<Values> inputs;
  for (size_t p = 0; p < arguments.size(); ++p) {
    Values values = input(op, op.parameters[p].role, arguments[p], member, shape, deduced, before);
    if (!values.empty()) inputs.push_back(std::move(values));
  }
  const View& out = views_of(arguments[op.output()])[member];
  const std::vector<size_t> positions = out.positions();
  const Bytes& earlier = before.at(out.buffer.get());
  Bytes& bytes = after.at(out.buffer.get());
  for (size_t i = 0; i < count; ++i) {
    const Number actual = load(out.type, &bytes[positions[i]]);
    const Value expected = evaluate(op.formula, inputs, i);
    if (!matches(actual, expected, out.type)) {
      std::string given;
      for (const Values& values : inputs) given += " " + to_text(at(values, i).number);
      return AssertionFailure() << "element " << i << " of member " << member << " is " << to_text(actual) << ", not "
                                << to_text(expected.number) << " within " << expected.ulps << " ULP, for" << given;
    }
  }
  for (size_t i = 0; i < count; ++i) std::memcpy(&bytes[positions[i]], &earlier[positions[i]], size_of(out.type));
  return AssertionSuccess();
}

std::optional<aclDataType> common_type(const Operator& op, const Arguments& arguments) {
  std::optional<aclDataType> common;
  for (size_t p = 0; p < arguments.size(); ++p) {
    if (op.parameters[p].role != kTensor && op.parameters[p].role != kList) continue;
    const aclDataType type = views_of(arguments[p])[0].type;
    if (common && op.rule == Rule::kConvert) break;
    if (common && *common != type && (op.rule == Rule::kSameInputs || op.rule == Rule::kSameType)) return std::nullopt;
    common = deduce(common.value_or(type), type);
    if (!common) return std::nullopt;
  }
  for (size_t p = 0; p < arguments.size() && common; ++p) {
    if (op.parameters[p].role == kScalar) common = deduce_with_scalar(*common, std::get<Scalar>(arguments[p]).type);
  }
  return common;
}

}  // namespace

std::optional<aclDataType> deduced_type(const Operator& op, const Arguments& arguments) {
  std::optional<aclDataType> deduced = common_type(op, arguments);
  const aclDataType out = views_of(arguments[op.output()])[0].type;
  if (!deduced || op.rule == Rule::kCompare || op.rule == Rule::kConvert) return deduced;
  if (op.rule == Rule::kSameType && out != *deduced) return std::nullopt;
  if (is_integral(*deduced)) {
    if (op.rule == Rule::kToFloat) deduced = ACL_FLOAT;
    if (op.rule == Rule::kToFloating || (op.rule == Rule::kDivide && !is_integral(out))) {
      deduced = out == ACL_DOUBLE || out == ACL_COMPLEX128 ? ACL_DOUBLE : ACL_FLOAT;
    }
  }
  return castable(*deduced, out) ? deduced : std::nullopt;
}

AssertionResult computes(const Operator& op, const Arguments& arguments) {
  const auto context = [&] { return "\nin " + op.title() + to_text(arguments); };
  const Snapshot before = take_snapshot(arguments);
  if (const aclnnStatus status = call_by_name(op.name, arguments); status != ACLNN_SUCCESS) {
    return AssertionFailure() << "status " << status << ": " << recent_error() << context();
  }
  const std::optional<aclDataType> deduced = deduced_type(op, arguments);
  if (!deduced) return AssertionFailure() << "these types were accepted" << context();
  Snapshot after = take_snapshot(arguments);
  for (size_t member = 0; member < views_of(arguments[op.output()]).size(); ++member) {
    AssertionResult result = check_member(op, arguments, member, *deduced, before, after);
    if (!result) return result << context();
  }
  return after == before ? AssertionSuccess() : AssertionFailure() << "bytes outside the output changed" << context();
}

AssertionResult is_refusal(aclnnStatus status, aclnnStatus code, const std::vector<std::string>& words) {
  const std::string message = recent_error();
  if (status != code) return AssertionFailure() << "status " << status << ", not " << code << ": " << message;
  for (const std::string& word : words) {
    if (message.find(word) == std::string::npos) return AssertionFailure() << "no \"" << word << "\" in: " << message;
  }
  return AssertionSuccess();
}

AssertionResult refuses(const std::string& name, const Arguments& arguments, aclnnStatus code,
                        const std::vector<std::string>& words) {
  const Snapshot before = take_snapshot(arguments);
  std::vector<std::string> all_words = words;
  all_words.push_back("aclnn" + name + "GetWorkspaceSize");
  recent_error();
  AssertionResult result = is_refusal(call_by_name(name, arguments), code, all_words);
  if (result && take_snapshot(arguments) != before) result = AssertionFailure() << "a refused call wrote to memory";
  return result << "\nin " << name;
}

AssertionResult computes_or_refuses(const Operator& op, const Arguments& arguments) {
  if (deduced_type(op, arguments)) return computes(op, arguments);
  return refuses(op.name, arguments, ACLNN_ERR_PARAM_INVALID, {}) << to_text(arguments);
}

AssertionResult holds(const View& view, const Numbers& expected) {
  const Numbers actual = view.read();
  if (actual.size() != expected.size()) return AssertionFailure() << "there are " << actual.size() << " elements";
  for (size_t i = 0; i < actual.size(); ++i) {
    if (identical(actual[i], expected[i])) continue;
    return AssertionFailure() << "element " << i << " is " << to_text(actual[i]) << ", not " << to_text(expected[i]);
  }
  return AssertionSuccess();
}

}  // namespace foothill::test
