// Shares the programs of a user's kernel out among the threads. Each queue has one of these.
#pragma once

#include "backend/cpu/device/translation.h"
#include "backend/cpu/engine.h"
#include "ir/user_kernel.h"

namespace foothill::cpu {

class Launcher {
 public:
  Launcher(Engine& engine, const Translation& translation) : engine_(engine), translation_(translation) {}

  // Throws the failure of the first program that has one.
  void run(const KernelLaunch& launch, const Reach& reach);

 private:
  Engine& engine_;
  const Translation& translation_;
  Buffer own_;
};

}  // namespace foothill::cpu
