#include "ops/fused_products/groups.h"

#include "lower/values/kinds.h"
#include "ops/card/limits.h"

namespace foothill::ops {
namespace {

constexpr int64_t kMostGroupsOfCard = 1024;

// A number outside 0 to `most` is a fault, and gives 0.
Val at_most(const Val& numbers, int64_t most) { return take(positions(most + 1), 0, numbers); }

void require_group_list(const In& list, const Shape& shape) {
  require_shape(list, shape);
  require_not_empty(list);
  kPlugInLimits.note_if_above("the number of groups", shape[0], kMostGroupsOfCard);
}

}  // namespace

Groups groups_ending_at(const Val& ends, int64_t rows) {
  return {ends, sum(ends <= positions(rows).unsqueeze(1), {1})};
}

Groups groups_of_rows(const Val& of_row, int64_t count) {
  const Val stored = in_memory(of_row);
  return {sum(stored <= positions(count).unsqueeze(1), {1}).squeeze({1}), stored.unsqueeze(1),
          argsort(stored, 0, false)};
}

Val listed_ends(const In& list, Int64 type, int64_t count) {
  require_between(type, 0, 1);
  require_group_list(list, {count});
  return type == 0 ? Val(list) : scan(Primitive::kAdd, list, 0);
}

Groups listed_groups(const In& list, Int64 type, int64_t count, int64_t rows) {
  if (require_between(type, 0, 2) < 2) return groups_ending_at(listed_ends(list, type, count), rows);
  require_group_list(list, {count, 2});
  const Groups runs = groups_ending_at(at_most(scan(Primitive::kAdd, at_most(list.at(1, 1), rows), 0), rows), rows);
  const Val numbers = runs.for_rows(at_most(list.slice(1, 0, 1), count - 1));
  return groups_of_rows(where(runs.of_row < count, numbers, count).squeeze({1}), count);
}

Shape checked_ends(const Ints& list, bool holds_sizes, int64_t rows) {
  Shape ends;
  int64_t end = 0;
  for (size_t i = 0; i < list.size(); ++i) {
    end = holds_sizes ? end + require_between(list[i], 0, rows - end) : require_between(list[i], end, rows);
    ends.push_back(end);
  }
  if (end != rows) refuse("{} covers {} rows, but there are {}", list.name, end, rows);
  return ends;
}

}  // namespace foothill::ops
