#include "backend/cpu/threads/shares.h"

#include <algorithm>

namespace foothill::cpu {
namespace {

// Claims shrink from this to 1 as a share runs out, so that the threads end together.
constexpr int64_t kLongestClaim = 32;

}  // namespace

void Shares::divide(int64_t pieces) {
  const int64_t threads = std::ssize(shares_);
  for (int64_t t = 0; t < threads; ++t) {
    Share& share = shares_[t];
    share.first_piece = pieces * t / threads;
    const int64_t size = pieces * (t + 1) / threads - share.first_piece;
    share.unclaimed.store(size, std::memory_order_relaxed);
    share.front = 0;
    share.back.store(size, std::memory_order_relaxed);
  }
}

bool Shares::Taker::next(PieceRange& pieces) {
  for (const size_t threads = shares_.shares_.size(); emptied_ < threads; ++emptied_) {
    Share& share = shares_.shares_[thread_ + emptied_ - (thread_ + emptied_ < threads ? 0 : threads)];
    const int64_t unclaimed = share.unclaimed.load(std::memory_order_relaxed);
    if (unclaimed <= 0) continue;
    const int64_t wanted = std::clamp<int64_t>(unclaimed / 2, 1, kLongestClaim);
    const int64_t count = std::min(wanted, share.unclaimed.fetch_sub(wanted, std::memory_order_relaxed));
    if (count <= 0) continue;
    const int64_t end = emptied_ == 0 ? share.front += count : share.back.fetch_sub(count, std::memory_order_relaxed);
    pieces = {share.first_piece + end - count, share.first_piece + end};
    return true;
  }
  return false;
}

}  // namespace foothill::cpu
