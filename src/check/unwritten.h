// The bytes of device memory that hold nothing that was written: they are as they were allocated, or copies of such.
#pragma once

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "core/footprint.h"

namespace foothill::check {

struct Site;

// Views of more separate runs are not followed in full, which keeps memory and time bounded.
inline constexpr int64_t kMostRuns = 65536;

// The footprints of one rank less that make up `bytes`.
Footprint slice_of(Footprint bytes, int64_t index);

// Goes on while visit(ByteRange) returns true, and returns whether it always did.
template <class Visit>
bool each_run(const Footprint& bytes, const Visit& visit) {
  if (bytes.rank == 0) return visit(bytes.range());
  for (int64_t i = 0; i < bytes.axes[bytes.rank - 1].size; ++i) {
    if (!each_run(slice_of(bytes, i), visit)) return false;
  }
  return true;
}

class Unwritten {
 public:
  struct Hole {
    uintptr_t address;
    const Site* mover;  // the call that last moved it, or null
  };

  void add(ByteRange range, const Site* mover = nullptr);
  void remove(ByteRange range);
  // A view of over kMostRuns counts as having written its gaps too.
  void remove(const Footprint& bytes);

  bool meets(ByteRange range) const { return first_in(range) != ranges_.end(); }
  bool covers(ByteRange range) const;
  bool covers(const Footprint& bytes) const;
  std::vector<ByteRange> within(ByteRange range) const;
  std::optional<Hole> find(const Footprint& bytes) const;

 private:
  using Ranges = std::map<uintptr_t, Hole>;  // from the end to the first byte
  Ranges::const_iterator first_in(ByteRange range) const;

  Ranges ranges_;
};

}  // namespace foothill::check
