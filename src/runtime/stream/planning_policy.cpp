#include "runtime/stream/planning_policy.h"

#include <algorithm>

namespace foothill::runtime {
namespace {

// The tensors of one list are worth sorting into waves, for the threads to share, well before they are worth fusing.
constexpr int64_t kWaveGrainDivisor = 8;
// For tasks just above the grain, a plan that finds nothing adds a sixth to the time. So each such plan in a row
// doubles the number of batches that then go unplanned, up to 31. Tasks this many times larger are always planned.
constexpr int64_t kNegligiblePlanning = 16;
constexpr int kLongestFruitlessRun = 6;
// A task that starts early is left out of its batch's plan, so it takes a plan of many tasks to show that the stream
// has nothing to fuse.
constexpr size_t kManyTasks = 16;

// Whether there are several tasks, of at least this many elements on average.
bool several_reach(std::span<const Task> tasks, int64_t elements) {
  int64_t shortfall = elements * std::ssize(tasks);
  for (size_t i = 0; i < tasks.size() && shortfall > 0; ++i) shortfall -= tasks[i].count;
  return tasks.size() > 1 && shortfall <= 0;
}

}  // namespace

bool worth_waves(std::span<const Task> tasks, int64_t grain) { return several_reach(tasks, grain / kWaveGrainDivisor); }

bool PlanningPolicy::should_fuse(std::span<const Task> tasks, size_t batch_size) {
  streak_if_unfused_ = std::min(nothing_to_fuse_ + 1, kLongStreak);
  nothing_to_fuse_ = batch_size == 1 ? streak_if_unfused_ : 0;
  if (!fuse_ || !several_reach(tasks, grain_)) return false;
  if (batches_to_skip_ == 0 || several_reach(tasks, grain_ * kNegligiblePlanning)) return true;
  --batches_to_skip_;
  return false;
}

void PlanningPolicy::note_plan(size_t tasks, size_t passes, size_t waves) {
  fruitless_ = waves < tasks ? 0 : std::min(fruitless_ + 1, kLongestFruitlessRun);
  batches_to_skip_ = fruitless_ > 0 ? (1 << (fruitless_ - 1)) - 1 : 0;
  if (passes == tasks && tasks >= kManyTasks) nothing_to_fuse_ = streak_if_unfused_;
}

}  // namespace foothill::runtime
