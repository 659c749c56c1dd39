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
 public:
  // One thread's way through the shares. A thread has one at a time.
  class Taker {
   public:
    Taker(Shares& shares, size_t thread) : shares_(shares), thread_(thread) {}
    bool next(PieceRange& pieces);

   private:
    Shares& shares_;
    size_t thread_;
    size_t emptied_ = 0;
  };

  explicit Shares(size_t threads = 0) : shares_(threads) {}

  void divide(int64_t pieces);

 private:
  struct alignas(64) Share {
    int64_t first_piece = 0;
    std::atomic<int64_t> unclaimed = 0;
    int64_t front = 0;
    std::atomic<int64_t> back = 0;
  };

  std::vector<Share> shares_;
};

}  // namespace foothill::cpu
