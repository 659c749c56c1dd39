// The scheduler turns an operator's effects into tasks, as they come.
//
// A stored value takes all the element-wise work under it into one pass. A reduction joins that pass if it is used
// along the rows it came from. Whatever else the value loads and nobody has computed yet goes to scratch memory first.
// The pass stays open, and the next effect joins it if that has the same domain. In RmsNorm:
//
//   rstd = 1 / sqrt(mean(x * x, {-1}) + epsilon);   nothing yet
//   y = x * rstd * gamma;                           opens a pass over x's shape, with rows along the last axis
//   rstdOut = rstd;                                 has one element for each of those rows, so it joins
//
// That is one Rows task, which reads x once and needs no scratch memory.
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
  void end_step();
  PlanBuilder& plan() { return plan_; }
  std::shared_ptr<const Plan> finish();

 private:
  void compute(const std::shared_ptr<Intermediate>& intermediate);
  bool join_open_pass(const Pass& next);
  void close_pass();

  PlanBuilder plan_;
  std::optional<Pass> open_;
};

}  // namespace foothill::lower
