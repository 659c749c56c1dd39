// Stores finished sums to some columns of a product's result, with its bias and in its type.
#pragma once

#include "backend/cpu/kinds/product.h"

namespace foothill::cpu {

class Delivery {
 public:
  static constexpr int64_t kMostColumns = PatchTables::kMostPlaces;

  Delivery(Routines routines, const Product& product, Range columns);
  // Brings the memory of a few rows into the cache, while their sums are still being worked out.
  void fetch(int64_t batch, Range rows);
  // `sums` has kMostLanes spare FLOATs.
  void put(int64_t batch, Range rows, FloatRows sums);

 private:
  void turn_to(int64_t batch);
  Shifts bias_of(Range rows);

  Routines routines_;
  const Product& product_;
  Range columns_;
  int64_t batch_ = -1;
  Matrix result_;
  bool has_shifts_ = false;  // of the present batch's columns
  PatchTables tables_;
  std::array<float, kMostColumns + kMostLanes> shifts_;
};

}  // namespace foothill::cpu
