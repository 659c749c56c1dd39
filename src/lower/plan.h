// A plan: the tasks of a call, without its addresses and the values of its scalars. Calls that differ only in those
// share one.
#pragma once

#include <fmt/format.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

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
};

struct PlannedTask {
  Task task;  // without addresses and arguments
  const Place* places = nullptr;
  size_t first_argument = 0;
};

// Two bindings that a step may run as planned on only if they lie apart.
struct Hazard {
  uint32_t written = 0;
  uint32_t other = 0;
  bool may_coincide = false;  // or if they start at one address
};

// Within a step, every read of the call's tensors gives what they held before the step.
struct Step {
  uint32_t tasks_end = 0;
  uint32_t hazards_end = 0;
};

// An output whose size along one axis is known only when the work has run. Its elements are packed from its start.
struct Resized {
  uint32_t binding = 0;
  size_t axis = 0;
};

struct Plan {
  std::vector<Binding> bindings;
  std::vector<PlannedTask> tasks;
  std::vector<ArgumentSource> arguments;
  std::vector<Hazard> hazards;
  std::vector<Step> steps;
  std::vector<Resized> resized;  // if there are any, the last binding is no tensor, but takes their size
  int64_t scratch_bytes = 0;
  std::vector<std::string> not_portable;  // what Foothill computes although the vendor's page excludes it
  Arena arena;
};

}  // namespace foothill::lower
