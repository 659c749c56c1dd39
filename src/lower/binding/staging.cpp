#include "lower/binding/staging.h"

#include <algorithm>

#include "core/error.h"
#include "core/footprint_index.h"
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
  Footprint footprint() const { return task->footprint(operand); }
  // Only a write of its own task or of an earlier one can spoil it.
  bool is_spoiled_by(const Use& write) const {
    if (write.task > task || (writes() && binding == write.binding)) return false;
    if (write.task == task && may_coincide(*task, operand, write.operand)) return false;
    return range.meets(write.range) && share_bytes(footprint(), write.footprint());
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

// The writes among a step's uses. If there are many, they are found by their bytes.
class Writes {
 public:
  explicit Writes(std::span<const Use> uses) {
    for (const Use& use : uses) {
      if (use.writes()) all_.push_back(&use);
    }
    if (all_.size() <= kMostScanned) return;
    for (const Use* write : all_) {
      // A write spoils all that a later one of the same bytes would.
      const Footprint bytes = write->footprint();
      bool is_known = false;
      index_.sift(bytes, [&](const Use* earlier) {
        is_known = is_known || (earlier->binding == write->binding && earlier->footprint() == bytes);
        return false;
      });
      if (!is_known) index_.add(bytes, write);
    }
  }

  // The first that spoils this use, or null.
  const Use* spoiler_of(const Use& use) {
    const Use* first = nullptr;
    const auto consider = [&](const Use* write) {
      if ((first == nullptr || write < first) && use.is_spoiled_by(*write)) first = write;
      return false;
    };
    if (all_.size() <= kMostScanned) {
      std::ranges::for_each(all_, consider);
    } else {
      index_.sift(use.footprint(), consider);
    }
    return first;
  }

 private:
  static constexpr size_t kMostScanned = 32;

  std::vector<const Use*> all_;
  FootprintIndex<const Use*> index_;
};

}  // namespace

const Binding* add_with_staging(const BoundPlan& bound, const Step& before, const Step& step, std::byte* scratch,
                                TaskSink& sink) {
  Arena arena;
  std::vector<Task> tasks;
  size_t count = 0;
  bound.plan->for_each_task(before, step, [&](const PlannedTask& /*planned*/) { ++count; });
  tasks.reserve(count);
  std::vector<Use> uses;
  bound.plan->for_each_task(before, step, [&](const PlannedTask& planned) {
    std::array<std::byte*, kMaxOperands> operands;
    const Task placed = bound.task(planned, scratch, operands);
    if (copies_onto_itself(placed)) return;
    Task& task = tasks.emplace_back(placed.copy_to(arena));
    for (size_t i = 0; i < task.operand_count(); ++i) {
      if (planned.places[i].in_tensor()) uses.push_back({&task, i, planned.places[i].binding, task.range(i)});
    }
  });
  Writes writes(uses);

  const std::vector<Binding>& bindings = bound.plan->bindings;
  const Binding* partly_overlapping = nullptr;
  std::vector<Use> spoiled;
  for (const Use& use : uses) {
    const Use* write = writes.spoiler_of(use);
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
