#include "backend/cpu/thread_pool.h"

#include <hwy/cache_control.h>

#include <chrono>

namespace foothill::cpu {
namespace {

// Waking a thread takes about this long, so spinning for as long at most doubles the cost of a wait.
constexpr std::chrono::microseconds kSpin{100};

template <class Done>
bool spin_until(Done done) {
  const auto deadline = std::chrono::steady_clock::now() + kSpin;
  for (unsigned round = 1; !done(); ++round) {
    hwy::Pause();
    if (round % 32 == 0 && std::chrono::steady_clock::now() > deadline) return false;
  }
  return true;
}

}  // namespace

bool ThreadPool::Pieces::next(int64_t& piece) {
  for (; untried_ > 0; --untried_, share_ = (share_ + 1) % pool_.size()) {
    Share& share = pool_.shares_[share_];
    piece = share.next.fetch_add(1, std::memory_order_relaxed);
    if (piece >= share.end) continue;
    if (pool_.backwards_) piece = share.begin + (share.end - 1 - piece);
    return true;
  }
  return false;
}

ThreadPool::ThreadPool(size_t threads) : shares_(threads) {
  try {
    for (size_t thread = 1; thread < threads; ++thread) threads_.emplace_back([this, thread] { serve(thread); });
  } catch (...) {
    stop();
    throw;
  }
}

ThreadPool::~ThreadPool() { stop(); }

void ThreadPool::stop() {
  {
    const std::lock_guard lock(sleep_);
    stopping_ = true;
  }
  wake_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void ThreadPool::run(int64_t pieces, const Job& job, bool fits_cache) {
  const auto threads = static_cast<int64_t>(size());
  for (int64_t t = 0; t < threads; ++t) {
    shares_[t].begin = pieces * t / threads;
    shares_[t].next.store(shares_[t].begin, std::memory_order_relaxed);
    shares_[t].end = pieces * (t + 1) / threads;
  }
  backwards_ = fits_cache && !backwards_;
  job_ = &job;
  ++epoch_;
  if (sleeping_ > 0) {
    {
      const std::lock_guard lock(sleep_);
    }  // A thread that saw no job is now inside its wait.
    wake_.notify_all();
  }
  Pieces mine(*this, 0);
  job(0, mine);
  // A thread that wakes after this finds the job closed, so a slow start costs the caller nothing.
  ++epoch_;
  if (spin_until([&] { return working_ == 0; })) return;
  while (working_ != 0) std::this_thread::yield();
}

uint64_t ThreadPool::await_job(uint64_t last) {
  uint64_t epoch = 0;
  const auto changed = [&] {
    epoch = epoch_;
    return epoch != last || stopping_;
  };
  if (spin_until(changed)) return epoch;
  std::unique_lock lock(sleep_);
  ++sleeping_;
  wake_.wait(lock, changed);
  --sleeping_;
  return epoch;
}

void ThreadPool::serve(size_t thread) {
  for (uint64_t epoch = await_job(0); !stopping_; epoch = await_job(epoch)) {
    if (epoch % 2 == 0) continue;
    ++working_;
    if (epoch_ == epoch) {
      Pieces pieces(*this, thread);
      (*job_)(thread, pieces);
    }
    --working_;
  }
}

}  // namespace foothill::cpu
