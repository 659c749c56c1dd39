#include "backend/cpu/threads/thread_pool.h"
#include "core/threads.h"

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

ThreadPool::ThreadPool(size_t threads) : size_(threads) {
  for (Slot& slot : slots_) slot.shares = Shares(threads);
  threads_.reserve(threads);
  try {
    for (size_t thread = 1; thread < threads; ++thread)
      threads_.push_back(start_thread([this, thread] { serve(thread); }));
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

bool ThreadPool::run(int64_t pieces, const Job& job) {
  for (size_t i = 0; i < kSlots && size_ > 1; ++i) {
    Slot& slot = slots_[i];
    if (slot.taken.exchange(true, std::memory_order_acquire)) continue;
    slot.job = &job;
    slot.shares.divide(pieces);
    board_ += kOneStart + (1U << i);
    if (sleeping_ > 0) {
      // A thread that saw no job is inside its wait once it has let go of the lock.
      std::unique_lock{sleep_}.unlock();
      wake_.notify_all();
    }
    finish(slot);
    return true;
  }
  return false;
}

void ThreadPool::finish(Slot& slot) {
  Shares::Taker pieces(slot.shares, 0);
  (*slot.job)(0, pieces);
  // A thread that wakes after this finds the job closed, so a slow start costs the caller nothing.
  board_ -= 1U << (&slot - slots_.data());
  const auto all_left = [&] { return slot.working == 0; };
  if (!spin_until(all_left)) {
    while (!all_left()) std::this_thread::yield();
  }
  slot.taken.store(false, std::memory_order_release);
}

uint64_t ThreadPool::await_start(uint64_t seen) {
  uint64_t board = 0;
  const auto started = [&] {
    board = board_;
    return board / kOneStart != seen / kOneStart || stopping_;
  };
  if (spin_until(started)) return board;
  std::unique_lock lock(sleep_);
  ++sleeping_;
  wake_.wait(lock, started);
  --sleeping_;
  return board;
}

void ThreadPool::serve(size_t thread) {
  for (uint64_t board = await_start(0); !stopping_; board = await_start(board)) {
    for (size_t i = 0; i < kSlots; ++i) {
      if ((board >> i & 1U) == 0) continue;
      Slot& slot = slots_[i];
      ++slot.working;
      if ((board_ >> i & 1U) != 0) {
        Shares::Taker pieces(slot.shares, thread);
        (*slot.job)(thread, pieces);
      }
      --slot.working;
    }
  }
}

}  // namespace foothill::cpu
