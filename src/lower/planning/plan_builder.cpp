#include "lower/planning/plan_builder.h"

#include <algorithm>

#include "core/error.h"
#include "ir/verify.h"

namespace foothill::lower {

PlanBuilder::PlanBuilder(const char* name, std::vector<Binding> bindings)
    : name_(name), plan_(std::make_shared<Plan>()) {
  plan_->bindings = std::move(bindings);
}

void PlanBuilder::add_task(const TaskDraft& draft) {
  if (plan_->tasks.size() - first_task_ == kMostTasksInStep)
    fail(ACLNN_ERR_PARAM_INVALID, "the call would take over {} tasks, which is Foothill's limit", kMostTasksInStep);
  int64_t count = 1;
  for (const Dimension& dimension : draft.walked) count = product(count, dimension.extent);

  auto* places = plan_->arena.allocate<Place>(draft.views.size());
  for (size_t i = 0; i < draft.views.size(); ++i) set_place(places[i], draft.views[i], draft.program->operands[i].type);
  PlannedTask planned{{.program = draft.program, .name = name_}, places, plan_->arguments.size()};
  lay_out(planned.task, draft.walked, draft.row_rank, draft.indexed, plan_->arena);
  verify(planned.task);
  plan_->tasks.push_back(planned);
  plan_->arguments.insert(plan_->arguments.end(), draft.arguments.begin(), draft.arguments.end());
  add_hazards(planned);
}

void PlanBuilder::set_place(Place& place, const View& view, DType type) {
  place = {view.binding, type == DType::kInt4 ? view.offset / 2 : product(view.offset, size_of(type))};
  if (!view.intermediate) return;
  Intermediate& intermediate = *view.intermediate;
  if (!intermediate.block) {
    blocks_.push_back({product(count_of(intermediate.shape), size_of(intermediate.type)), plan_->tasks.size()});
    intermediate.block = blocks_.size() - 1;
  }
  blocks_[*intermediate.block].last_task = plan_->tasks.size();
  places_in_blocks_.emplace_back(&place, *intermediate.block);
}

void PlanBuilder::add_hazard(uint32_t written, uint32_t other, bool may_coincide) {
  bool& all_may_coincide = hazards_.try_emplace({written, other}, true).first->second;
  all_may_coincide = all_may_coincide && may_coincide;
}

void PlanBuilder::add_hazards(const PlannedTask& planned) {
  // The task as it would be if all its tensors started at one address.
  std::array<std::byte*, kMaxOperands> addresses{};
  Task task = planned.task;
  task.addresses = addresses.data();
  std::vector<size_t> in_tensors;
  for (size_t i = 0; i < task.operand_count(); ++i) {
    addresses[i] = reinterpret_cast<std::byte*>(planned.places[i].offset);
    if (planned.places[i].in_tensor()) in_tensors.push_back(i);
  }

  const auto binding = [&](size_t i) { return planned.places[i].binding; };
  for (const size_t i : in_tensors) {
    const auto writes_it_too = [&](uint32_t written) { return task.operand(i).written && binding(i) == written; };
    for (const uint32_t written : written_) {
      if (!writes_it_too(written)) add_hazard(written, binding(i), false);
    }
    for (const size_t out : in_tensors) {
      if (!task.operand(out).written || writes_it_too(binding(out))) continue;
      add_hazard(binding(out), binding(i), may_coincide(task, i, out));
    }
  }
  for (const size_t i : in_tensors) {
    if (task.operand(i).written && std::ranges::find(written_, binding(i)) == written_.end())
      written_.push_back(binding(i));
  }
}

uint32_t PlanBuilder::add_size_binding(std::vector<Resized> outputs) {
  plan_->resized = std::move(outputs);
  plan_->bindings.push_back({.span = sizeof(int64_t), .name = "the size of the result", .parameter = UINT8_MAX});
  return static_cast<uint32_t>(plan_->bindings.size() - 1);
}

void PlanBuilder::end_step() {
  if (first_task_ == plan_->tasks.size()) return;
  for (const auto& [pair, coincide] : hazards_) plan_->hazards.push_back({pair.first, pair.second, coincide});
  first_task_ = plan_->tasks.size();
  plan_->steps.push_back({static_cast<uint32_t>(first_task_), static_cast<uint32_t>(plan_->hazards.size())});
  written_.clear();
  hazards_.clear();
}

std::shared_ptr<const Plan> PlanBuilder::finish() {
  plan_->scratch_bytes = pack(blocks_);
  for (const auto& [place, block] : places_in_blocks_) place->offset += blocks_[block].offset;
  return std::move(plan_);
}

}  // namespace foothill::lower
