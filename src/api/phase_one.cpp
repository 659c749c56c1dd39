#include "api/boundary.h"

#include <utility>
#include "api/descriptors.h"
#include "api/operators.h"
#include "api/plan_pool.h"

namespace foothill::api {
namespace {

using ops::Form;
using ops::Parameter;

// Nothing is written to it. It makes the caller's workspace code run, as it would on a card.
constexpr uint64_t kCheckedWorkspace = 1024;

Arena& cleared_arena() {
  static auto& arena = *new Arena;
  arena.clear();
  return arena;
}

bool is_handle(const Parameter& parameter) { return parameter.form <= Form::kScalarList; }

HandleTable<List>* lists_of(Descriptors& tables, const Parameter& parameter) {
  if (parameter.form == Form::kTensorList) return &tables.tensor_lists;
  return parameter.form == Form::kScalarList ? &tables.scalar_lists : nullptr;
}

void require_no_nulls(Descriptors& tables, const Parameter& parameter, const void* handle) {
  if (!is_handle(parameter) || (parameter.optional && handle == nullptr)) return;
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

ops::Argument resolve(Descriptors& tables, const Parameter& parameter, const Passed& passed, Arena& arena) {
  ops::Argument argument{{}, {}, passed.number};
  if (passed.handle == nullptr) return argument;
  std::span<const void* const> handles(&passed.handle, 1);
  if (HandleTable<List>* lists = lists_of(tables, parameter)) handles = lists->get(passed.handle, parameter.name);
  if (parameter.holds_tensors()) {
    argument.tensors = resolve(tables.tensors, parameter, handles, arena);
  } else {
    argument.scalars = resolve(tables.scalars, parameter, handles, arena);
  }
  return argument;
}

std::string describe(const ops::Call& call) {
  std::string text = call.op.function;
  const char* separator = ": ";
  for (size_t p = 0; p < call.size(); ++p) {
    if (call[p].tensors.empty()) continue;
    const Tensor& first = call[p].tensor();
    text += fmt::format("{}{} {} {}", std::exchange(separator, ", "), call.parameter(p).name, first.info().name,
                        to_text(first.shape()));
    if (call[p].tensors.size() > 1) text += fmt::format(" and {} more", call[p].tensors.size() - 1);
  }
  return text;
}

}  // namespace

aclnnStatus plan(const char* call, size_t op, std::span<const Passed> passed, uint64_t* workspace_size,
                 aclOpExecutor** executor) noexcept {
  return aclnn_call(call, [&] {
    const ops::Operator& definition = ops::catalog()[op];
    Descriptors& tables = descriptors();
    for (size_t p = 0; p < passed.size(); ++p) require_no_nulls(tables, definition.parameters[p], passed[p].handle);
    aclnn_required(workspace_size, "workspaceSize");
    aclnn_required(executor, "executor");

    const runtime::State& state = runtime::state();
    Arena& arena = cleared_arena();
    auto* resolved = arena.allocate<ops::Argument>(passed.size());
    for (size_t p = 0; p < passed.size(); ++p)
      resolved[p] = resolve(tables, definition.parameters[p], passed[p], arena);

    const ops::Call planned{definition, {resolved, passed.size()}, state.settings.soc, state.settings.check};
    Executor made{.plan = take_plan()};
    ops::plan_call(planned, *made.plan);
    if (state.trace) made.description = describe(planned);
    if (state.settings.check) {
      for (const std::string& caveat : made.plan->caveats()) runtime::checker()->not_portable(caveat);
      if (!made.plan->tasks().empty()) made.workspace_size = kCheckedWorkspace;
    }
    const uint64_t size = made.workspace_size;
    *executor = static_cast<aclOpExecutor*>(create(tables.executors, std::move(made)));
    *workspace_size = size;
  });
}

}  // namespace foothill::api
