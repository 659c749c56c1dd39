// Threads that share out numbered pieces of a job. OpenMP's and Highway's pools hang after a fork.
#pragma once

#include <array>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "backend/cpu/threads/shares.h"

namespace foothill::cpu {

// Any thread may call it.
class ThreadPool {
 public:
  // Called on each thread that takes part, and may not throw. Thread 0 is the one that calls run().
  using Job = std::function<void(size_t thread, Shares::Taker& pieces)>;

  // `threads` counts the caller.
  explicit ThreadPool(size_t threads);
  ~ThreadPool();

  size_t size() const { return size_; }
  // Joins in, and returns when the job is done. Does nothing and returns false if the pool has no threads or they have
  // jobs enough, and then the caller does best to work alone.
  bool run(int64_t pieces, const Job& job);

 private:
  // The place of a job that is under way.
  struct alignas(64) Slot {
    std::atomic<bool> taken = false;
    const Job* job = nullptr;
    Shares shares;
    alignas(64) std::atomic<int> working = 0;
  };

  static constexpr size_t kSlots = 4;
  static constexpr uint64_t kOneStart = 1 << kSlots;

  void finish(Slot& slot);
  void serve(size_t thread);
  uint64_t await_start(uint64_t seen);
  void stop();

  std::array<Slot, kSlots> slots_;
  size_t size_;
  std::vector<std::thread> threads_;
  // A bit for each slot whose job may be joined, and above those the count of starts.
  alignas(64) std::atomic<uint64_t> board_ = 0;
  std::atomic<bool> stopping_ = false;
  alignas(64) std::atomic<int> sleeping_ = 0;
  std::mutex sleep_;
  std::condition_variable wake_;
};

}  // namespace foothill::cpu
