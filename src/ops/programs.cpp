#include "ops/programs.h"

#include <unordered_map>

namespace foothill::ops {
namespace {

struct HashKey {
  size_t operator()(const ProgramKey& key) const { return reinterpret_cast<uintptr_t>(key.op) * 31 + key.variant; }
};

Expr input_of(ProgramBuilder& builder, const Parameter& parameter, uint16_t operand, DType compute, Rule rule) {
  if (!parameter.holds_tensors()) return {builder, builder.argument(compute)};
  const Expr element(builder, builder.load(operand));
  if (rule == Rule::kConvert) return element;
  return (parameter.role == Role::kMask ? element.to(DType::kBool) : element).to(compute);
}

// An INT8 product wraps to INT8 even when the output is wider.
ValueId wrapped(ProgramBuilder& builder, ValueId result, DType deduced, DType output) {
  if (category_of(deduced) != Category::kInteger) return builder.convert(result, deduced);
  const bool narrower = category_of(output) == Category::kInteger && size_of(output) <= size_of(deduced);
  return builder.narrow(result, narrower ? output : deduced);
}

void build_formula(ProgramBuilder& builder, const Call& call, const Formula& formula, DType deduced) {
  const Rule rule = call.op.rule;
  std::vector<Expr> inputs;
  uint16_t output = 0;
  DType output_type{};
  for (size_t p = 0; p < call.size(); ++p) {
    const Parameter& parameter = call.parameter(p);
    if (!call[p].present()) continue;
    uint16_t operand = 0;
    if (parameter.holds_tensors()) {
      const bool single = parameter.role == Role::kCoefficient || parameter.role == Role::kPerMember;
      operand = builder.add_operand(call[p].tensor().type(), single ? Level::kTask : Level::kElement);
    }
    if (parameter.written) {
      output = operand;
      output_type = call[p].tensor().type();
    }
    if (parameter.is_input()) inputs.push_back(input_of(builder, parameter, operand, compute_type(deduced), rule));
  }
  const Expr result = formula(inputs);
  const bool wraps = rule != Rule::kConvert && rule != Rule::kCompare && is_integral(result.type());
  builder.store(output, wraps ? wrapped(builder, result.id(), deduced, output_type) : result.id());
}

}  // namespace

const Program*& program_slot(const ProgramKey& key) {
  // Never destroyed: streams may still be running these programs while the process exits.
  static auto& programs = *new std::unordered_map<ProgramKey, const Program*, HashKey>;
  return programs[key];
}

const Program& copy_program(DType type) {
  return cached_program(nullptr, nullptr, {type}, [&](ProgramBuilder& builder) {
    const ValueId element = builder.load(builder.add_operand(type));
    builder.store(builder.add_operand(type), element);
  });
}

const Program& formula_program(const Call& call, DType deduced) {
  const Formula* chosen = call.op.choose != nullptr ? call.op.choose(call) : nullptr;
  const Formula& formula = chosen != nullptr ? *chosen : call.op.formula;
  Variant variant{deduced};
  for (const Argument& argument : call.arguments) {
    if (!argument.tensors.empty()) variant.add(argument.tensor().type());
  }
  return cached_program(&call.op, &formula, variant,
                        [&](ProgramBuilder& builder) { build_formula(builder, call, formula, deduced); });
}

Value argument_value(const Scalar& scalar, DType deduced, Rule rule) {
  const DType compute = compute_type(deduced);
  if (deduced != compute && (rule == Rule::kCompare || is_integral(deduced))) {
    return convert(convert(scalar.value, scalar.type(), deduced), deduced, compute);
  }
  return convert(scalar.value, scalar.type(), compute);
}

}  // namespace foothill::ops
