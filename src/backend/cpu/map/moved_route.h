// For a Map that only moves elements or repeats one, such as padding or a change of layout. They go straight to their
// view, since a trip through the tiles would move them three times.
#pragma once

#include "backend/cpu/map/feeder.h"

namespace foothill::cpu {

// Of the work that the feeder has begun.
bool can_be_moved(const Feeder& feeder);

// Some rows, which lie one step apart along the dimension `across`.
void move_rectangle(const Feeder& feeder, const Feeder::Index& corner, size_t across, int64_t rows, int64_t columns);
// The task's elements from `begin` up to `end`.
void move_rows(const Feeder& feeder, int64_t begin, int64_t end);

}  // namespace foothill::cpu
