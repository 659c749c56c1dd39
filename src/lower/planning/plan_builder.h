// Collects tasks into a plan: their layouts and places, the steps and repeats, and the scratch memory.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "ir/layout.h"
#include "lower/planning/hazards.h"
#include "lower/planning/scratch.h"
#include "lower/values/node.h"

namespace foothill::lower {

// A call that would take more tasks is refused. The first bounds the time that planning takes, and counts a repeat
// once. The second bounds the memory that the call takes in a stream's queue.
inline constexpr size_t kMostPlannedTasksInStep = 1 << 17;
inline constexpr int64_t kMostRepeatedTasks = 1 << 22;

struct TaskDraft {
  const Program* program = nullptr;
  Dimensions walked{};
  size_t row_rank = 1;
  Dimensions indexed{};
  std::vector<View> views{};  // one for each operand; its strides are those in the dimensions
  std::vector<ArgumentSource> arguments{};
};

class PlanBuilder {
 public:
  PlanBuilder(const char* name, std::vector<Binding> bindings);

  void add_task(const TaskDraft& draft);
  size_t task_count() const { return plan_->tasks.size(); }
  // The tasks from `first` and from `second` are two turns of a loop. If they differ only in their offsets, adds
  // `times` further turns whose offsets go on in the same way, and returns true.
  bool repeat(size_t first, size_t second, int64_t times);
  // Returns the binding.
  uint32_t add_size_binding(std::vector<Resized> outputs);
  uint32_t flag_binding();
  const Plan& so_far() const { return *plan_; }
  void end_step();
  // Between two steps. The sides' offsets are filled in.
  void add_collective(Collective collective, Intermediate& sent, Intermediate& received);
  void note_not_portable(std::string text) { plan_->not_portable.push_back(std::move(text)); }
  std::vector<std::string>& notes() { return plan_->not_portable; }
  void set_proof(Proof proof) { plan_->proof = std::move(proof); }
  std::shared_ptr<const Plan> finish();

 private:
  struct PlaceInBlock {
    Place* place;
    size_t block;
    size_t task;
  };

  // Keeps it for the next task.
  size_t block_of(Intermediate& intermediate);
  void set_place(Place& place, const View& view, DType type);
  bool have_same_work(const PlannedTask& a, const PlannedTask& b) const;
  bool keep_blocks_for_repeat(size_t first, size_t second);

  const char* name_;
  std::shared_ptr<Plan> plan_;
  std::vector<ScratchBlock> blocks_;
  std::vector<PlaceInBlock> places_in_blocks_;
  std::vector<std::pair<size_t, size_t>> blocks_of_collectives_;  // sent and received
  int64_t repeated_tasks_ = 0;
  size_t first_task_ = 0;  // of the present step
  HazardFinder hazards_;
};

}  // namespace foothill::lower
