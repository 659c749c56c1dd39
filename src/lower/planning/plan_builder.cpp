#include "lower/planning/plan_builder.h"

#include <algorithm>
#include <tuple>

#include "core/error.h"
#include "ir/verify.h"

namespace foothill::lower {

PlanBuilder::PlanBuilder(const char* name, std::vector<Binding> bindings)
    : name_(name), plan_(std::make_shared<Plan>()) {
  plan_->bindings = std::move(bindings);
}

void PlanBuilder::add_task(const TaskDraft& draft) {
  if (plan_->tasks.size() - first_task_ == kMostPlannedTasksInStep) {
    fail(ACLNN_ERR_PARAM_INVALID, "the call would take over {} tasks, which is Foothill's limit",
         kMostPlannedTasksInStep);
  }
  int64_t count = 1;
  for (const Dimension& dimension : draft.walked) count = product(count, dimension.extent);

  auto* places = plan_->arena.allocate<Place>(draft.views.size());
  for (size_t i = 0; i < draft.views.size(); ++i) set_place(places[i], draft.views[i], draft.program->operands[i].type);
  PlannedTask planned{{.program = draft.program, .name = name_}, places, plan_->arguments.size()};
  lay_out(planned.task, draft.walked, draft.row_rank, draft.indexed, plan_->arena);
  verify(planned.task);
  planned.position = plan_->tasks.size();
  plan_->tasks.push_back(planned);
  plan_->arguments.insert(plan_->arguments.end(), draft.arguments.begin(), draft.arguments.end());
  hazards_.add(planned);
}

size_t PlanBuilder::block_of(Intermediate& intermediate) {
  if (!intermediate.block) {
    blocks_.push_back({product(count_of(intermediate.shape), size_of(intermediate.type)), plan_->tasks.size()});
    intermediate.block = blocks_.size() - 1;
  }
  blocks_[*intermediate.block].last_task = plan_->tasks.size();
  return *intermediate.block;
}

void PlanBuilder::set_place(Place& place, const View& view, DType type) {
  place = {view.binding, type == DType::kInt4 ? view.offset / 2 : product(view.offset, size_of(type))};
  if (!view.intermediate) return;
  places_in_blocks_.push_back({&place, block_of(*view.intermediate), plan_->tasks.size()});
}

bool PlanBuilder::repeat(size_t first, size_t second, int64_t times) {
  const size_t length = second - first;
  const bool holds_a_repeat = !plan_->repeats.empty() && plan_->repeats.back().tasks_end > first;
  if (task_count() - second != length || first < first_task_ || holds_a_repeat) return false;
  Repeat turns{.tasks_begin = second, .tasks_end = task_count(), .times = times};
  for (size_t t = 0; t < length; ++t) {
    const PlannedTask& earlier = plan_->tasks[first + t];
    const PlannedTask& later = plan_->tasks[second + t];
    if (!have_same_work(earlier, later)) return false;
    for (size_t i = 0; i < later.task.operand_count(); ++i) {
      if (later.places[i].binding != earlier.places[i].binding) return false;
      turns.advances.push_back(later.places[i].offset - earlier.places[i].offset);
    }
  }
  if (!keep_blocks_for_repeat(first, second)) return false;
  const int64_t tasks = product(times, static_cast<int64_t>(length));
  if (tasks > kMostRepeatedTasks - repeated_tasks_) {
    fail(ACLNN_ERR_PARAM_INVALID, "the call's loops would take over {} tasks, which is Foothill's limit",
         kMostRepeatedTasks);
  }
  repeated_tasks_ += tasks;
  if (length > 0) plan_->repeats.push_back(std::move(turns));
  return true;
}

bool PlanBuilder::have_same_work(const PlannedTask& a, const PlannedTask& b) const {
  const auto head = [](const Task& task) {
    return std::tie(task.program, task.count, task.rank, task.row_rank, task.indexed_rank);
  };
  const auto layout = [](const Task& task) {
    return Dims(task.layout, task.layout != nullptr ? (task.operand_count() + 1) * task.dims() : 0);
  };
  const auto arguments = [&](const PlannedTask& planned) {
    return std::span(plan_->arguments).subspan(planned.first_argument, planned.task.program->arguments.size());
  };
  return head(a.task) == head(b.task) && std::ranges::equal(layout(a.task), layout(b.task)) &&
         std::ranges::equal(arguments(a), arguments(b));
}

// Each block must serve both turns, or else belong to one turn and have its like in the other.
bool PlanBuilder::keep_blocks_for_repeat(size_t first, size_t second) {
  auto earlier = std::ranges::lower_bound(places_in_blocks_, first, {}, &PlaceInBlock::task);
  auto later = std::ranges::lower_bound(places_in_blocks_, second, {}, &PlaceInBlock::task);
  for (; later != places_in_blocks_.end(); ++earlier, ++later) {
    ScratchBlock& block = blocks_[later->block];
    if (later->block == earlier->block) {
      block.last_task = task_count() - 1;
    } else if (block.first_task < second || blocks_[earlier->block].first_task + second != block.first_task + first ||
               later->place->offset != earlier->place->offset) {
      return false;
    }
  }
  return true;
}

uint32_t PlanBuilder::add_size_binding(std::vector<Resized> outputs) {
  plan_->resized = std::move(outputs);
  plan_->bindings.push_back({.span = sizeof(int64_t), .name = "the size of the result", .parameter = UINT8_MAX});
  return plan_->size_binding = static_cast<uint32_t>(plan_->bindings.size() - 1);
}

uint32_t PlanBuilder::flag_binding() {
  if (plan_->flag_binding != Place::kNowhere) return plan_->flag_binding;
  plan_->bindings.push_back({.name = "the overflow flag", .parameter = UINT8_MAX});
  return plan_->flag_binding = static_cast<uint32_t>(plan_->bindings.size() - 1);
}

void PlanBuilder::end_step() {
  if (first_task_ == plan_->tasks.size()) return;
  hazards_.end_step(*plan_);
  first_task_ = plan_->tasks.size();
  const auto length = [](const auto& list) { return static_cast<uint32_t>(list.size()); };
  plan_->steps.push_back({length(plan_->tasks), length(plan_->repeats), length(plan_->hazards), length(plan_->crowds)});
}

void PlanBuilder::add_collective(Collective collective, Intermediate& sent, Intermediate& received) {
  collective.steps_before = plan_->steps.size();
  plan_->collectives.push_back(std::move(collective));
  blocks_of_collectives_.emplace_back(block_of(sent), block_of(received));
}

std::shared_ptr<const Plan> PlanBuilder::finish() {
  plan_->scratch_bytes = pack(blocks_);
  for (const PlaceInBlock& use : places_in_blocks_) use.place->offset += blocks_[use.block].offset;
  for (size_t c = 0; const auto& [sent, received] : blocks_of_collectives_) {
    Collective& collective = plan_->collectives[c++];
    collective.sent.offset = blocks_[sent].offset;
    collective.received.offset = blocks_[received].offset;
  }
  return std::move(plan_);
}

}  // namespace foothill::lower
