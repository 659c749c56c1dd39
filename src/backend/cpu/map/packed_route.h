// Route::kPacked. Several short rows are packed into each tile, in the order of the elements.
#pragma once

#include "backend/cpu/map/feeder.h"
#include "backend/cpu/map/total.h"

namespace foothill::cpu {

class PackedRoute {
 public:
  explicit PackedRoute(Feeder& feeder) : feeder_(feeder) {}

  void begin();
  // The task's elements from `begin` up to `end`. If the program has a total, their terms go to `total`.
  void run(int64_t begin, int64_t end, RunTotal* total);

 private:
  enum class Direction : uint8_t { kToTiles, kFromTiles };
  void move(OperandSet operands, int64_t begin, int64_t count, Direction direction);

  Feeder& feeder_;
  OperandSet dense_ = 0;
  OperandSet periodic_ = 0;  // their tiles hold their one row, over and over
  int64_t full_tile_ = 0;    // in elements
};

}  // namespace foothill::cpu
