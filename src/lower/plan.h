// A plan: the tasks of a call, without its addresses and the values of its scalars. Calls that differ only in those
// share one.
#pragma once

#include <fmt/format.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "core/evidence.h"
#include "ir/task.h"

namespace foothill::lower {

// One tensor of the call.
struct Binding {
  static constexpr uint32_t kNoMember = UINT32_MAX;

  int64_t span = 0;     // in bytes; 0 for an empty or absent tensor
  uint64_t layout = 0;  // a hash of its shape, strides and element size
  const char* name = "";
  uint32_t member = kNoMember;  // of a list
  uint8_t parameter = 0;
  uint8_t alignment = 1;
  bool present = false;
  bool may_be_on_host = false;
  bool lenient = false;  // only ever copied to as bytes, in a step of its own, so any address will do

  // "self", or "x[7]".
  std::string label() const { return member == kNoMember ? name : fmt::format("{}[{}]", name, member); }
};

// Where an operand of a task starts: some bytes into a binding, or into the call's scratch memory.
struct Place {
  static constexpr uint32_t kScratch = UINT32_MAX - 1;
  static constexpr uint32_t kNowhere = UINT32_MAX;

  uint32_t binding = kNowhere;
  int64_t offset = 0;

  bool in_tensor() const { return binding < kScratch; }
};

// Where an argument of a task comes from: one of the call's scalars, converted to `via` and then to `type`, or else
// the plan itself.
struct ArgumentSource {
  static constexpr uint32_t kFixed = UINT32_MAX;

  uint32_t scalar = kFixed;
  DType via{};
  DType type{};
  Value fixed{};

  bool operator==(const ArgumentSource&) const = default;
};

struct PlannedTask {
  Task task;  // without addresses and arguments
  const Place* places = nullptr;
  size_t first_argument = 0;
  size_t position = 0;  // among the plan's tasks, which a repeat shares with the task that it repeats
};

// Two bindings that a step may run as planned on only if they lie apart.
struct Hazard {
  uint32_t written = 0;
  uint32_t other = 0;
  bool may_coincide = false;  // or if they start at one address
};

// A step with many outputs would have too many such pairs. It lists its bindings, as its crowd, and runs as planned
// only if those that it writes lie apart from all the others.
struct CrowdMember {
  uint32_t binding = 0;
  bool written = false;
};

// The turns of a loop: tasks that run again right after themselves, each time with their operands further on.
struct Repeat {
  size_t tasks_begin = 0;
  size_t tasks_end = 0;
  int64_t times = 0;
  std::vector<int64_t> advances{};  // in bytes, for each operand of each task in turn
};

// Within a step, every read of the call's tensors gives what they held before the step. Its parts of the plan's lists
// start where those of the step before end.
struct Step {
  uint32_t tasks_end = 0;
  uint32_t repeats_end = 0;
  uint32_t hazards_end = 0;
  uint32_t crowd_end = 0;
};

// An output whose size along one axis is known only when the work has run. Its elements are packed from its start.
struct Resized {
  uint32_t binding = 0;
  size_t axis = 0;
};

// What the ranks of a communicator exchange between two steps. Both sides are dense arrays in scratch memory.
struct Collective {
  enum class Kind : uint8_t { kAllReduce, kReduceScatter, kAllGather, kAllToAll };
  struct Side {
    int64_t offset = 0;             // in bytes
    std::vector<int64_t> counts{};  // of the elements for, or from, each rank in turn
  };

  Kind kind{};
  std::string group{};  // the communicator's name
  DType type{};
  std::string agreed{};  // what must be the same on every rank
  Side sent{};           // in a gather, every rank gets the first part
  Side received{};       // in a scattered reduction, the one part that arrives lies first
  size_t steps_before = 0;
};

struct Plan {
  std::vector<Binding> bindings;
  std::vector<PlannedTask> tasks;  // without their repeats, which for_each_task() adds
  std::vector<Repeat> repeats;
  std::vector<ArgumentSource> arguments;
  std::vector<Hazard> hazards;
  std::vector<CrowdMember> crowds;
  std::vector<Step> steps;
  std::vector<Resized> resized;
  // These bindings come after the tensors', if the plan has them. The flag's has no span, since it is the device's own.
  uint32_t size_binding = Place::kNowhere;  // takes the size of what is resized
  uint32_t flag_binding = Place::kNowhere;  // the overflow flag
  int64_t scratch_bytes = 0;
  std::vector<Collective> collectives;
  std::vector<std::string> not_portable;  // what Foothill computes although a card may not
  Proof proof;                            // in check mode
  Arena arena;

  // Calls visit(const PlannedTask&) for each task that the call runs, in order. Its places last until that returns.
  template <class Visit>
  void for_each_task(Visit visit) const {
    if (!steps.empty()) for_each_task({}, steps.back(), visit);
  }
  // Likewise for the steps after `before`, up to `last`.
  template <class Visit>
  void for_each_task(const Step& before, const Step& last, Visit visit) const {
    size_t next = before.tasks_end;
    for (size_t r = before.repeats_end; r < last.repeats_end; ++r) {
      while (next < repeats[r].tasks_end) visit(tasks[next++]);
      for (int64_t turn = 1; turn <= repeats[r].times; ++turn) visit_turn(repeats[r], turn, visit);
    }
    while (next < last.tasks_end) visit(tasks[next++]);
  }

 private:
  template <class Visit>
  void visit_turn(const Repeat& repeat, int64_t turn, Visit& visit) const {
    const int64_t* advance = repeat.advances.data();
    std::array<Place, kMaxOperands> places;
    for (size_t t = repeat.tasks_begin; t < repeat.tasks_end; ++t) {
      PlannedTask planned = tasks[t];
      for (size_t i = 0; i < planned.task.operand_count(); ++i)
        places[i] = {planned.places[i].binding, planned.places[i].offset + turn * *advance++};
      planned.places = places.data();
      visit(planned);
    }
  }
};

}  // namespace foothill::lower
