#include "check/move.h"

#include <algorithm>

#include "check/pairing.h"

namespace foothill::check {
namespace {

// One run of each axis of a pairing.
using Box = std::vector<Pairing::Run>;

// One side of a box.
Footprint bytes_of(const Box& box, uintptr_t start, int64_t size, int64_t Pairing::Run::* first,
                   int64_t Pairing::Run::* step) {
  Footprint bytes{.start = start, .width = size};
  for (const Pairing::Run& run : box) {
    bytes.start += static_cast<uintptr_t>(run.*first + std::min<int64_t>(0, (run.count - 1) * run.*step));
    bytes.repeat(run.count, std::abs(run.*step));
  }
  return bytes;
}

// Halves boxes until the source of each is all written or all unwritten, so its cost goes by the number of edges.
class HoleSearch {
 public:
  HoleSearch(uintptr_t to, const Unwritten& unwritten) : to_(to), unwritten_(unwritten) {}

  void add(const Footprint& target) {
    each_run(target, [&](ByteRange run) {
      if (!holes_.empty() && holes_.back().end == run.begin) {
        holes_.back().end = run.end;
      } else {
        holes_.push_back(run);
      }
      return --budget_ > 0;
    });
  }

  void follow(const Move::Route& route) {
    if (box_.size() == route.pairing->axes.size()) return search(route);
    for (const Pairing::Run& run : route.pairing->axes[box_.size()]) {
      if (budget_ <= 0) return;
      box_.push_back(run);
      follow(route);
      box_.pop_back();
    }
  }

  std::vector<ByteRange> holes() && { return std::move(holes_); }

 private:
  void search(const Move::Route& route) {
    using Run = Pairing::Run;
    const Pairing& pairing = *route.pairing;
    const ByteRange source = bytes_of(box_, route.from, pairing.from_size, &Run::from, &Run::from_step).range();
    if (--budget_ <= 0 || !unwritten_.meets(source)) return;
    const auto add_part = [&](uintptr_t first, int64_t size) {
      add(bytes_of(box_, to_ + first, size, &Run::to, &Run::to_step));
    };
    if (unwritten_.covers(source)) return add_part(0, pairing.to_size);
    if (static_cast<int64_t>(source.end - source.begin) == pairing.from_size) {
      // Of one element, only some bytes were written.
      if (pairing.from_size != pairing.to_size) return add_part(0, pairing.to_size);
      for (const ByteRange hole : unwritten_.within(source))
        add_part(hole.begin - source.begin, static_cast<int64_t>(hole.end - hole.begin));
      return;
    }
    const auto reach = [](const Run& run) { return (run.count - 1) * std::abs(run.from_step); };
    Run& widest = *std::ranges::max_element(box_, {}, reach);
    const Run whole = widest;
    const int64_t half = widest.count /= 2;
    search(route);
    widest = {whole.count - half, whole.from + half * whole.from_step, whole.from_step, whole.to + half * whole.to_step,
              whole.to_step};
    search(route);
    widest = whole;
  }

  uintptr_t to_;
  const Unwritten& unwritten_;
  Box box_;
  std::vector<ByteRange> holes_;
  int64_t budget_ = 4 * kMostRuns;
};

}  // namespace

std::shared_ptr<const Move> Move::of(const Copy& copy) {
  const auto width = static_cast<int64_t>(copy.width);
  const Pairing::Run rows{.count = static_cast<int64_t>(copy.rows),
                          .from_step = static_cast<int64_t>(copy.from_pitch),
                          .to_step = static_cast<int64_t>(copy.to_pitch)};
  const Route route{copy.source().start, std::make_shared<Pairing>(Pairing{width, width, {{rows}}})};
  return std::make_shared<Move>(Move{copy.target().start, {route}});
}

std::vector<ByteRange> Move::holes_in(const Footprint& target, const Unwritten& unwritten) const {
  HoleSearch search(to, unwritten);
  for (const Route& route : routes) search.follow(route);
  const auto is_unwritten = [&](const Footprint& source) { return unwritten.covers(source); };
  if (!sources.empty() && std::ranges::all_of(sources, is_unwritten)) search.add(target);
  return std::move(search).holes();
}

}  // namespace foothill::check
