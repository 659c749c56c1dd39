// What the CPU's queues share: the instruction set and the threads.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "backend/backend.h"
#include "backend/cpu/thread_pool.h"
#include "backend/cpu/walker.h"

namespace foothill::cpu {

class Engine {
 public:
  explicit Engine(const Settings& settings);

  const InstructionSet& instruction_set() const { return set_; }
  size_t threads() const { return pool_.size(); }

  // Runs independent tasks as one job. `own` is the calling thread's walker.
  void run(std::span<Work> wave, Walker& own);
  void copy(const Copy& copy);
  void fill(const Fill& fill);

 private:
  // Calls act(offset, bytes) for parts that make up `bytes`, on several threads if there are enough.
  template <class Act>
  void in_parts(size_t bytes, Act act);

  InstructionSet set_;
  int64_t cache_bytes_;
  std::vector<Walker> walkers_;  // of the pool's threads, from 1
  ThreadPool pool_;
};

}  // namespace foothill::cpu
