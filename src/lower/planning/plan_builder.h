// Collects tasks into a plan: their layouts and places, the hazards of each step, and the scratch memory.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "ir/layout.h"
#include "lower/planning/scratch.h"
#include "lower/values/node.h"

namespace foothill::lower {

// A step that would take more tasks than this is refused, which bounds the time that planning takes.
inline constexpr size_t kMostTasksInStep = 1 << 17;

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
  // Returns the binding.
  uint32_t add_size_binding(std::vector<Resized> outputs);
  void end_step();
  void note_not_portable(std::string text) { plan_->not_portable.push_back(std::move(text)); }
  std::shared_ptr<const Plan> finish();

 private:
  void set_place(Place& place, const View& view, DType type);
  void add_hazards(const PlannedTask& planned);
  void add_hazard(uint32_t written, uint32_t other, bool may_coincide);

  const char* name_;
  std::shared_ptr<Plan> plan_;
  std::vector<ScratchBlock> blocks_;
  std::vector<std::pair<Place*, size_t>> places_in_blocks_;
  // Of the present step.
  size_t first_task_ = 0;
  std::vector<uint32_t> written_;
  std::map<std::pair<uint32_t, uint32_t>, bool> hazards_;
};

}  // namespace foothill::lower
