// Which of several weights each row of a product meets. It is all worked out on the device.
#pragma once

#include "ops/composite/composite.h"

namespace foothill::ops {

// For the `fault` of an operator that has a group list.
inline constexpr const char* kBadGroupList = "groupList does not divide the rows";

// The arrays are INT64.
struct Groups {
  Val ends;                    // of each group, among the rows in `order`
  Val of_row;                  // [M, 1]. A row that is in no group has their number.
  std::optional<Val> order{};  // that brings each group's rows together, unless they are already

  // [M, N] of a table [groups, N]. A row that is in no group gets the last group's.
  Val for_rows(const Val& table) const { return pick(table, {{0, min(of_row, ends.size(0) - 1)}}); }
  // With zeros in the rows that are in no group.
  Val cleared(const Val& x) const { return where(of_row < ends.size(0), x, 0); }
};

Groups groups_ending_at(const Val& ends, int64_t rows);
// `of_row` is [M], with numbers from 0 to `count`.
Groups groups_of_rows(const Val& of_row, int64_t count);

// Type 0 holds the ends, and type 1 the sizes.
Val listed_ends(const In& list, Int64 type, int64_t count);
// Type 2 has a row with the number and the size of each group, in the order in which they come.
Groups listed_groups(const In& list, Int64 type, int64_t count, int64_t rows);
// The ends, of a list on the host that has to cover the rows.
Shape checked_ends(const Ints& list, bool holds_sizes, int64_t rows);

}  // namespace foothill::ops
