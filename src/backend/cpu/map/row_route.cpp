#include "backend/cpu/map/row_route.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "backend/cpu/map/prefetch.h"

namespace foothill::cpu {

void RowRoute::begin() {
  for_each_in(feeder_.inputs(), [&](size_t i) { repeated_from_[i] = nullptr; });
}

void RowRoute::run(int64_t begin, int64_t end) {
  const Task& task = feeder_.task();
  if (task.layout == nullptr && feeder_.streamable() == 0) return run_dense(begin, end);
  while (begin < end) {
    const Feeder::Index index = feeder_.index_at(begin);
    const int64_t count = std::min(end - begin, task.extent(0) - index[0]);
    Rows rows;
    for_each_in(feeder_.operands(), [&](size_t i) { rows[i] = {feeder_.address(i, index), task.stride(i, 0)}; });
    run_row(rows, count);
    begin += count;
  }
}

// The commonest case by far. For small tensors, the bookkeeping of rows would cost more than the work.
void RowRoute::run_dense(int64_t begin, int64_t end) {
  const auto place = [&](size_t i) { return feeder_.task().addresses[i] + begin * feeder_.element_size(i); };
  if (const int64_t whole_blocks = (end - begin) & -static_cast<int64_t>(feeder_.set().block); whole_blocks > 0) {
    for_each_in(feeder_.operands(), [&](size_t i) { feeder_.point(i, place(i)); });
    feeder_.run_kernel(whole_blocks, feeder_.operands());
    begin += whole_blocks;
  }
  if (begin == end) return;
  const auto bytes = [&](size_t i) { return (end - begin) * feeder_.element_size(i); };
  for_each_in(feeder_.operands(), [&](size_t i) { feeder_.point(i, feeder_.tile(i)); });
  for_each_in(feeder_.inputs(), [&](size_t i) { std::memcpy(feeder_.tile(i), place(i), bytes(i)); });
  feeder_.run_kernel(end - begin, 0);
  for_each_in(feeder_.outputs(), [&](size_t i) { std::memcpy(place(i), feeder_.tile(i), bytes(i)); });
}

void RowRoute::run_row(const Rows& rows, int64_t count) {
  fill_repeated(rows);
  const auto block = static_cast<int64_t>(feeder_.set().block);
  int64_t done = 0;
  if (feeder_.streamable() != 0 && count >= kLongRow) {
    // Streaming stores need whole lines.
    const auto i = static_cast<size_t>(std::countr_zero(feeder_.streamable()));
    done = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(rows[i].start) % kCacheLine) / feeder_.element_size(i);
    prefetch_tails(rows, count - (count - done) % block, count);
    if (done > 0) run_part_of_row(rows, 0, done);
  }
  int64_t longest = count;
  for_each_in(feeder_.operands(), [&](size_t i) { longest = rows[i].step == 1 ? longest : kTile; });
  while (done < count) {
    const int64_t whole_blocks = std::min(count - done, longest) & -block;
    const int64_t part = whole_blocks > 0 ? whole_blocks : count - done;
    run_part_of_row(rows, done, part);
    done += part;
  }
}

void RowRoute::fill_repeated(const Rows& rows) {
  repeated_ = 0;
  for_each_in(feeder_.inputs(), [&](size_t i) {
    if (rows[i].step != 0) return;
    repeated_ |= 1U << i;
    if (std::exchange(repeated_from_[i], rows[i].start) == rows[i].start) return;
    feeder_.set().copy_rows(feeder_.element_size(i), {feeder_.tile(i)}, {rows[i].start, 0}, 1,
                            std::min(feeder_.task().extent(0), kTile));
  });
}

// A row's last elements get ordinary stores, and all later stores would wait while their lines are fetched.
void RowRoute::prefetch_tails(const Rows& rows, int64_t begin, int64_t end) const {
  for_each_in(feeder_.streamable(), [&](size_t i) {
    const int64_t size = feeder_.element_size(i);
    if (rows[i].step == 1) prefetch_bytes(rows[i].start + begin * size, (end - begin) * size);
  });
}

// A partial block goes through the tiles, so that the same instructions compute it and nothing past it is touched.
void RowRoute::run_part_of_row(const Rows& rows, int64_t begin, int64_t count) {
  const InstructionSet& set = feeder_.set();
  const bool whole = (static_cast<size_t>(count) & (set.block - 1)) == 0;
  const auto grid = [&](size_t i) {
    return Grid{rows[i].start + begin * rows[i].step * feeder_.element_size(i), rows[i].step};
  };
  OperandSet direct = 0;
  for_each_in(feeder_.operands(), [&](size_t i) {
    const bool in_place = whole && rows[i].step == 1;
    direct |= OperandSet{in_place} << i;
    feeder_.point(i, in_place ? grid(i).start : feeder_.tile(i));
  });
  for_each_in(feeder_.inputs() & ~direct & ~repeated_,
              [&](size_t i) { set.copy_rows(feeder_.element_size(i), {feeder_.tile(i)}, grid(i), 1, count); });
  feeder_.run_kernel(count, direct);
  for_each_in(feeder_.outputs() & ~direct,
              [&](size_t i) { set.copy_rows(feeder_.element_size(i), grid(i), {feeder_.tile(i)}, 1, count); });
}

}  // namespace foothill::cpu
