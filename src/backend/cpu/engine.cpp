#include "backend/cpu/engine.h"

#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

#include "backend/cpu/device/machine.h"
#include "core/float_mode.h"

namespace foothill::cpu {
namespace {

// In elements times Kernel::cost.
constexpr int64_t kWorthSharing = 200'000;
constexpr size_t kCopyPart = 32 << 10;
constexpr size_t kCopyWorthSharing = 1 << 20;

int64_t effort_of(const Task& task, const Kernel& kernel) { return std::min(task.count, kWorthSharing) * kernel.cost; }

}  // namespace

bool worth_sharing(const Task& task, const Kernel& kernel) { return effort_of(task, kernel) >= kWorthSharing; }

Engine::Engine(const Settings& settings)
    : set_(best_instruction_set(settings.simd)),
      matrix_routines_(cpu::matrix_routines(set_.simd)),
      brick_routines_(cpu::brick_routines(set_.simd)),
      cache_bytes_(static_cast<int64_t>(last_level_cache()) * 5 / 8),  // others use it too
      pool_(settings.threads ? *settings.threads : std::max<size_t>(usable_threads() / settings.local_ranks, 1)) {
  for (size_t thread = 1; thread < pool_.size(); ++thread) walkers_.emplace_back(set_);
  buffers_.resize(walkers_.size());
}

Engine::Wave::Wave(Engine& engine, std::span<Work> works, Walker& own) : engine_(engine), works_(works), own_(own) {
  int64_t effort = 0;
  bool reduces = false;
  for (Work& work : works) {
    work.first_piece = std::exchange(pieces_, pieces_ + work.pieces);
    effort += effort_of(*work.task, *work.kernel);
    local_bytes_ = std::max(local_bytes_, work.kernel->local_bytes);
    blocked_ = blocked_ || work.route == Route::kBlocked;
    reduces = reduces || work.task->program->has_total;
  }
  if (reduces) partials_.resize(pieces_);
  int64_t traffic = 0;
  for (size_t i = 0; i < works.size() && effort >= kWorthSharing; ++i) traffic += works[i].task->traffic();
  const bool fits_cache = traffic <= engine.cache_bytes_;
  for (Work& work : works) {
    work.beyond_cache = !fits_cache;
    if (reduces) work.partials = &partials_[work.first_piece];
  }
  own.reserve(local_bytes_, blocked_);
  is_worth_sharing_ = effort >= kWorthSharing && pieces_ > 1;
}

void Engine::Wave::run() {
  if (!is_worth_sharing_ || !engine_.pool_.run(pieces_, job_)) {
    const Work* begun = nullptr;
    walk({0, pieces_}, own_, begun);
    if (works_[0].beyond_cache) flush_streams();
  }
  for (const Work& work : works_) {
    if (work.task->program->has_total) finish_total(work);
  }
}

void Engine::Wave::take_part(size_t thread, Shares::Taker& taker) {
  Walker& walker = thread == 0 ? own_ : engine_.walkers_[thread - 1];
  try {
    walker.reserve(local_bytes_, blocked_);
  } catch (const std::bad_alloc&) {
    return;  // The caller has its memory, and takes this thread's share.
  }
  const DefaultFloatMode float_mode;
  const Work* begun = nullptr;
  for (PieceRange pieces; taker.next(pieces);) walk(pieces, walker, begun);
  if (works_[0].beyond_cache) flush_streams();
}

// The pieces count through the whole wave.
void Engine::Wave::walk(PieceRange pieces, Walker& walker, const Work*& begun) const {
  while (pieces.begin < pieces.end) {
    if (begun == nullptr || pieces.begin < begun->first_piece || pieces.begin >= begun->first_piece + begun->pieces) {
      begun = &*std::prev(std::ranges::upper_bound(works_, pieces.begin, {}, &Work::first_piece));
      walker.begin(*begun);
    }
    const int64_t end = std::min(pieces.end, begun->first_piece + begun->pieces);
    walker.run({pieces.begin - begun->first_piece, end - begun->first_piece});
    pieces.begin = end;
  }
}

template <class Act>
void Engine::in_parts(size_t bytes, Act act) {
  const auto take_part = [&](size_t /*thread*/, Shares::Taker& taker) {
    for (PieceRange parts; taker.next(parts);)
      act(parts.begin * kCopyPart, std::min(bytes, parts.end * kCopyPart) - parts.begin * kCopyPart);
  };
  const ThreadPool::Job job = std::ref(take_part);
  const auto parts = static_cast<int64_t>((bytes + kCopyPart - 1) / kCopyPart);
  if (bytes < kCopyWorthSharing || !pool_.run(parts, job)) act(0, bytes);
}

void Engine::copy(const Copy& copy) {
  if (copy.target().range().meets(copy.source().range())) return copy_on_host(copy);
  for (size_t row = 0; row < copy.rows; ++row) {
    in_parts(copy.width, [&](size_t offset, size_t bytes) {
      std::memcpy(copy.to + row * copy.to_pitch + offset, copy.from + row * copy.from_pitch + offset, bytes);
    });
  }
}

void Engine::fill(const Fill& fill) {
  in_parts(fill.bytes, [&](size_t offset, size_t bytes) { std::memset(fill.to + offset, fill.value, bytes); });
}

}  // namespace foothill::cpu
