// Route::kBlocked. A piece is a rectangle. Inputs that are dense across the rows are turned into a buffer, and the
// rectangle's rows then take Route::kRows.
#pragma once

#include "backend/cpu/map/row_route.h"

namespace foothill::cpu {

class BlockedRoute {
 public:
  BlockedRoute(Feeder& feeder, RowRoute& rows) : feeder_(feeder), rows_(rows) {}

  void reserve();
  void run(int64_t piece);

 private:
  Feeder& feeder_;
  RowRoute& rows_;
  Buffer rectangles_;
};

}  // namespace foothill::cpu
