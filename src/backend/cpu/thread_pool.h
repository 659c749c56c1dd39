// Threads that share out numbered pieces of a job. OpenMP's and Highway's pools hang after a fork.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace foothill::cpu {

class ThreadPool {
 public:
  // Hands out the pieces. A thread starts on its own share, so that a repeated job finds its data in the same cache,
  // and then helps with the others.
  class Pieces {
   public:
    bool next(int64_t& piece);

   private:
    friend class ThreadPool;
    Pieces(ThreadPool& pool, size_t thread) : pool_(pool), share_(thread), untried_(pool.size()) {}
    ThreadPool& pool_;
    size_t share_;
    size_t untried_;
  };
  // Called at most once on each thread. Thread 0 is the caller. It may not throw.
  using Job = std::function<void(size_t thread, Pieces& pieces)>;

  // `threads` counts the caller.
  explicit ThreadPool(size_t threads);
  ~ThreadPool();

  size_t size() const { return shares_.size(); }
  // The pool serves one caller at a time. One who doesn't get it has a busy machine, and does best to work alone.
  std::unique_lock<std::mutex> try_acquire() { return {owner_, std::try_to_lock}; }
  // Of the jobs that fit the cache, every other one goes backwards, and so starts with what the last left nearest.
  void run(int64_t pieces, const Job& job, bool fits_cache = false);

 private:
  struct alignas(64) Share {
    std::atomic<int64_t> next = 0;
    int64_t begin = 0;
    int64_t end = 0;
  };

  void serve(size_t thread);
  uint64_t await_job(uint64_t last);
  void stop();

  std::vector<Share> shares_;
  std::vector<std::thread> threads_;
  std::mutex owner_;
  const Job* job_ = nullptr;
  bool backwards_ = false;
  alignas(64) std::atomic<uint64_t> epoch_ = 0;  // odd while a job is open
  std::atomic<bool> stopping_ = false;
  alignas(64) std::atomic<int> working_ = 0;
  std::atomic<int> sleeping_ = 0;
  std::mutex sleep_;
  std::condition_variable wake_;
};

}  // namespace foothill::cpu
