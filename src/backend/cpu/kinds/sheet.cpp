#include "backend/cpu/kinds/sheet.h"

namespace foothill::cpu {

void Side::add(int64_t extent, int64_t stride) {
  if (extent == 1) return;
  if (stride < 0) first_ -= (extent - 1) * stride;
  if (rank_ > 0 && axes_[rank_ - 1].stride * axes_[rank_ - 1].extent == stride) {
    axes_[rank_ - 1].extent *= extent;
  } else {
    axes_[rank_++] = {extent, stride};
  }
}

int64_t Side::offset(int64_t n) const {
  int64_t elements = first_;
  for (size_t d = 0; d + 1 < rank_; n /= axes_[d].extent, ++d) elements += n % axes_[d].extent * axes_[d].stride;
  return rank_ > 0 ? elements + n * axes_[rank_ - 1].stride : elements;
}

double Side::cost(int64_t lanes) const {
  if (rank_ == 0 || step() < 1 || step() > 2) return 1;
  return static_cast<double>(step() * ceiling(axes_[0].extent, lanes)) / static_cast<double>(axes_[0].extent);
}

void PatchTables::set_lines(const Side& side, Range indices) {
  if (side_of_lines_ == &side && first_line_ == indices.begin && std::ssize(lines()) == indices.size()) return;
  side_of_lines_ = &side;
  first_line_ = indices.begin;
  line_count_ = indices.size();
  side.for_each_run(indices, [this, step = side.step()](int64_t offset, int64_t done, int64_t count) {
    for (int64_t i = 0; i < count; ++i) lines_[done + i] = offset + i * step;
  });
}

void PatchTables::set_places(const Side& side, Range indices, int64_t lanes) {
  step_ = side.step();
  Stretch* next = stretches_.data();
  side.for_each_run(indices, [&next, lanes, step = step_](int64_t offset, int64_t done, int64_t count) {
    for (int64_t i = 0; i < count; i += lanes)
      *next++ = {offset + i * step, static_cast<int32_t>(done + i), static_cast<int32_t>(std::min(lanes, count - i))};
  });
  stretch_count_ = next - stretches_.data();
}

void widen(Routines routines, FloatRows to, const Sheet& from, int64_t shift, Range rows, Range columns,
           PatchTables& tables) {
  const Matrix start = from.matrix.moved(shift);
  if (from.is_even())
    return widen(routines, to, start.moved(from.rows.offset(rows.begin) + from.columns.offset(columns.begin)),
                 rows.size(), columns.size());

  const int64_t lanes = routines.matrix.lanes;
  const auto gather = routines.matrix.patches_of(start.type).gather;
  // Turning a vector costs about as much as reading two.
  const bool turns = from.rows.cost(lanes) + 2 / static_cast<double>(lanes) < from.columns.cost(lanes);
  constexpr int64_t kTurnedRows = 256;
  const int64_t most_rows = turns ? kTurnedRows : PatchTables::kMostLines;
  const int64_t most_columns = turns ? kMostLanes : PatchTables::kMostPlaces;
  alignas(kCacheLine) std::array<float, kMostLanes*(kTurnedRows + 1)> memory;
  for (int64_t r = rows.begin; r < rows.end; r += most_rows) {
    const Range some_rows = part_of(rows.end, r, most_rows);
    turns ? tables.set_places(from.rows, some_rows, lanes) : tables.set_lines(from.rows, some_rows);
    for (int64_t c = columns.begin; c < columns.end; c += most_columns) {
      const Range some_columns = part_of(columns.end, c, most_columns);
      turns ? tables.set_lines(from.columns, some_columns) : tables.set_places(from.columns, some_columns, lanes);
      const FloatRows target = to.from(r - rows.begin, c - columns.begin);
      const FloatRows staged{memory.data(), round_up(some_rows.size(), kMostLanes)};
      gather(turns ? staged : target, tables.at(start));
      if (turns) routines.matrix.transpose(target, staged, some_rows.size(), some_columns.size());
    }
  }
}

Lookahead lookahead_for(const Sheet& sheet, int64_t shift, Range rows, Range columns, int64_t steps,
                        PatchTables* tables) {
  const bool by_rows = sheet.columns.step() == 1;
  if (tables != nullptr && by_rows && !sheet.rows.is_even() && rows.size() <= PatchTables::kMostLines) {
    tables->set_lines(sheet.rows, rows);
    const Matrix start = sheet.matrix.moved(shift + tables->lines()[0] + sheet.columns.offset(columns.end - 1));
    // The columns before these have brought in the first line of each row.
    const int64_t bytes = round_up(start.bytes_of(columns.size()), kCacheLine);
    return {.run = start.start() + kCacheLine - bytes,
            .run_bytes = bytes,
            .pitch = start.bytes_of(1),
            .runs = rows.size(),
            .per_step = ceiling(rows.size() * bytes / kCacheLine, steps),
            .places = tables->lines().data()};
  }
  const Side& across = by_rows ? sheet.rows : sheet.columns;
  if (!across.is_even() || (!by_rows && sheet.rows.step() != 1)) return {};
  const Matrix start = sheet.matrix.moved(shift + sheet.rows.offset(rows.begin) + sheet.columns.offset(columns.begin));
  const int64_t pitch = start.bytes_of(across.step());
  const int64_t runs = (by_rows ? rows : columns).size();
  const auto skew = static_cast<int64_t>((reinterpret_cast<uintptr_t>(start.start()) | pitch) % kCacheLine);
  const int64_t bytes = start.bytes_of((by_rows ? columns : rows).size()) + skew;
  return {start.start(), bytes, pitch, runs, ceiling(runs * ceiling(bytes, kCacheLine), steps)};
}

}  // namespace foothill::cpu
