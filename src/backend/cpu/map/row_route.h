// Route::kRows. The kernel runs along one row at a time, and only operands that are not dense go through their tiles.
#pragma once

#include "backend/cpu/map/feeder.h"

namespace foothill::cpu {

class RowRoute {
 public:
  struct Row {
    std::byte* start;
    int64_t step;
  };
  using Rows = std::array<Row, kMaxOperands>;  // by operand

  explicit RowRoute(Feeder& feeder) : feeder_(feeder) {}

  void begin();
  // The task's elements from `begin` up to `end`.
  void run(int64_t begin, int64_t end);
  void run_row(const Rows& rows, int64_t count);

 private:
  void run_dense(int64_t begin, int64_t end);
  void fill_repeated(const Rows& rows);
  void prefetch_tails(const Rows& rows, int64_t begin, int64_t end) const;
  void run_part_of_row(const Rows& rows, int64_t begin, int64_t count);

  Feeder& feeder_;
  OperandSet repeated_ = 0;                                     // they have one element for all of the present row
  std::array<const std::byte*, kMaxOperands> repeated_from_{};  // the element that fills a tile
};

}  // namespace foothill::cpu
