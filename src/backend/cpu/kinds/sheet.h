// A matrix whose rows and columns may each run along several dimensions, as those of an image's windows do.
#pragma once

#include <utility>

#include "backend/cpu/kinds/matrix.h"
#include "backend/cpu/lookahead.h"

namespace foothill::cpu {

// The rows or the columns of a sheet: dimensions that are counted through as one, the first of them fastest.
class Side {
 public:
  // A negative stride starts from the dimension's last element.
  void add(int64_t extent, int64_t stride);

  // Whether one stride leads through all of it.
  bool is_even() const { return rank_ <= 1; }
  bool is_still() const { return is_even() && step() == 0; }
  // Of its first dimension.
  int64_t step() const { return rank_ > 0 ? axes_[0].stride : 0; }
  int64_t offset(int64_t n) const;
  // Of reading an element in stretches along it, in vectors.
  double cost(int64_t lanes) const;

  // Calls visit(offset, indices done so far, count) for each run of indices along the first dimension.
  template <class Visit>
  void for_each_run(Range indices, Visit visit) const {
    if (is_even()) return visit(first_ + indices.begin * step(), int64_t{0}, indices.size());
    std::array<int64_t, kMaxRank> at;
    int64_t offset = first_;
    int64_t rest = indices.begin;
    for (size_t d = 0; d < rank_; ++d) {
      at[d] = rest % axes_[d].extent;
      rest /= axes_[d].extent;
      offset += at[d] * axes_[d].stride;
    }
    for (int64_t done = 0, skipped = at[0]; done < indices.size(); skipped = 0) {
      const int64_t count = std::min(indices.size() - done, axes_[0].extent - skipped);
      visit(offset, done, count);
      done += count;
      offset -= skipped * step();
      for (size_t d = 1; d < rank_; ++d) {
        offset += axes_[d].stride;
        if (++at[d] < axes_[d].extent) break;
        offset -= std::exchange(at[d], 0) * axes_[d].stride;
      }
    }
  }

 private:
  struct Axis {
    int64_t extent;
    int64_t stride;
  };
  // A product's result moves along every dimension of its rows and columns, and its depth has fewer.
  std::array<Axis, kMaxRank> axes_;
  size_t rank_ = 0;
  int64_t first_ = 0;
};

struct Sheet {
  Matrix matrix;  // with the first stride of each side
  Side rows;
  Side columns;

  bool is_even() const { return rows.is_even() && columns.is_even(); }
};

// The tables of one patch.
class PatchTables {
 public:
  static constexpr int64_t kMostLines = 256;
  static constexpr int64_t kMostPlaces = 1024;

  // Does nothing if these are the present lines.
  void set_lines(const Side& side, Range indices);
  std::span<const int64_t> lines() const { return {lines_.data(), line_count_}; }
  void set_places(const Side& side, Range indices, int64_t lanes);
  Patch at(const Matrix& start) const { return {start.start(), lines(), {stretches_.data(), stretch_count_}, step_}; }

 private:
  std::array<int64_t, kMostLines> lines_;
  std::array<Stretch, kMostPlaces> stretches_;
  const Side* side_of_lines_ = nullptr;
  int64_t first_line_ = 0;
  size_t line_count_ = 0;
  size_t stretch_count_ = 0;
  int64_t step_ = 1;
};

// Each takes the sheet `shift` elements further on, and `tables` that save work if the next call has the same rows. A
// sheet of integers must be even.
void widen(Routines routines, FloatRows to, const Sheet& from, int64_t shift, Range rows, Range columns,
           PatchTables& tables);
// Fetches that part in so many steps, or nothing if its memory is too scattered. It reads `tables` as it goes.
Lookahead lookahead_for(const Sheet& sheet, int64_t shift, Range rows, Range columns, int64_t steps,
                        PatchTables* tables);

}  // namespace foothill::cpu
