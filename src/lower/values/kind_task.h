// What the tasks that have a kind of their own are put together with.
#pragma once

#include <algorithm>

#include "lower/planning/programs.h"
#include "lower/planning/scheduler.h"
#include "lower/values/proxy.h"

namespace foothill::lower {

// A back end may keep one running sum in FLOAT along the depth of a product, or along the keys of attention. The error
// of that grows with its length, and at 2^24 terms it stops counting. So no task gets more than about this many.
inline constexpr int64_t kLongestRunningSum = 1 << 16;

inline int64_t divided_up(int64_t count, int64_t unit) { return (count - 1) / unit + 1; }

// For the fewest blocks of at most about `longest`. It is a multiple of `unit`.
inline int64_t block_length(int64_t terms, int64_t unit, int64_t longest = kLongestRunningSum) {
  return divided_up(divided_up(terms, divided_up(terms, longest)), unit) * unit;
}

// A task without code, put together operand by operand.
class KindTask {
 public:
  // The extents are those of the task's dimensions, innermost first.
  KindTask(Kind kind, size_t slots, Dims extents) : kind_(kind), operands_(slots) {
    draft_.views.resize(slots);
    for (const int64_t extent : extents) draft_.walked.push_back({.extent = extent});
  }

  // The array's axes, from its last one, run along `dims`.
  void input(size_t slot, const Val& value, const Axes& dims) {
    set(slot, Scheduler::current().computed(value), dims).read = true;
  }
  void output(size_t slot, const Val& target, const Axes& dims) {
    set(slot, destination_of(target, false), dims).written = true;
  }
  // A Sort's results, whose last axis is the task's indexed dimension.
  void kept_output(size_t slot, const Val& target, const Axes& dims) {
    output(slot, target.slice(-1, 0, 1), dims);
    draft_.indexed.emplace_back(Dimension{.extent = target.size(-1)}).strides[slot] =
        target.node()->view.stride(target.rank() - 1, target.rank());
  }
  // Data decides which of its elements the task touches.
  void mark_sparse(size_t slot) { operands_[slot].sparse = operands_[slot].has_memory(); }
  void mark_mirrored(size_t slot) { operands_[slot].mirrored = true; }
  // After the operands: the dimensions from `first` on become indexed ones.
  void index_from(size_t first) {
    draft_.indexed.assign(draft_.walked.begin() + static_cast<ptrdiff_t>(first), draft_.walked.end());
    draft_.walked.resize(first);
  }
  void argument(const ArgumentSource& source) { draft_.arguments.push_back(source); }
  void argument(DType type, const Value& value) { argument({.type = type, .fixed = value}); }

  // The dimensions from `first_free` on have no meaning of their own, so they may merge.
  void add(size_t first_free) {
    std::vector<DType> types;
    std::ranges::transform(draft_.arguments, std::back_inserter(types), &ArgumentSource::type);
    draft_.program = &interned(make_program(kind_, operands_, types));
    const Dimensions free(draft_.walked.begin() + static_cast<ptrdiff_t>(first_free), draft_.walked.end());
    draft_.walked.resize(first_free);
    std::ranges::copy(simplified(free, std::nullopt), std::back_inserter(draft_.walked));
    Scheduler::current().add(draft_);
  }

 private:
  Operand& set(size_t slot, const Val& array, const Axes& dims) {
    const View& view = draft_.views[slot] = array.node()->view;
    for (size_t k = 0; k < array.rank(); ++k)
      draft_.walked[dims[k]].strides[slot] = view.stride(array.rank() - 1 - k, array.rank());
    return operands_[slot] = {.type = array.type(),
                              .high_nibble = array.type() == DType::kInt4 && view.offset % 2 != 0};
  }

  Kind kind_;
  std::vector<Operand> operands_;
  TaskDraft draft_;
};

}  // namespace foothill::lower
