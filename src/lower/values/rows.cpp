#include "lower/values/rows.h"

#include <algorithm>

#include "lower/values/effects.h"
#include "lower/values/math.h"

namespace foothill::lower {
namespace {

// Threads share out the rows of a Rows task, but the runs of a total. So one row of this length is better as a total.
constexpr int64_t kLongRow = 4 * kReductionRun;

Domain rows_along(const Val& x, const Axes& axes) {
  Domain domain{x.shape()};
  for (const int axis : axes) domain.row_axes |= unsigned{x.size(axis) != 1} << x.position_of(axis);
  return domain;
}

bool suits_a_plain_map(const Val& x) {
  return x.rank() <= kMaxRank && std::ranges::all_of(nodes_under({&x.node(), 1}), [](const Node* node) {
           return node->opcode <= Opcode::kApply && node->row_work() == nullptr;
         });
}

Val with_row_work(Shape shape, RowWork work) {
  Val result = scratch(std::move(shape), work.input->type);
  if (result.count() > 0) result.node()->view.intermediate->row_work = std::move(work);
  return result;
}

}  // namespace

Val identity(Primitive primitive, DType type) { return argument(identity_of(primitive, type), type); }

Val reduce(Primitive primitive, const Val& x, const Axes& axes) {
  const Domain domain = rows_along(x, axes);
  if (domain.row_axes == 0) return x;
  Shape kept = x.shape();
  for (const int axis : axes) kept[x.position_of(axis)] = 1;
  if (x.count() == 0) return identity(primitive, x.type()).broadcast(kept);
  if (count_of(kept) == 1 && x.count() >= kLongRow && suits_a_plain_map(x))
    return produced(kept, x.type(), [=](const Val& target) { store_total(target, primitive, x, Order::kElements); });
  return with_row_work(kept, {Opcode::kReduce, primitive, x.node(), domain});
}

Val mean(const Val& x, const Axes& axes) {
  int64_t terms = 1;
  for (const int axis : axes) terms = product(terms, x.size(axis));
  return sum(x, axes) / terms;
}

Val total(Primitive primitive, const Val& x) {
  if (x.count() == 0) return identity(primitive, x.type());
  return produced({}, x.type(), [=](const Val& target) { store_total(target, primitive, x, Order::kMemory); });
}

Val scan(Primitive primitive, const Val& x, int axis) {
  const Domain domain = rows_along(x, {axis});
  return domain.row_axes == 0 ? x : with_row_work(x.shape(), {Opcode::kScan, primitive, x.node(), domain});
}

}  // namespace foothill::lower
