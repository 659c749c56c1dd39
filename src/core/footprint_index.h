// Values by the bytes that they are about, for finding those near other bytes in about logarithmic time.
//
// Footprints of a like size share a shelf, on which they are sorted by the stretch of that size in which they start.
// Interleaved views, such as the columns of a matrix, start in the same stretch. They differ in their phase: where they
// start within the period of their strides.
#pragma once

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>

#include "core/footprint.h"

namespace foothill {

template <class T>
class FootprintIndex {
 public:
  size_t size() const { return size_; }

  void add(const Footprint& bytes, T value) {
    const ByteRange range = bytes.range();
    const uintptr_t period = period_of(bytes);
    const uintptr_t width = std::bit_ceil(static_cast<uintptr_t>(bytes.width));
    const uintptr_t stretch = std::bit_ceil(range.end - range.begin);
    const Shape shape = period > 2 * width ? Shape{stretch, period, width} : Shape{stretch};
    shelves_[shape].emplace(Place{range.begin / stretch, range.begin % shape.period}, Entry{range, std::move(value)});
    ++size_;
  }

  // Visits at least those that share a byte with `bytes`, and drops each for which `visit` returns true.
  template <class Visit>
  void sift(const Footprint& bytes, Visit visit) {
    for (auto& [shape, shelf] : shelves_) sift_shelf(shape, shelf, bytes, visit);
    if (shelves_.size() <= most_shelves_) return;
    std::erase_if(shelves_, [](const auto& shelf) { return shelf.second.empty(); });
    most_shelves_ = 2 * shelves_.size() + 8;
  }

  template <class Visit>
  void sift_all(Visit visit) {
    for (auto& [shape, shelf] : shelves_)
      size_ -= std::erase_if(shelf, [&](const auto& entry) { return visit(entry.second.value); });
  }

 private:
  struct Shape {
    uintptr_t stretch = 1;
    uintptr_t period = 1;
    uintptr_t width = 1;
    auto operator<=>(const Shape&) const = default;
  };
  using Place = std::pair<uintptr_t, uintptr_t>;  // a stretch and a phase
  struct Entry {
    ByteRange range;
    T value;
  };
  using Shelf = std::multimap<Place, Entry>;

  // 0 for a single run.
  static uintptr_t period_of(const Footprint& bytes) {
    int64_t period = 0;
    for (size_t d = 0; d < bytes.rank; ++d) period = std::gcd(period, bytes.axes[d].stride);
    return static_cast<uintptr_t>(period);
  }

  template <class Visit>
  void sift_shelf(const Shape& shape, Shelf& shelf, const Footprint& bytes, Visit& visit) {
    if (shelf.empty()) return;
    const ByteRange range = bytes.range();
    // The phases that can meet `bytes` run from `first` for `count`, and may wrap around.
    uintptr_t first = 0;
    uintptr_t count = shape.period;
    if (const uintptr_t reach = shape.width + bytes.width - 1; reach < count && period_of(bytes) % shape.period == 0) {
      first = (range.begin % shape.period + shape.period - (shape.width - 1)) % shape.period;
      count = reach;
    }
    auto at = shelf.lower_bound({std::max<uintptr_t>(range.begin / shape.stretch, 1) - 1, 0});
    while (at != shelf.end() && at->first.first * shape.stretch < range.end) {
      const auto [stretch, phase] = at->first;
      if ((phase + shape.period - first) % shape.period >= count) {
        at = shelf.lower_bound(phase < first ? Place{stretch, first} : Place{stretch + 1, 0});
      } else if (at->second.range.meets(range) && visit(at->second.value)) {
        at = shelf.erase(at);
        --size_;
      } else {
        ++at;
      }
    }
  }

  std::map<Shape, Shelf> shelves_;
  size_t most_shelves_ = 0;  // before the empty ones go
  size_t size_ = 0;
};

}  // namespace foothill
