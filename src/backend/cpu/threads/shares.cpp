#include "backend/cpu/threads/shares.h"

#include <algorithm>

namespace foothill::cpu {
namespace {

// Claims shrink from this to 1 as a share runs out, so that the threads end together.
constexpr int64_t kLongestClaim = 32;
// A reversed claim is handed out in parts that are small beside the cache, each of which runs forwards.
constexpr int64_t kReversedPart = 8;

}  // namespace

void Shares::divide(int64_t pieces, bool fits_cache) {
  backwards_ = fits_cache && !backwards_;
  const int64_t threads = std::ssize(shares_);
  for (int64_t t = 0; t < threads; ++t) {
    Share& share = shares_[t];
    share.first_piece = pieces * t / threads;
    const int64_t size = pieces * (t + 1) / threads - share.first_piece;
    // The last quarter stays where it is, for whoever helps with it.
    share.reversed = backwards_ ? size * 3 / 4 : 0;
    share.unclaimed.store(size, std::memory_order_relaxed);
    share.front = 0;
    share.back.store(size, std::memory_order_relaxed);
  }
}

bool Shares::Taker::claim() {
  for (const size_t threads = shares_.shares_.size(); emptied_ < threads; ++emptied_) {
    share_ = &shares_.shares_[thread_ + emptied_ - (thread_ + emptied_ < threads ? 0 : threads)];
    const int64_t unclaimed = share_->unclaimed.load(std::memory_order_relaxed);
    if (unclaimed <= 0) continue;
    const int64_t wanted = std::clamp<int64_t>(unclaimed / 2, 1, kLongestClaim);
    const int64_t count = std::min(wanted, share_->unclaimed.fetch_sub(wanted, std::memory_order_relaxed));
    if (count <= 0) continue;
    const int64_t end =
        emptied_ == 0 ? share_->front += count : share_->back.fetch_sub(count, std::memory_order_relaxed);
    claimed_ = {end - count, end};
    return true;
  }
  return false;
}

bool Shares::Taker::next(PieceRange& pieces) {
  if (claimed_.begin == claimed_.end && !claim()) return false;
  const int64_t begin = claimed_.begin;
  const bool reversed = begin < share_->reversed;
  const int64_t end = claimed_.begin =
      reversed ? std::min({claimed_.end, share_->reversed, begin + kReversedPart}) : claimed_.end;
  pieces.begin = share_->first_piece + (reversed ? share_->reversed - end : begin);
  pieces.end = pieces.begin + (end - begin);
  return true;
}

}  // namespace foothill::cpu
