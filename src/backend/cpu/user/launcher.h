// Shares the programs of a user's kernel out among the threads. Each queue has one of these.
#pragma once

#include "backend/cpu/engine.h"
#include "backend/cpu/user/program_runner.h"

namespace foothill::cpu {

class Launcher {
 public:
  Launcher(Engine& engine, const Translation& translation) : engine_(engine), translation_(translation) {}

  // Throws the failure of the first program that has one.
  void run(const KernelLaunch& launch, const Reach& reach);

 private:
  void run_on_pool(const KernelLaunch& launch, const Reach& reach, FirstFailure& failure);
  void run_side_by_side(const KernelLaunch& launch, const Reach& reach, FirstFailure& failure);

  Engine& engine_;
  const Translation& translation_;
  Buffer own_;
};

}  // namespace foothill::cpu
