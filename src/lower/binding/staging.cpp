#include "lower/binding/staging.h"

#include <algorithm>

#include "core/error.h"
#include "ir/layout.h"
#include "lower/planning/programs.h"
#include "lower/planning/scratch.h"

namespace foothill::lower {
namespace {

// An operand of one of the step's tasks that lies in a tensor of the call.
struct Use {
  Task* task;
  size_t operand;
  uint32_t binding;
  ByteRange range;

  bool writes() const { return task->operand(operand).written; }
  bool shares_bytes_with(const Use& other) const {
    return range.meets(other.range) && share_bytes(task->footprint(operand), other.task->footprint(other.operand));
  }
};

// A copy of an input, dense but for its repeats.
class StagedInput {
 public:
  // Gives the task the strides of the copy.
  StagedInput(const Use& use, Arena& arena) : use_(use), type_(use.task->operand(use.operand).type) {
    Task& task = *use.task;
    if (type_ == DType::kInt4) {
      // No task can move single nibbles, so these keep their layout.
      type_ = DType::kUInt8;
      elements_ = static_cast<int64_t>(use.range.end - use.range.begin);
      dimensions_.push_back({elements_, {1, 1}});
      return;
    }
    int64_t* layout =
        task.layout != nullptr ? arena.copy(task.layout, (task.operand_count() + 1) * task.dims()) : nullptr;
    for (size_t d = 0; d < task.dims(); ++d) {
      if (task.stride(use.operand, d) == 0) continue;
      dimensions_.push_back({task.extent(d), {task.stride(use.operand, d), elements_}});
      if (layout != nullptr) layout[(use.operand + 1) * task.dims() + d] = elements_;
      elements_ *= task.extent(d);
    }
    task.layout = layout;
  }

  size_t bytes() const {
    return static_cast<size_t>((elements_ * size_of(type_) + kScratchAlignment - 1) / kScratchAlignment *
                               kScratchAlignment);
  }

  // Sends the copy to the sink, and points the task at it.
  void copy_to(std::byte* start, Arena& arena, TaskSink& sink) const {
    Task& task = *use_.task;
    const std::array ends{task.addresses[use_.operand], start};
    Task copy{.program = &copy_program(type_), .name = task.name, .addresses = ends.data()};
    lay_out(copy, simplified(dimensions_, 1), 1, {}, arena);
    sink.add(copy);
    std::byte** addresses = arena.copy(task.addresses, task.operand_count());
    addresses[use_.operand] = start;
    task.addresses = addresses;
  }

 private:
  Use use_;
  DType type_;
  Dimensions dimensions_;
  int64_t elements_ = 1;
};

// The write that spoils this use, if any does. Only those of its own task and of earlier ones can.
const Use* spoiler_of(const Use& use, std::span<const Use> writes) {
  for (const Use& write : writes) {
    if (write.task > use.task) break;
    if (use.writes() && use.binding == write.binding) continue;
    if (write.task == use.task && may_coincide(*use.task, use.operand, write.operand)) continue;
    if (use.shares_bytes_with(write)) return &write;
  }
  return nullptr;
}

}  // namespace

const Binding* add_with_staging(const BoundPlan& bound, std::span<const PlannedTask> step, std::byte* scratch,
                                TaskSink& sink) {
  Arena arena;
  std::vector<Task> tasks;
  tasks.reserve(step.size());
  std::vector<Use> uses;
  for (const PlannedTask& planned : step) {
    std::array<std::byte*, kMaxOperands> operands;
    Task& task = tasks.emplace_back(bound.task(planned, scratch, operands).copy_to(arena));
    for (size_t i = 0; i < task.operand_count(); ++i) {
      if (planned.places[i].in_tensor()) uses.push_back({&task, i, planned.places[i].binding, task.range(i)});
    }
  }
  std::vector<Use> writes;
  std::ranges::copy_if(uses, std::back_inserter(writes), &Use::writes);

  const std::vector<Binding>& bindings = bound.plan->bindings;
  const Binding* partly_overlapping = nullptr;
  std::vector<Use> spoiled;
  for (const Use& use : uses) {
    const Use* write = spoiler_of(use, writes);
    if (write == nullptr) continue;
    const Binding& input = bindings[use.binding];
    const Binding& output = bindings[write->binding];
    if (use.writes())
      fail(ACLNN_ERR_PARAM_INVALID, "{} and {} share memory, but both are written", input.label(), output.label());
    const bool same_view = input.layout == output.layout && bound.range(use.binding) == bound.range(write->binding);
    if (partly_overlapping == nullptr && !same_view) partly_overlapping = &input;
    spoiled.push_back(use);
  }

  std::vector<StagedInput> inputs;
  inputs.reserve(spoiled.size());
  size_t bytes = 0;
  for (const Use& use : spoiled) bytes += inputs.emplace_back(use, arena).bytes();
  std::byte* next = bytes > 0 ? sink.scratch(TaskSink::Area::kStaging, bytes) : nullptr;
  for (const StagedInput& input : inputs) {
    input.copy_to(next, arena, sink);
    next += input.bytes();
  }
  for (const Task& task : tasks) sink.add(task);
  return partly_overlapping;
}

}  // namespace foothill::lower
