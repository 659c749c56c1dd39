#include "backend/cpu/map/feeder.h"

#include <hwy/cache_control.h>

namespace foothill::cpu {
namespace {

// The padding keeps tiles from sharing their places in the cache.
constexpr size_t kTileBytes = kTile * sizeof(Value) + 5 * kCacheLine;

}  // namespace

void Feeder::reserve(size_t local_bytes) {
  tiles_.reserve(kMaxOperands * kTileBytes);
  locals_.reserve(local_bytes);
}

void Feeder::begin(const Work& work) {
  work_ = &work;
  task_ = work.task;
  inputs_ = outputs_ = uncached_ = streamable_ = 0;
  for (size_t i = 0; i < task_->operand_count(); ++i) {
    const Operand& operand = task_->operand(i);
    sizes_[i] = size_of(operand.type);
    if (operand.single()) continue;
    inputs_ |= OperandSet{operand.read} << i;
    outputs_ |= OperandSet{operand.written} << i;
  }
  if (work.beyond_cache) choose_streams();
  tile_bytes_ = kTileBytes;
  frame_.bases[Ref::kLocals] = locals_.get();
  prepare_locals(*work.kernel, *task_, set_, locals_.get());
}

void Feeder::choose_streams() {
  for_each_in(work_->route == Route::kBlocked ? 0 : inputs_,
              [&](size_t i) { uncached_ |= OperandSet{!is_broadcast(*task_, i)} << i; });
  // A line that has just been read is in the cache, where an ordinary store finds it.
  streamable_ = outputs_;
  for_each_in(outputs_, [&](size_t out) {
    for_each_in(inputs_, [&](size_t in) {
      if (task_->addresses[in] == task_->addresses[out]) streamable_ &= ~(1U << out);
    });
  });
}

Feeder::Index Feeder::index_at(int64_t position) const {
  Index index{};
  const size_t last = task_->rank - 1;
  for (size_t d = 0; d < last; position /= task_->extent(d), ++d) index[d] = position % task_->extent(d);
  index[last] = position;
  return index;
}

std::byte* Feeder::address(size_t operand, const Index& index) const {
  int64_t offset = 0;
  for (size_t d = 0; d < task_->rank; ++d) offset += index[d] * task_->stride(operand, d);
  return task_->addresses[operand] + offset * element_size(operand);
}

int64_t Feeder::enlarge_tiles() {
  tile_bytes_ = kTileBytes * (kMaxOperands / task_->operand_count());
  return static_cast<int64_t>(tile_bytes_);
}

void Feeder::sweep(const std::array<Grid, kMaxOperands>& grids, int64_t rows, int64_t count, OperandSet repeated) {
  frame_.streamed = 0;
  frame_.fetched = 0;
  frame_.repeated = repeated;
  frame_.rows = rows;
  for_each_in(operands(), [&](size_t i) {
    frame_.bases[i] = grids[i].start;
    frame_.pitches[i] = grids[i].pitch * sizes_[i];
  });
  work_->kernel->run(work_->kernel->steps.data(), frame_, static_cast<size_t>(count));
}

void Feeder::run_kernel(int64_t count, OperandSet direct) {
  frame_.streamed = frame_.repeated = 0;
  frame_.rows = 1;
  for_each_in(direct & streamable_, [&](size_t i) {
    frame_.streamed |= OperandSet{reinterpret_cast<uintptr_t>(frame_.bases[i]) % kCacheLine == 0} << i;
  });
  frame_.fetched = std::popcount(direct & uncached_);
  const Kernel& kernel = *work_->kernel;
  const auto& steps = frame_.fetched > 0 && !kernel.prefetching_steps.empty() ? kernel.prefetching_steps : kernel.steps;
  kernel.run(steps.data(), frame_, (static_cast<size_t>(count) + set_.block - 1) & ~(set_.block - 1));
}

void flush_streams() { hwy::FlushStream(); }

}  // namespace foothill::cpu
