#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "api/boundary.h"
#include "api/copied_call.h"
#include "api/descriptors.h"
#include "api/execution.h"
#include "api/named_groups.h"
#include "api/plan_pool.h"
#include "ops/planner.h"

namespace foothill::api {
namespace {

using ops::Form;
using ops::Parameter;

// The least that check mode asks for, which makes the caller's workspace code run as it would on a card.
constexpr uint64_t kCheckedWorkspace = 1024;
// No option is this long, so the rest of a string is not read.
constexpr size_t kLongestText = 64;
// One more than a communicator's name may have, so that a longer one matches none.
constexpr size_t kLongestGroupName = 128;

Arena& cleared_arena() {
  static auto& arena = *new Arena;
  arena.clear();
  return arena;
}

HandleTable<List>* lists_of(Descriptors& tables, const Parameter& parameter) {
  if (parameter.form == Form::kTensorList) return &tables.tensor_lists;
  return parameter.form == Form::kScalarList ? &tables.scalar_lists : nullptr;
}

void require_no_nulls(Descriptors& tables, const Parameter& parameter, const void* handle) {
  if (!parameter.is_pointer() || (parameter.optional && handle == nullptr)) return;
  if (handle == nullptr) fail(ACLNN_ERR_PARAM_NULLPTR, "{} is null", parameter.name);
  HandleTable<List>* lists = lists_of(tables, parameter);
  const List* members = lists != nullptr ? lists->find(handle) : nullptr;
  for (size_t m = 0; members != nullptr && m < members->size(); ++m) {
    if ((*members)[m] == nullptr) fail(ACLNN_ERR_PARAM_NULLPTR, "{} is null", label(parameter, m));
  }
}

template <class T>
std::span<const T* const> resolve(HandleTable<T>& table, const Parameter& parameter,
                                  std::span<const void* const> handles, Arena& arena) {
  const T** objects = arena.allocate<const T*>(handles.size());
  for (size_t m = 0; m < handles.size(); ++m) {
    objects[m] = table.find(handles[m]);
    if (objects[m] == nullptr) table.refuse(handles[m], label(parameter, m));
  }
  return {objects, handles.size()};
}

std::span<const Scalar* const> as_scalar(const Parameter& parameter, const Passed& passed, Arena& arena) {
  const Scalar scalar = parameter.is_real() ? Scalar{&info_of(DType::kDouble), Value::of(passed.real)}
                                            : Scalar{&info_of(DType::kInt64), Value::of(passed.integer)};
  const Scalar* kept = arena.copy(&scalar, 1);
  return {arena.copy(&kept, 1), 1};
}

ops::Argument resolve(Descriptors& tables, const Parameter& parameter, const Passed& passed, Arena& arena) {
  if (parameter.is_number()) return {.scalars = as_scalar(parameter, passed, arena)};
  if (!parameter.is_pointer()) return {.integer = passed.integer};
  if (passed.pointer == nullptr) return {.present = false};
  if (parameter.as_scalars)
    return {.scalars = ops::as_scalars(tables.int_arrays.get(passed.pointer, parameter.name), arena)};
  if (parameter.form == Form::kIntArray) return {.integers = tables.int_arrays.get(passed.pointer, parameter.name)};
  if (parameter.form == Form::kBoolArray) {
    const std::vector<uint8_t>& flags = tables.bool_arrays.get(passed.pointer, parameter.name);
    auto* integers = arena.allocate<int64_t>(flags.size());
    std::ranges::copy(flags, integers);
    return {.integers = {integers, flags.size()}};
  }
  if (parameter.form == Form::kFloatArray) {
    const std::vector<float>& reals = tables.float_arrays.get(passed.pointer, parameter.name);
    auto* bits = arena.allocate<int64_t>(reals.size());
    std::ranges::transform(reals, bits, [](double real) { return std::bit_cast<int64_t>(real); });
    return {.integers = {bits, reals.size()}};
  }
  if (parameter.form == Form::kText) {
    const auto* text = static_cast<const char*>(passed.pointer);
    if (!parameter.names_group) return {.text = {text, strnlen(text, kLongestText)}};
    const std::string_view name(text, strnlen(text, kLongestGroupName));
    const int64_t ranks = ranks_of_group(name);
    return {.integers = {arena.copy(&ranks, 1), 1}, .text = name};
  }
  std::span<const void* const> handles(&passed.pointer, 1);
  if (HandleTable<List>* lists = lists_of(tables, parameter)) handles = lists->get(passed.pointer, parameter.name);
  if (parameter.holds_tensors()) return {.tensors = resolve(tables.tensors, parameter, handles, arena)};
  return {.scalars = resolve(tables.scalars, parameter, handles, arena)};
}

// Empty for an argument that is no number or array.
std::string value_of(const Parameter& parameter, const ops::Argument& argument) {
  if (parameter.as_scalars) {
    std::vector<int64_t> members;
    for (const Scalar* member : argument.scalars) members.push_back(member->value.as<int64_t>());
    return to_text(members);
  }
  if (argument.scalars.size() == 1 && !is_complex(argument.scalar_type()) && argument.scalar_type() < DType::kInt4)
    return fmt::to_string(convert(argument.scalars[0]->value, argument.scalar_type(), DType::kDouble).as<double>());
  if (parameter.form == Form::kFloatArray) return "";
  if (parameter.is_array()) return to_text(argument.integers);
  return parameter.is_pointer() ? "" : fmt::to_string(argument.integer);
}

// A pool's block has room beyond a tensor, so only the storage that it declares shows an overrun.
void report_overruns(const ops::Call& call) {
  for (size_t p = 0; p < call.size(); ++p) {
    for (size_t m = 0; const Tensor* tensor : call[p].tensors) {
      double stored = 1;
      for (const int64_t size : tensor->storage()) stored *= static_cast<double>(size);
      const int64_t reach = tensor->offset() + tensor->span();
      if (!tensor->storage().empty() && tensor->span() > 0 && static_cast<double>(reach) > stored) {
        runtime::observer::not_portable(fmt::format("{} reaches {} elements into its storage, whose shape is {}",
                                                    label(call.parameter(p), m), reach, to_text(tensor->storage())));
      }
      ++m;
    }
  }
}

std::string describe(const ops::Call& call) {
  std::string text = call.op.function;
  const char* separator = ": ";
  for (size_t p = 0; p < call.size(); ++p) {
    if (call[p].tensors.empty()) {
      if (const std::string value = value_of(call.parameter(p), call[p]); !value.empty())
        text += fmt::format("{}{} {}", std::exchange(separator, ", "), call.parameter(p).name, value);
      continue;
    }
    const Tensor& first = call[p].tensor();
    text += fmt::format("{}{} {} {}", std::exchange(separator, ", "), call.parameter(p).name, first.info().name,
                        to_text(first.shape()));
    if (call[p].tensors.size() > 1) text += fmt::format(" and {} more", call[p].tensors.size() - 1);
  }
  return text;
}

// The lock is released meanwhile, since a call of many tasks takes long to plan.
std::shared_ptr<const lower::Plan> make_plan_unlocked(const CopiedCall& copy) {
  const runtime::Unlocked unlocked;
  return ops::make_plan(copy.call());
}

Executor executor_of(const ops::Call& call, std::span<const Passed> passed, std::unique_ptr<lower::BoundPlan> bound) {
  const lower::Plan& plan = *bound->plan;
  Executor made{.op = &call.op, .bound = std::move(bound), .workspace_size = static_cast<uint64_t>(plan.scratch_bytes)};
  for (const lower::Resized& output : plan.resized)
    made.resized.emplace_back(passed[plan.bindings[output.binding].parameter].pointer, output.axis);
  if (runtime::observer::wants_descriptions()) made.description = describe(call);
  if (runtime::state().settings.check) {
    made.site = runtime::observer::here();
    report_overruns(call);
    for (const std::string& text : plan.not_portable) runtime::observer::not_portable(text);
    if (!plan.tasks.empty()) made.workspace_size = std::max(made.workspace_size, kCheckedWorkspace);
  }
  return made;
}

}  // namespace

Executor find_or_make_executor(const ops::Call& call, std::span<const Passed> passed) {
  std::unique_ptr<lower::BoundPlan> bound = take_plan();
  if (ops::find_plan(call, *bound)) return executor_of(call, passed, std::move(bound));
  const CopiedCall copy(call);
  ops::keep_plan(copy.call(), make_plan_unlocked(copy), *bound);
  return executor_of(copy.call(), passed, std::move(bound));
}

aclnnStatus plan(const char* call, size_t op, std::span<const Passed> passed, uint64_t* workspace_size,
                 aclOpExecutor** executor, bool for_any_lengths) noexcept {
  return aclnn_call(call, [&] {
    const ops::Operator& definition = ops::catalog()[op];
    Descriptors& tables = descriptors();
    for (size_t p = 0; p < passed.size(); ++p) require_no_nulls(tables, definition.parameters[p], passed[p].pointer);
    aclnn_required(workspace_size, "workspaceSize");
    aclnn_required(executor, "executor");

    const runtime::State& state = runtime::state();
    Arena& arena = cleared_arena();
    auto* resolved = arena.allocate<ops::Argument>(passed.size());
    for (size_t p = 0; p < passed.size(); ++p)
      resolved[p] = resolve(tables, definition.parameters[p], passed[p], arena);

    const ops::Call given{definition, {resolved, passed.size()}, state.settings.soc, state.settings.check};
    // Planning releases the lock, after which the arguments may be gone.
    const auto margin = static_cast<uint64_t>(for_any_lengths ? definition.workspace_margin(given) : 0);
    Executor made = find_or_make_executor(given, passed);
    const uint64_t size = made.workspace_size + margin;
    *executor = static_cast<aclOpExecutor*>(create(tables.executors, std::move(made)));
    *workspace_size = size;
  });
}

}  // namespace foothill::api
