// Walking the views of a plain Map: sends each of its pieces to the kernel by the route that its Work names.
#pragma once

#include "backend/cpu/map/blocked_route.h"
#include "backend/cpu/map/packed_route.h"
#include "backend/cpu/threads/shares.h"

namespace foothill::cpu {

// One thread uses it at a time.
class Walker {
 public:
  explicit Walker(const InstructionSet& set) : feeder_(set) {}
  Walker(const Walker&) = delete;
  Walker& operator=(const Walker&) = delete;

  // Gets the memory for these, so that nothing after it can fail.
  void reserve(size_t local_bytes, bool blocked);
  // These need a DefaultFloatMode.
  void begin(const Work& work);
  void run(PieceRange pieces);
  // All three, for work that has no total.
  void run_alone(const Work& work);

 private:
  Feeder feeder_;
  RowRoute rows_{feeder_};
  PackedRoute packed_{feeder_};
  BlockedRoute blocked_{feeder_, rows_};
  bool moved_ = false;
  bool swept_ = false;
};

}  // namespace foothill::cpu
