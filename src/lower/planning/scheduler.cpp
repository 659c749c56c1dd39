#include "lower/planning/scheduler.h"

#include <algorithm>
#include <utility>

#include "lower/planning/spill.h"

namespace foothill::lower {
namespace {

thread_local Scheduler* current_scheduler = nullptr;

// Whether two plain views of one memory have an element in common.
bool overlap(const Node& a, const Node& b, const Shape& shape) {
  const auto footprint = [&](const Node& node) {
    Footprint elements{.start = static_cast<uintptr_t>(node.view.offset), .width = 1};
    for (size_t axis = 0; axis < shape.size(); ++axis)
      elements.repeat(shape[axis], node.view.stride(axis, shape.size()));
    return elements;
  };
  return shape.size() > kMaxRank || share_bytes(footprint(a), footprint(b));
}

// Whether `reader` needs to see, or must not see, what `writer` stores to scratch memory.
bool loads_scratch_of(const Pass& reader, const Pass& writer) {
  return std::ranges::any_of(reader.nodes(), [&](const Node* node) {
    const auto writes_it = [&](const Effect& effect) { return effect.target->view.same_memory(node->view); };
    return node->view.intermediate && std::ranges::any_of(writer.effects, writes_it);
  });
}

}  // namespace

Scheduler::Scheduler(const char* name, std::vector<Binding> bindings) : plan_(name, std::move(bindings)) {
  current_scheduler = this;
}

Scheduler::~Scheduler() { current_scheduler = nullptr; }

Scheduler& Scheduler::current() { return *current_scheduler; }

void Scheduler::add(Pass pass) {
  compute_inputs(pass);
  while (!pass.fits_a_task()) {
    pass = spilled(pass);
    compute_inputs(pass);
  }
  if (join_open_pass(pass)) return;
  close_pass();
  open_ = std::move(pass);
}

void Scheduler::compute_inputs(const Pass& pass) {
  // Computing one may free the nodes under it, so they are all found first.
  std::vector<std::shared_ptr<Intermediate>> loaded;
  for (const Node* node : pass.nodes()) {
    if (node->view.intermediate && !pass.computes(*node)) loaded.push_back(node->view.intermediate);
  }
  for (const auto& intermediate : loaded) compute(intermediate);
}

void Scheduler::add(const TaskDraft& task) {
  close_pass();
  plan_.add_task(task);
}

Val Scheduler::computed(const Val& value) {
  Val view = in_memory(value);
  if (view.node()->view.intermediate) compute(view.node()->view.intermediate);
  return view;
}

void Scheduler::compute(const std::shared_ptr<Intermediate>& intermediate) {
  if (!intermediate->pending()) return;
  // The open pass may be computing it for itself.
  close_pass();
  // The work moves to a stand-in, which is then stored like any other value.
  const Val work = scratch(intermediate->shape, intermediate->type);
  Node target = *work.node();
  std::swap(*target.view.intermediate, *intermediate);
  target.view.intermediate = intermediate;
  store({make_node(std::move(target)), work.shape()}, work);
}

bool Scheduler::join_open_pass(const Pass& next) {
  const Effect& effect = next.effects[0];
  if (!open_ || open_->domain != next.domain || open_->order != next.order) return false;
  if (open_->effects.back().opcode != Opcode::kStore) return false;
  if (effect.opcode != Opcode::kStore && (effect.opcode != Opcode::kTotal || !open_->is_plain())) return false;
  if (loads_scratch_of(next, *open_) || loads_scratch_of(*open_, next)) return false;
  const auto clashes = [&](const Effect& earlier) {
    return earlier.target->view.same_memory(effect.target->view) &&
           overlap(*earlier.target, *effect.target, next.domain.shape);
  };
  if (std::ranges::any_of(open_->effects, clashes)) return false;
  open_->effects.push_back(effect);
  if (open_->fits_a_task()) return true;
  open_->effects.pop_back();
  return false;
}

void Scheduler::close_pass() {
  if (open_) add_tasks(*open_, plan_);
  open_.reset();
}

size_t Scheduler::cut() {
  close_pass();
  return plan_.task_count();
}

void Scheduler::end_step() {
  for (const auto& action : std::exchange(last_actions_, {})) action();
  close_pass();
  plan_.end_step();
}

std::shared_ptr<const Plan> Scheduler::finish() {
  end_step();
  return plan_.finish();
}

}  // namespace foothill::lower
