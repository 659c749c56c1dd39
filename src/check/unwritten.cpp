#include "check/unwritten.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace foothill::check {
namespace {

constexpr int64_t kMostRuns = 65536;

// The footprints of one rank less that make up `bytes`.
Footprint slice(Footprint bytes, int64_t index) {
  const Footprint::Axis outer = std::exchange(bytes.axes[--bytes.rank], {});
  bytes.start += static_cast<uintptr_t>(index * outer.stride);
  return bytes;
}

}  // namespace

Unwritten::Ranges::const_iterator Unwritten::first_in(ByteRange range) const {
  const auto found = ranges_.upper_bound(range.begin);
  return found != ranges_.end() && found->second < range.end ? found : ranges_.end();
}

void Unwritten::add(ByteRange range) {
  remove(range);
  ranges_.emplace(range.end, range.begin);
}

void Unwritten::remove(ByteRange range) {
  for (auto at = first_in(range); at != ranges_.end(); at = first_in(range)) {
    const auto [end, begin] = *at;
    ranges_.erase(at);
    if (begin < range.begin) ranges_.emplace(range.begin, begin);
    if (end > range.end) ranges_.emplace(end, range.end);
  }
}

void Unwritten::remove(const Footprint& bytes) {
  if (first_in(bytes.range()) == ranges_.end()) return;
  int64_t runs = 1;
  for (size_t d = 0; d < bytes.rank; ++d) runs *= bytes.axes[d].size;
  if (runs == 1 || runs > kMostRuns) return remove(bytes.range());
  for (int64_t i = 0; i < bytes.axes[bytes.rank - 1].size; ++i) remove(slice(bytes, i));
}

void Unwritten::copy(ByteRange source, uintptr_t target) {
  const uintptr_t shift = target - source.begin;
  std::vector<ByteRange> holes;
  for (auto at = first_in(source); at != ranges_.end() && at->second < source.end; ++at) {
    holes.push_back({std::max(at->second, source.begin) + shift, std::min(at->first, source.end) + shift});
  }
  remove(ByteRange{target, source.end + shift});
  for (const ByteRange hole : holes) add(hole);
}

std::optional<uintptr_t> Unwritten::find(const Footprint& bytes) const {
  const auto hole = first_in(bytes.range());
  if (hole == ranges_.end()) return std::nullopt;
  if (bytes.rank == 0) return std::max(hole->second, bytes.start);
  for (int64_t i = 0; i < bytes.axes[bytes.rank - 1].size; ++i) {
    if (const std::optional<uintptr_t> found = find(slice(bytes, i))) return found;
  }
  return std::nullopt;
}

}  // namespace foothill::check
