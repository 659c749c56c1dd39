#include "backend/cpu/user/launcher.h"

#include <cstdio>

#include "backend/cpu/user/program_runner.h"
#include "core/float_mode.h"

namespace foothill::cpu {
namespace {

// Both in the unit of ir/cost.h.
constexpr int64_t kLaunchWorthSharing = 100'000;
constexpr int64_t kLeastPiece = 8192;

}  // namespace

void Launcher::run(const KernelLaunch& launch, const Reach& reach) {
  const auto& kernel = static_cast<const CompiledKernel&>(*launch.kernel);
  const size_t memory_bytes = ProgramRunner::memory_bytes(kernel);
  own_.reserve(memory_bytes);
  const int64_t programs = launch.programs();
  const int64_t per_piece = kernel.may_wait ? 1 : ceiling(kLeastPiece, kernel.cost);
  FirstFailure failure;
  std::atomic<int64_t> started = 0;

  const auto take_part = [&](size_t thread, Shares::Taker& taker) {
    Buffer& buffer = thread == 0 ? own_ : engine_.buffer_of(thread);
    try {
      buffer.reserve(memory_bytes);
    } catch (const std::bad_alloc&) {
      return;  // The caller has its memory, and takes this thread's share.
    }
    const DefaultFloatMode float_mode;
    ProgramRunner runner(launch, reach, translation_, failure, buffer.get());
    for (PieceRange pieces; taker.next(pieces);) {
      const int64_t count = pieces.end - pieces.begin;
      const int64_t first = kernel.may_wait ? started.fetch_add(count, std::memory_order_relaxed) : pieces.begin;
      runner.run(first * per_piece, std::min((first + count) * per_piece, programs));
    }
    buffer.release_if_large();
  };
  const bool is_shared =
      !launch.watcher && !kernel.prints && programs > per_piece && launch.cost() >= kLaunchWorthSharing;
  if (!is_shared || !engine_.pool().run(ceiling(programs, per_piece), std::ref(take_part))) {
    const DefaultFloatMode float_mode;
    ProgramRunner(launch, reach, translation_, failure, own_.get()).run(0, programs);
  }
  own_.release_if_large();
  if (kernel.prints) std::fflush(stdout);
  failure.rethrow();
}

}  // namespace foothill::cpu
