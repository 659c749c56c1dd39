#include "core/footprint.h"

#include <algorithm>
#include <numeric>

namespace foothill {
namespace {

// Decides whether sum(stride[k] * i[k]) can lie in a given interval, for 0 <= i[k] <= most[k].
class OffsetSearch {
 public:
  void add(Footprint::Axis axis) {
    size_t at = 0;
    while (at < count_ && terms_[at].stride < axis.stride) ++at;
    if (at == count_ || terms_[at].stride != axis.stride) {
      for (size_t k = count_++; k > at; --k) terms_[k] = terms_[k - 1];
      terms_[at] = {.stride = axis.stride};
    }
    terms_[at].most += axis.size - 1;
  }

  bool reaches(int64_t low, int64_t high) {
    int64_t reach = 0;
    int64_t divisor = 0;
    for (size_t k = 0; k < count_; ++k) {
      terms_[k].reach_below = reach;
      terms_[k].divisor = divisor = std::gcd(divisor, terms_[k].stride);
      reach += terms_[k].stride * terms_[k].most;
    }
    return search(count_, low, high);
  }

 private:
  struct Term {
    int64_t stride = 0;
    int64_t most = 0;
    int64_t reach_below = 0;  // of the terms with smaller strides
    int64_t divisor = 0;      // of this stride and the smaller ones
  };

  bool search(size_t count, int64_t low, int64_t high) {
    if (high < 0) return false;
    if (low <= 0) return true;
    if (count == 0) return false;
    const Term& term = terms_[count - 1];
    if (high / term.divisor * term.divisor < low) return false;
    const int64_t first = std::max<int64_t>(0, (low - term.reach_below + term.stride - 1) / term.stride);
    for (int64_t i = first; i <= std::min(term.most, high / term.stride); ++i) {
      if (--budget_ < 0 || search(count - 1, low - i * term.stride, high - i * term.stride)) return true;
    }
    return false;
  }

  std::array<Term, 2 * kMaxRank> terms_{};  // by rising stride
  size_t count_ = 0;
  int64_t budget_ = 1 << 20;
};

}  // namespace

void Footprint::repeat(int64_t size, int64_t stride) {
  if (size <= 1 || stride == 0) return;
  size_t at = rank++;
  for (; at > 0 && axes[at - 1].stride > stride; --at) axes[at] = axes[at - 1];
  axes[at] = {stride, size};
  while (rank > 0 && axes[0].stride <= width) {
    width += axes[0].stride * (axes[0].size - 1);
    std::shift_left(axes.begin(), axes.end(), 1);
    axes.back() = {};
    --rank;
  }
}

ByteRange Footprint::range() const {
  int64_t size = width;
  for (size_t d = 0; d < rank; ++d) size += axes[d].stride * (axes[d].size - 1);
  return {start, start + static_cast<uintptr_t>(size)};
}

bool share_bytes(const Footprint& a, const Footprint& b) {
  if (!a.range().meets(b.range())) return false;
  // Counting a's offsets from its first byte and b's back from its last, a shared byte makes them add up to the
  // distance.
  OffsetSearch search;
  for (size_t d = 0; d < a.rank; ++d) search.add(a.axes[d]);
  for (size_t d = 0; d < b.rank; ++d) search.add(b.axes[d]);
  const auto distance = static_cast<int64_t>(b.range().end - 1 - a.start);
  return search.reaches(distance - (a.width - 1) - (b.width - 1), distance);
}

}  // namespace foothill
