#include "backend/cpu/kinds/delivery.h"

namespace foothill::cpu {

Delivery::Delivery(Routines routines, const Product& product, Range columns)
    : routines_(routines), product_(product), columns_(columns) {
  tables_.set_places(product.sheet(contract::kResult).columns, columns, routines.matrix.lanes);
}

void Delivery::put(int64_t batch, Range rows, FloatRows sums) {
  using namespace contract;
  if (std::exchange(batch_, batch) != batch) {
    result_ = product_.matrix(kResult, batch);
    has_shifts_ = false;
  }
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
