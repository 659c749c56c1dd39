#include "backend/cpu/engine.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "backend/cpu/machine.h"
#include "core/float_mode.h"

namespace foothill::cpu {
namespace {

// In elements times Kernel::cost. Less than this is over before another thread could join in.
constexpr int64_t kWorthSharing = 200'000;
constexpr size_t kCopyPart = 256 << 10;

// Runs the pieces that `next` hands out, which count through the whole wave.
template <class Next>
void walk(std::span<const Work> wave, Walker& walker, Next next) {
  const Work* work = nullptr;
  for (int64_t piece = 0; next(piece);) {
    if (work == nullptr || piece < work->first_piece || piece >= work->first_piece + work->pieces) {
      work = &*std::prev(std::ranges::upper_bound(wave, piece, {}, &Work::first_piece));
      walker.begin(*work);
    }
    walker.run(piece - work->first_piece);
  }
  if (wave[0].beyond_cache) flush_streams();
}

}  // namespace

Engine::Engine(const Settings& settings)
    : set_(best_instruction_set(settings.simd)),
      cache_bytes_(static_cast<int64_t>(last_level_cache()) * 5 / 8),  // others use it too
      pool_(settings.threads ? *settings.threads : usable_threads()) {
  for (size_t thread = 1; thread < pool_.size(); ++thread) walkers_.emplace_back(set_);
}

void Engine::run(std::span<Work> wave, Walker& own) {
  if (const Work& only = wave[0]; wave.size() == 1 && only.pieces == 1 && !only.task->program->reduces) {
    own.reserve(only.kernel->local_bytes, only.route == Route::kBlocked);
    own.begin(only);
    return own.run(0);
  }
  int64_t pieces = 0;
  int64_t effort = 0;
  size_t local_bytes = 0;
  bool blocked = false;
  bool reduces = false;
  for (Work& work : wave) {
    work.first_piece = std::exchange(pieces, pieces + work.pieces);
    effort += std::min(work.task->count, kWorthSharing) * work.kernel->cost;
    local_bytes = std::max(local_bytes, work.kernel->local_bytes);
    blocked = blocked || work.route == Route::kBlocked;
    reduces = reduces || work.task->program->reduces;
  }
  std::vector<Value> partials(reduces ? pieces : 0);
  int64_t traffic = 0;
  for (size_t i = 0; i < wave.size() && effort >= kWorthSharing; ++i) traffic += wave[i].task->traffic();
  for (Work& work : wave) {
    work.beyond_cache = traffic > cache_bytes_;
    if (reduces) work.partials = &partials[work.first_piece];
  }

  own.reserve(local_bytes, blocked);
  const bool shared = effort >= kWorthSharing && pieces > 1 && pool_.size() > 1;
  if (const std::unique_lock owner = shared ? pool_.try_acquire() : std::unique_lock<std::mutex>()) {
    for (Walker& walker : walkers_) walker.reserve(local_bytes, blocked);
    const auto job = [&](size_t thread, ThreadPool::Pieces& share) {
      const DefaultFloatMode float_mode;
      walk(wave, thread == 0 ? own : walkers_[thread - 1], [&](int64_t& piece) { return share.next(piece); });
    };
    pool_.run(pieces, std::ref(job), traffic <= cache_bytes_);
  } else {
    walk(wave, own, [next = int64_t{0}, pieces](int64_t& piece) mutable { return (piece = next++) < pieces; });
  }
  for (const Work& work : wave) {
    if (work.task->program->reduces) finish_reduction(work);
  }
}

template <class Act>
void Engine::in_parts(size_t bytes, Act act) {
  const std::unique_lock owner = bytes >= 4 * kCopyPart ? pool_.try_acquire() : std::unique_lock<std::mutex>();
  if (!owner) return act(0, bytes);
  const auto job = [&](size_t /*thread*/, ThreadPool::Pieces& share) {
    for (int64_t part = 0; share.next(part);) act(part * kCopyPart, std::min(kCopyPart, bytes - part * kCopyPart));
  };
  pool_.run(static_cast<int64_t>((bytes + kCopyPart - 1) / kCopyPart), std::ref(job));
}

void Engine::copy(const Copy& copy) {
  if (copy.target().range().meets(copy.source().range())) {
    if (copy.rows == 1) return static_cast<void>(std::memmove(copy.to, copy.from, copy.width));
    std::vector<std::byte> between(copy.rows * copy.width);
    this->copy({between.data(), copy.from, copy.width, copy.rows, copy.width, copy.from_pitch});
    return this->copy({copy.to, between.data(), copy.width, copy.rows, copy.to_pitch, copy.width});
  }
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
