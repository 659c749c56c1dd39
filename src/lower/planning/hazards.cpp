#include "lower/planning/hazards.h"

namespace foothill::lower {
namespace {

// With more outputs than this, sorting a step's tensors by address is quicker than comparing them in pairs.
constexpr size_t kMostPairedOutputs = 16;

}  // namespace

void HazardFinder::add(const PlannedTask& planned) {
  // The task as it would be if all its tensors started at one address.
  std::array<std::byte*, kMaxOperands> addresses{};
  Task task = planned.task;
  task.addresses = addresses.data();
  std::vector<size_t> in_tensors;
  for (size_t i = 0; i < task.operand_count(); ++i) {
    addresses[i] = reinterpret_cast<std::byte*>(planned.places[i].offset);
    if (planned.places[i].in_tensor()) in_tensors.push_back(i);
  }

  for (const size_t i : in_tensors) {
    const uint32_t binding = planned.places[i].binding;
    const bool writes = task.operand(i).written;
    History& history = histories_[binding];
    history.last_use = tasks_;
    if (!writes && history.first_write < tasks_) add_hazard(binding, binding, false);
    if (writes && history.first_write > tasks_) {
      history.first_write = tasks_;
      outputs_.push_back(binding);
    }
    for (const size_t out : in_tensors) {
      const uint32_t output = planned.places[out].binding;
      if (task.operand(out).written && (!writes || output != binding))
        add_hazard(output, binding, may_coincide(task, i, out));
    }
  }
  ++tasks_;
}

void HazardFinder::add_hazard(uint32_t written, uint32_t other, bool may_coincide) {
  bool& all_may_coincide = hazards_.try_emplace({written, other}, true).first->second;
  all_may_coincide = all_may_coincide && may_coincide;
}

void HazardFinder::end_step(Plan& plan) {
  const bool is_crowded = outputs_.size() > kMostPairedOutputs;
  for (const auto& [binding, history] : histories_) {
    if (is_crowded) {
      plan.crowds.push_back({binding, history.first_write != SIZE_MAX});
      continue;
    }
    for (const uint32_t output : outputs_) {
      if (output != binding && histories_.at(output).first_write < history.last_use) add_hazard(output, binding, false);
    }
  }
  for (const auto& [pair, coincide] : hazards_) {
    if (!is_crowded || pair.first == pair.second) plan.hazards.push_back({pair.first, pair.second, coincide});
  }
  *this = {};
}

}  // namespace foothill::lower
