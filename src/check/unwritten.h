// The bytes of device memory that nothing has written since they were allocated.
#pragma once

#include <map>
#include <optional>

#include "core/footprint.h"

namespace foothill::check {

class Unwritten {
 public:
  void add(ByteRange range);
  void remove(ByteRange range);
  // A view of over 65,536 separate runs counts as having written its gaps too, which keeps memory and time bounded.
  void remove(const Footprint& bytes);
  // The target's bytes become as written or not as the source's.
  void copy(ByteRange source, uintptr_t target);

  std::optional<uintptr_t> find(const Footprint& bytes) const;

 private:
  using Ranges = std::map<uintptr_t, uintptr_t>;  // from end to begin
  Ranges::const_iterator first_in(ByteRange range) const;

  Ranges ranges_;
};

}  // namespace foothill::check
