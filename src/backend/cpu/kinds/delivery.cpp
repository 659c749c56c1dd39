#include "backend/cpu/kinds/delivery.h"

namespace foothill::cpu {

Delivery::Delivery(Routines routines, const Product& product, Range columns)
    : routines_(routines), product_(product), columns_(columns) {
  tables_.set_places(product.sheet(contract::kResult).columns, columns, routines.matrix.lanes);
}

void Delivery::turn_to(int64_t batch) {
  if (std::exchange(batch_, batch) == batch) return;
  result_ = product_.matrix(contract::kResult, batch);
  has_shifts_ = false;
}

void Delivery::fetch(int64_t batch, Range rows) {
  turn_to(batch);
  tables_.set_lines(product_.sheet(contract::kResult).rows, rows);
  const Patch patch = tables_.at(result_);
  const int64_t size = size_of(result_.type);
  for (const Stretch stretch : patch.stretches) {
    const std::byte* last = patch.start + (stretch.offset + (stretch.count - 1) * patch.step) * size;
    for (const int64_t line : patch.lines) __builtin_prefetch(last + line * size, 1);
  }
}

void Delivery::put(int64_t batch, Range rows, FloatRows sums) {
  using namespace contract;
  turn_to(batch);
  const Sheet& bias = product_.sheet(kBias);
  const int64_t most_rows = bias.rows.is_still() || bias.columns.is_still() ? PatchTables::kMostLines : 1;
  for (int64_t row = rows.begin; row < rows.end; row += most_rows) {
    const Range some = part_of(rows.end, row, most_rows);
    tables_.set_lines(product_.sheet(kResult).rows, some);
    routines_.matrix.patches_of(result_.type)
        .scatter(tables_.at(result_), sums.from(row - rows.begin, 0), product_.has_bias() ? bias_of(some) : Shifts());
  }
}

Shifts Delivery::bias_of(Range rows) {
  const Sheet& bias = product_.sheet(contract::kBias);
  if (bias.columns.is_still()) {
    product_.widen(routines_, contract::kBias, {shifts_.data(), 1}, batch_, rows, {0, 1});
    return {.of_lines = shifts_.data()};
  }
  if (!std::exchange(has_shifts_, bias.rows.is_still()))
    product_.widen(routines_, contract::kBias, {shifts_.data(), 0}, batch_, {rows.begin, rows.begin + 1}, columns_);
  return {.of_places = shifts_.data()};
}

}  // namespace foothill::cpu
