// The scheduler turns an operator's effects into tasks, as they come.
//
// A stored value takes all the element-wise work under it into one pass. A reduction joins that pass if it is used
// along the rows it came from. Whatever else the value loads and nobody has computed yet, such as a product, goes to
// scratch memory first, and so does a part of a formula that has more views than a task has operands (spill.h). The
// pass stays open, and the next effect joins it if that has the same domain and needs none of its stores. A pass that
// closes becomes a task (pass.h), which the PlanBuilder gives its places, hazards and scratch memory.
//
// For example, with x of shape [rows, columns]:
//
//   h = matmul(x, w);                               nothing yet
//   rstd = 1 / sqrt(mean(h * h, {-1}) + epsilon);   nothing yet
//   y = h * rstd * gamma;                           h is in no memory, so a Contract task puts it into scratch. Then a
//                                                   pass opens over h's shape, and computes the mean along its rows
//   rstdOut = rstd;                                 has one element for each of those rows, so it joins the pass
//   biasOut = sum(h, {0});                          has other rows: the pass closes, and another opens
//
// That is a Contract and two Rows tasks, and h alone takes scratch memory.
#pragma once

#include <memory>
#include <optional>

#include "lower/planning/pass.h"

namespace foothill::lower {

class Scheduler {
 public:
  // While it lives, this thread's effects come here. `name` outlives the plan.
  Scheduler(const char* name, std::vector<Binding> bindings);
  ~Scheduler();
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  static Scheduler& current();

  // `pass` has one effect.
  void add(Pass pass);
  // For the kinds of task that have no code. Their inputs come from computed().
  void add(const TaskDraft& task);
  // The value as a view of memory that holds it by now.
  Val computed(const Val& value);
  // Closes the open pass, and returns how many tasks there are then.
  size_t cut();
  // Once, for the step that is being planned.
  void before_step_ends(std::function<void()> action) { last_actions_.push_back(std::move(action)); }
  void end_step();
  PlanBuilder& plan() { return plan_; }
  std::shared_ptr<const Plan> finish();

 private:
  void compute_inputs(const Pass& pass);
  void compute(const std::shared_ptr<Intermediate>& intermediate);
  bool join_open_pass(const Pass& next);
  void close_pass();

  PlanBuilder plan_;
  std::optional<Pass> open_;
  std::vector<std::function<void()>> last_actions_;
};

}  // namespace foothill::lower
