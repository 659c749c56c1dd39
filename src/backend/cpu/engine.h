// What the CPU's queues share: the instruction set and the threads.
#pragma once

#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "backend/backend.h"
#include "backend/cpu/bricks/bricks.h"
#include "backend/cpu/buffer.h"
#include "backend/cpu/map/walker.h"
#include "backend/cpu/matrix_routines.h"
#include "backend/cpu/threads/thread_pool.h"

namespace foothill::cpu {

class Engine {
 public:
  // A wave of independent plain Maps, run as one job.
  class Wave {
   public:
    // `own` is the walker of the thread that will call run().
    Wave(Engine& engine, std::span<Work> works, Walker& own);
    Wave(const Wave&) = delete;
    Wave& operator=(const Wave&) = delete;

    // Needs a DefaultFloatMode.
    void run();

   private:
    void take_part(size_t thread, Shares::Taker& taker);
    void walk(PieceRange pieces, Walker& walker, const Work*& begun) const;

    Engine& engine_;
    std::span<Work> works_;
    Walker& own_;
    int64_t pieces_ = 0;
    size_t local_bytes_ = 0;
    bool blocked_ = false;
    bool is_worth_sharing_ = false;
    ThreadPool::Job job_ = [this](size_t thread, Shares::Taker& taker) { take_part(thread, taker); };
    std::vector<Value> partials_;
  };

  explicit Engine(const Settings& settings);

  const InstructionSet& instruction_set() const { return set_; }
  const MatrixRoutines& matrix_routines() const { return matrix_routines_; }
  const BrickRoutines& brick_routines() const { return brick_routines_; }
  size_t threads() const { return pool_.size(); }
  ThreadPool& pool() { return pool_; }
  // Only that thread of the pool may use it.
  Buffer& buffer_of(size_t thread) { return buffers_[thread - 1]; }

  void copy(const Copy& copy);
  void fill(const Fill& fill);

 private:
  // Calls act(offset, bytes) for parts that make up `bytes`, on several threads if there are enough.
  template <class Act>
  void in_parts(size_t bytes, Act act);

  InstructionSet set_;
  MatrixRoutines matrix_routines_;
  BrickRoutines brick_routines_;
  int64_t cache_bytes_;
  std::deque<Walker> walkers_;   // of the pool's threads, from 1
  std::vector<Buffer> buffers_;  // likewise
  ThreadPool pool_;
};

// Otherwise it is over before another thread could join in.
bool worth_sharing(const Task& task, const Kernel& kernel);

}  // namespace foothill::cpu
