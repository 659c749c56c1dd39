// Which element of a source goes to which element of a target.
#pragma once

#include <optional>
#include <vector>

#include "check/known_values.h"

namespace foothill::check {

// An element is found by taking one place on each axis, and adding up their offsets. All is in bytes. A flip has one
// run on each axis, and a reflecting pad three.
struct Pairing {
  struct Run {
    int64_t count = 1;
    int64_t from = 0;
    int64_t from_step = 0;
    int64_t to = 0;
    int64_t to_step = 0;
  };
  using Axis = std::vector<Run>;

  int64_t from_size = 0;
  int64_t to_size = 0;
  std::vector<Axis> axes;
};

// A condition that positions decide, and the answer that an element must get.
struct Guard {
  ValueId condition = 0;
  bool holds = false;
};

// From the elements that `step` touches, of those that pass the guards, to the elements of operand `target` if there is
// one. There is no pairing if data decides, or if there is too much to work out. Needs a DefaultFloatMode.
std::optional<Pairing> pairing_of(const Task& task, const Instruction& step, KnownValues& known,
                                  std::optional<size_t> target = {}, std::span<const Guard> guards = {});

// The bytes of the source, counted from address 0. Empty if they are too scattered to list.
std::vector<Footprint> source_bytes(const Pairing& pairing);

}  // namespace foothill::check
