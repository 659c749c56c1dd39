// What the tasks of an operator do with memory, as their code shows it. Take `out = beta * self + flip(x)`:
//
// - With a beta of 0 the code discards what it loads from `self`, which is then not read at all.
// - `x` is loaded at computed offsets, but no data decides them, so the bytes that are read are known exactly.
// - Both are used in arithmetic. In `out = flip(x)` alone, `x` would only be moved.
#pragma once

#include <functional>
#include <span>

#include "check/access.h"
#include "ir/task.h"

namespace foothill::check {

// It holds no address, so it serves every call of one plan.
class CallUsage {
 public:
  // The call's next task, with its scratch memory at kScratch. `earlier` are those that run just before it.
  void add(const Task& task, std::span<const Task> earlier);

  // If so, it serves only calls with the same arguments.
  bool depends_on_arguments() const { return depends_on_arguments_; }
  // Of the task at this position, with its reads before its writes. `label` names an operand.
  void add_accesses(size_t position, const Task& task, const std::function<std::string(size_t)>& label,
                    bool with_scratch, std::vector<Access>& accesses) const;

  // What one instruction does with one operand.
  struct Touch {
    size_t slot = 0;
    Action action{};
    std::vector<Footprint> bytes;  // from the operand's address on
    bool sparse = false;
    bool only_moves = false;
    // These two are as in a Move.
    std::vector<std::pair<size_t, std::shared_ptr<const Pairing>>> routes{};  // from an operand
    std::vector<size_t> sources{};                                            // touches of the same task

    bool is_move() const { return !routes.empty() || !sources.empty(); }
  };

 private:
  std::vector<std::vector<Touch>> touches_;  // by task
  bool depends_on_arguments_ = false;
  bool moves_into_scratch_ = false;
};

}  // namespace foothill::check
