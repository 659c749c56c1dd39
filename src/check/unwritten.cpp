#include "check/unwritten.h"

#include <algorithm>

namespace foothill::check {

Footprint slice_of(Footprint bytes, int64_t index) {
  const Footprint::Axis outer = std::exchange(bytes.axes[--bytes.rank], {});
  bytes.start += static_cast<uintptr_t>(index * outer.stride);
  return bytes;
}

Unwritten::Ranges::const_iterator Unwritten::first_in(ByteRange range) const {
  const auto found = ranges_.upper_bound(range.begin);
  return found != ranges_.end() && found->second.address < range.end ? found : ranges_.end();
}

void Unwritten::add(ByteRange range, const Site* mover) {
  remove(range);
  ranges_.emplace(range.end, Hole{range.begin, mover});
}

void Unwritten::remove(ByteRange range) {
  for (auto at = first_in(range); at != ranges_.end(); at = first_in(range)) {
    const auto [end, first] = *at;
    ranges_.erase(at);
    if (first.address < range.begin) ranges_.emplace(range.begin, first);
    if (end > range.end) ranges_.emplace(end, Hole{range.end, first.mover});
  }
}

void Unwritten::remove(const Footprint& bytes) {
  if (!meets(bytes.range())) return;
  int64_t runs = 1;
  for (size_t d = 0; d < bytes.rank; ++d) runs *= bytes.axes[d].size;
  if (runs == 1 || runs > kMostRuns) return remove(bytes.range());
  for (int64_t i = 0; i < bytes.axes[bytes.rank - 1].size; ++i) remove(slice_of(bytes, i));
}

bool Unwritten::covers(ByteRange range) const {
  for (auto at = first_in(range); at != ranges_.end() && at->second.address <= range.begin; ++at) {
    if (at->first >= range.end) return true;
    range.begin = at->first;
  }
  return false;
}

bool Unwritten::covers(const Footprint& bytes) const {
  return covers(bytes.range()) || each_run(bytes, [&](ByteRange run) { return covers(run); });
}

std::vector<ByteRange> Unwritten::within(ByteRange range) const {
  std::vector<ByteRange> holes;
  for (auto at = first_in(range); at != ranges_.end() && at->second.address < range.end; ++at)
    holes.push_back({std::max(at->second.address, range.begin), std::min(at->first, range.end)});
  return holes;
}

std::optional<Unwritten::Hole> Unwritten::find(const Footprint& bytes) const {
  const auto hole = first_in(bytes.range());
  if (hole == ranges_.end()) return std::nullopt;
  if (bytes.rank == 0) return Hole{std::max(hole->second.address, bytes.start), hole->second.mover};
  for (int64_t i = 0; i < bytes.axes[bytes.rank - 1].size; ++i) {
    if (const std::optional<Hole> found = find(slice_of(bytes, i))) return found;
  }
  return std::nullopt;
}

}  // namespace foothill::check
