#include "backend/cpu/user/launcher.h"

#include <cstdio>

#include "core/threads.h"

namespace foothill::cpu {
namespace {

// Both in the unit of ir/cost.h.
constexpr int64_t kLaunchWorthSharing = 100'000;
constexpr int64_t kLeastPiece = 8192;
constexpr int64_t kProgramsAtOnce = kNominalVectorCores;

const CompiledKernel& kernel_of(const KernelLaunch& launch) {
  return static_cast<const CompiledKernel&>(*launch.kernel);
}

}  // namespace

void Launcher::run(const KernelLaunch& launch, const Reach& reach) {
  FirstFailure failure;
  launch.kernel->polls ? run_side_by_side(launch, reach, failure) : run_on_pool(launch, reach, failure);
  if (kernel_of(launch).prints) std::fflush(stdout);
  failure.rethrow();
}

void Launcher::run_on_pool(const KernelLaunch& launch, const Reach& reach, FirstFailure& failure) {
  const CompiledKernel& kernel = kernel_of(launch);
  const size_t memory_bytes = ProgramRunner::memory_bytes(kernel);
  own_.reserve(memory_bytes);
  const int64_t programs = launch.programs();
  const int64_t per_piece = ceiling(kLeastPiece, kernel.cost);
  const auto take_part = [&](size_t thread, Shares::Taker& taker) {
    Buffer& buffer = thread == 0 ? own_ : engine_.buffer_of(thread);
    try {
      buffer.reserve(memory_bytes);
    } catch (const std::bad_alloc&) {
      return;  // The caller has its memory, and takes this thread's share.
    }
    ProgramRunner runner(launch, reach, translation_, failure, buffer.get());
    for (PieceRange pieces; taker.next(pieces);)
      runner.run(pieces.begin * per_piece, std::min(pieces.end * per_piece, programs));
    buffer.release_if_large();
  };
  const bool is_shared =
      !launch.watcher && !kernel.prints && programs > per_piece && launch.cost() >= kLaunchWorthSharing;
  if (!is_shared || !engine_.pool().run(ceiling(programs, per_piece), std::ref(take_part)))
    ProgramRunner(launch, reach, translation_, failure, own_.get()).run(0, programs);
  own_.release_if_large();
}

// Programs may wait for each other, so they start in order, and as many run at once as on a card.
void Launcher::run_side_by_side(const KernelLaunch& launch, const Reach& reach, FirstFailure& failure) {
  std::atomic<int64_t> next = 0;
  const auto take_part = [&] {
    Buffer buffer;
    try {
      buffer.reserve(ProgramRunner::memory_bytes(kernel_of(launch)));
    } catch (...) {
      return failure.note(0, std::current_exception());
    }
    ProgramRunner runner(launch, reach, translation_, failure, buffer.get());
    for (int64_t program = 0; !failure.has_happened() && (program = next++) < launch.programs();)
      runner.run(program, program + 1);
  };
  std::array<std::thread, kProgramsAtOnce - 1> others;
  try {
    for (int64_t t = 0; t + 1 < kProgramsAtOnce && t + 1 < launch.programs(); ++t) others[t] = start_thread(take_part);
  } catch (...) {
    failure.note(0, std::current_exception());
  }
  take_part();
  for (std::thread& thread : others) {
    if (thread.joinable()) thread.join();
  }
}

}  // namespace foothill::cpu
