// Which thread runs which pieces of a job. A thread takes its own share from the front, and then the others' from the
// back. So a job that is repeated finds its data in the same caches, even when one thread is always the slower.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace foothill::cpu {

struct PieceRange {
  int64_t begin = 0;
  int64_t end = 0;
};

class Shares {
  struct Share;

 public:
  // One thread's way through the shares. A thread has one at a time.
  class Taker {
   public:
    Taker(Shares& shares, size_t thread) : shares_(shares), thread_(thread) {}
    bool next(PieceRange& pieces);

   private:
    bool claim();

    Shares& shares_;
    size_t thread_;
    size_t emptied_ = 0;
    Share* share_ = nullptr;
    PieceRange claimed_;  // positions in that share
  };

  explicit Shares(size_t threads = 0) : shares_(threads) {}

  // Of the jobs that fit the cache, every other one goes backwards, and so starts with what the last left nearest.
  void divide(int64_t pieces, bool fits_cache);

 private:
  struct alignas(64) Share {
    int64_t first_piece = 0;
    int64_t reversed = 0;  // how many of the first positions are in reverse order
    std::atomic<int64_t> unclaimed = 0;
    int64_t front = 0;
    std::atomic<int64_t> back = 0;
  };

  std::vector<Share> shares_;
  bool backwards_ = false;
};

}  // namespace foothill::cpu
