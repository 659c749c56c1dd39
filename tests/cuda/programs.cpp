#include "programs.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <deque>
#include <limits>
#include <set>

#include "backend/cuda/compile/source.h"
#include "backend/cuda/launch/assignment.h"
#include "core/error.h"
#include "core/settings.h"
#include "ir/dispatch.h"
#include "ops/planner.h"
#include "samples/samples.h"

namespace foothill::cuda::testing {
namespace {

using enum DType;

// The types that are their own compute type come first.
constexpr std::array kTypes{kFloat,    kDouble, kInt32, kInt64, kUInt64, kComplex64, kComplex128, kFloat16,
                            kBFloat16, kInt8,   kUInt8, kInt16, kUInt16, kUInt32,    kBool};
// Scalars and options choose among an operator's formulas.
constexpr std::array kNumbers{0.0,
                              0.5,
                              1.0,
                              2.0,
                              3.0,
                              -1.0,
                              -2.0,
                              -0.5,
                              std::numeric_limits<double>::infinity(),
                              -std::numeric_limits<double>::infinity()};

DType type_for(const ops::Parameter& parameter, DType wanted) {
  const TypeSet allowed = parameter.types_with != nullptr ? parameter.types_with(wanted) : parameter.types;
  if (allowed.empty() || allowed.has(wanted)) return wanted;
  return *std::ranges::find_if(kTypes, [&](DType type) { return allowed.has(type); });
}

Variant variant_of(Task task) {
  if (task.program->plain) return task.program->has_total ? Variant{Walk::kReduce, 1} : Variant{.wide = true};
  const std::array<std::byte*, kMaxOperands> aligned{};
  task.addresses = aligned.data();
  return assignment_of(task).variant;
}

// Empty if the operator refuses the call.
std::optional<std::vector<NamedProgram>> programs_of(const ops::Operator& op,
                                                     std::span<const test::SampleArgument> given,
                                                     std::optional<double> number = {}) {
  const size_t count = op.parameters.size();
  std::deque<Tensor> tensors;
  Arena arena;
  std::vector<Scalar> scalars(count);
  std::vector<std::vector<const Tensor*>> tensor_lists(count);
  std::vector<const Scalar*> scalar_lists(count);
  std::vector<ops::Argument> arguments(count, {.present = false});
  for (size_t p = 0; p < count; ++p) {
    const ops::Parameter& parameter = op.parameters[p];
    const auto& [numbers, type, real, text, members, null] = given[p];
    if (null) continue;
    if (parameter.holds_tensors()) {
      for (const std::vector<int64_t>& shape : members.empty() ? std::vector(1, numbers) : members)
        tensor_lists[p].push_back(&tensors.emplace_back(shape, type, nullptr, 0, ACL_FORMAT_ND, Dims(), nullptr));
      arguments[p] = {.tensors = tensor_lists[p]};
    } else if (parameter.has_data_type() || parameter.is_number()) {
      const TypeInfo* info =
          parameter.is_number() && !number ? &info_of(parameter.is_real() ? kDouble : kInt64) : find_type(type);
      scalars[p] = {info, convert(Value::of(number.value_or(real)), kDouble, info->type)};
      scalar_lists[p] = &scalars[p];
      arguments[p] = {.scalars = {&scalar_lists[p], 1}};
    } else if (parameter.as_scalars) {
      arguments[p] = {.scalars = ops::as_scalars(numbers, arena)};
    } else {
      arguments[p] = parameter.is_pointer() ? ops::Argument{.integers = numbers, .text = text}
                                            : ops::Argument{.integer = numbers[0]};
    }
  }
  std::shared_ptr<const lower::Plan> plan;
  Soc soc = Settings::from_environment().soc;
  if (std::ranges::count(op.missing_on, soc.chip) > 0) soc.chip = Chip::kA3;
  try {
    plan = ops::make_plan({op, arguments, soc});
  } catch (const Error&) {
    return std::nullopt;
  }
  std::vector<NamedProgram> programs;
  programs.reserve(plan->tasks.size());
  for (const lower::PlannedTask& planned : plan->tasks)
    programs.push_back({op.name, planned.task.program, variant_of(planned.task)});
  return programs;
}

// Tensors have two elements, or one where they hold a number for the whole call.
std::vector<test::SampleArgument> small_call(const ops::Operator& op, DType in, DType out, double number) {
  std::vector<test::SampleArgument> arguments;
  for (const ops::Parameter& parameter : op.parameters) {
    int64_t value = parameter.form == ops::Form::kDataType ? int{info_of(out).code} : int{number == 1};
    const bool is_lone_number = op.body.on_lists || (!parameter.types.empty() && !parameter.written);
    if (parameter.holds_tensors()) value = !parameter.is_list() && is_lone_number ? 1 : 2;
    arguments.push_back({{value}, info_of(parameter.role == ops::Role::kResult ? out : type_for(parameter, in)).code});
  }
  return arguments;
}

template <class Range>
auto pick(std::mt19937_64& random, const Range& range) {
  return range[random() % range.size()];
}

constexpr auto kHas = tabulate<DType, kTypeCount>([]<DType Type>() { return &element::has<ElementOf<Type>>; });

bool is_exact(Primitive primitive, DType type) {
  const bool uses_hypot = primitive == Primitive::kAbs || primitive == Primitive::kSqrt;
  return is_integral(type) || !(is_transcendental(primitive) || (is_complex(type) && uses_hypot));
}

std::unique_ptr<const Program> random_part(std::mt19937_64& random, const std::vector<Operand>& operands) {
  ProgramBuilder builder;
  const DType type = compute_type(pick(random, kTypes));
  std::vector<ValueId> values{builder.argument(type), builder.constant(convert(Value::of(3), kInt32, type), type)};
  for (const Operand& operand : operands) {
    values.push_back(builder.convert(builder.load(builder.add_operand(operand.type, operand.level)), type));
  }
  ValueId result = values.back();
  for (int steps = 0; steps < 4;) {
    const auto primitive = static_cast<Primitive>(random() % kPrimitiveCount);
    if (!kHas[index_of(type)](primitive) || !is_exact(primitive, type)) continue;
    std::array inputs{result, pick(random, values), pick(random, values)};
    std::shuffle(inputs.begin(), inputs.begin() + arity(primitive), random);
    result = builder.apply(primitive, inputs);
    // Sums keep a chain from collapsing to a constant, as comparisons would make it.
    result = builder.apply(Primitive::kAdd, {result, pick(random, values)});
    ++steps;
  }
  builder.store(static_cast<uint16_t>(operands.size() - 1), result);
  return builder.finish();
}

}  // namespace

std::vector<NamedProgram> operator_programs() {
  std::vector<NamedProgram> all;
  std::set<std::string> texts;
  const auto keep = [&](const std::optional<std::vector<NamedProgram>>& programs, const std::string& name) {
    for (const auto& [op, program, variant] : programs.value_or(std::vector<NamedProgram>())) {
      if (texts.insert(kernel_text(*program, variant, "")).second) all.push_back({name, program, variant});
    }
    return programs.has_value();
  };
  const auto add = [&](const ops::Operator& op, DType in, DType out) {
    const std::string name = fmt::format("{} of {} to {}", op.name, name_of(in), name_of(out));
    bool accepted = false;
    for (const double number : kNumbers)
      accepted |= keep(programs_of(op, small_call(op, in, out, number), number), name);
    return accepted;
  };

  for (const ops::Operator& op : ops::catalog()) {
    if (op.communicates()) continue;
    bool sampled = false;
    for (const test::Sample& sample : test::samples()) {
      if (sample.op != op.name) continue;
      sampled = true;
      if (!keep(programs_of(op, sample.arguments), op.name))
        ADD_FAILURE() << "a sample of " << op.name << " was refused";
    }
    // The samples are real, and a formula may take other primitives for complex numbers.
    if (sampled && !op.body.is_composite() && op.computes.has(kComplex64)) add(op, kComplex64, kComplex64);
    if (sampled) continue;
    TypeSet covered;
    for (const DType type : kTypes) {
      if (op.name == "Cast") add(op, type, kFloat), add(op, kFloat, type);
      if (!op.computes.has(type) || covered.has(compute_type(type))) continue;
      const auto accepts = [&](DType out) { return add(op, type, out); };
      if (accepts(type) || std::ranges::any_of(kTypes, accepts)) covered = covered | compute_type(type);
    }
    if (covered.empty()) ADD_FAILURE() << "no call of " << op.name << " was accepted";
  }
  return all;
}

std::unique_ptr<const Program> random_program(std::mt19937_64& random, int parts) {
  ProgramBuilder builder;
  std::vector<Operand> operands(std::min<size_t>(kMaxOperands, 2 + 2 * parts));
  for (Operand& operand : operands) {
    operand.type = pick(random, kTypes);
    if (&operand == operands.data() && random() % 2 == 0) operand.level = Level::kTask;
    builder.add_operand(operand.type, operand.level);
  }
  for (int part = 0; part < parts; ++part) {
    const auto any = [&](size_t first) { return static_cast<uint8_t>(first + random() % (operands.size() - first)); };
    const std::array used{any(0), any(0), any(1)};
    builder.append(*random_part(random, {operands[used[0]], operands[used[1]], operands[used[2]]}), used);
  }
  return builder.finish();
}

std::unique_ptr<const Program> scale_program(DType type) {
  ProgramBuilder builder;
  const ValueId x = builder.convert(builder.load(builder.add_operand(type)), compute_type(type));
  const ValueId product = builder.apply(Primitive::kMul, {x, builder.argument(compute_type(type))});
  builder.store(builder.add_operand(type), product);
  return builder.finish();
}

std::unique_ptr<const Program> quotient_program(DType type, Primitive primitive, DType result) {
  ProgramBuilder builder;
  const ValueId dividend = builder.convert(builder.load(builder.add_operand(type)), result);
  const ValueId divisor = builder.convert(builder.load(builder.add_operand(type)), result);
  builder.store(builder.add_operand(result), builder.apply(primitive, {dividend, divisor}));
  return builder.finish();
}

std::unique_ptr<const Program> reduction_program(DType type, Primitive primitive, DType total) {
  ProgramBuilder builder;
  const ValueId x = builder.load(builder.add_operand(type));
  builder.total(builder.add_operand(total, Level::kTask), primitive, x);
  return builder.finish();
}

bool is_exact(const Program& program) {
  return std::ranges::all_of(program.code, [](const Instruction& step) {
    return step.opcode != Opcode::kApply || is_exact(step.primitive, step.type);
  });
}

}  // namespace foothill::cuda::testing
