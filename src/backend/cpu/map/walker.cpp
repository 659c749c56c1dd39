#include "backend/cpu/map/walker.h"

#include <hwy/cache_control.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <new>
#include <utility>

#include "backend/cpu/grid.h"
#include "backend/cpu/map/prefetch.h"
#include "ir/dispatch.h"

namespace foothill::cpu {
namespace {

constexpr int64_t kTile = 512;
// The padding keeps tiles, and a rectangle's rows, from sharing their places in the cache.
constexpr size_t kTileBytes = kTile * sizeof(Value) + 5 * kCacheLine;
constexpr size_t kRectangleBytes = kRectangleRows * (kRectangleColumns * sizeof(Value) + kCacheLine);
constexpr size_t kRectangles = 3;

template <class Visit>
void for_each_bit(unsigned bits, Visit visit) {
  for (; bits != 0; bits &= bits - 1) visit(static_cast<size_t>(std::countr_zero(bits)));
}

bool has_one_row(const Task& task, size_t i) {
  for (size_t d = 1; d < task.rank; ++d) {
    if (task.stride(i, d) != 0) return false;
  }
  return true;
}

std::byte* zeroed(size_t bytes) {
  void* memory = std::aligned_alloc(kCacheLine, bytes);
  if (memory == nullptr) throw std::bad_alloc();
  // A partial block computes on whatever is left in its tile.
  return static_cast<std::byte*>(std::memset(memory, 0, bytes));
}

}  // namespace

void Walker::reserve(size_t local_bytes, bool blocked) {
  if (!tiles_) tiles_.reset(zeroed(kMaxOperands * kTileBytes));
  if (blocked && !rectangles_) rectangles_.reset(zeroed(kRectangles * kRectangleBytes));
  if (local_bytes <= local_bytes_) return;
  locals_.reset(zeroed(local_bytes));
  local_bytes_ = local_bytes;
}

void Walker::begin(const Work& work) {
  work_ = &work;
  task_ = work.task;
  read_ = written_ = uncached_ = streamable_ = 0;
  for (size_t i = 0; i < task_->operand_count(); ++i) {
    const Operand& operand = task_->operand(i);
    sizes_[i] = size_of(operand.type);
    repeated_from_[i] = nullptr;
    if (operand.single()) continue;
    read_ |= unsigned{operand.read} << i;
    written_ |= unsigned{operand.written} << i;
  }
  if (work.beyond_cache) {
    for_each_bit(work.route == Route::kBlocked ? 0 : read_,
                 [&](size_t i) { uncached_ |= unsigned{!is_broadcast(*task_, i)} << i; });
    // A line that has just been read is in the cache, where an ordinary store finds it.
    streamable_ = written_;
    for_each_bit(written_, [&](size_t out) {
      for_each_bit(read_, [&](size_t in) {
        if (task_->addresses[in] == task_->addresses[out]) streamable_ &= ~(1U << out);
      });
    });
  }
  tile_bytes_ = kTileBytes;
  if (work.route == Route::kPacked) begin_packed();
  frame_.bases[Ref::kLocals] = locals_.get();
  prepare_locals(*work.kernel, *task_, set_, locals_.get());
}

void Walker::run(PieceRange pieces) {
  const auto element = [&](int64_t piece, int64_t size) { return std::min(piece * size, task_->count); };
  if (work_->route == Route::kBlocked) {
    for (int64_t piece = pieces.begin; piece < pieces.end; ++piece) run_blocked(piece);
  } else if (task_->program->has_total) {
    for (int64_t piece = pieces.begin; piece < pieces.end; ++piece)
      run_packed(element(piece, kReductionRun), element(piece + 1, kReductionRun), work_->partials + piece);
  } else if (work_->route == Route::kPacked) {
    run_packed(element(pieces.begin, kPiece), element(pieces.end, kPiece), nullptr);
  } else {
    run_rows(element(pieces.begin, kPiece), element(pieces.end, kPiece));
  }
}

void Walker::run_alone(const Work& work) {
  reserve(work.kernel->local_bytes, work.route == Route::kBlocked);
  begin(work);
  run({0, work.pieces});
}

Walker::Index Walker::index_at(int64_t position) const {
  Index index{};
  const size_t last = task_->rank - 1;
  for (size_t d = 0; d < last; position /= task_->extent(d), ++d) index[d] = position % task_->extent(d);
  index[last] = position;
  return index;
}

std::byte* Walker::address(size_t operand, const Index& index) const {
  int64_t offset = 0;
  for (size_t d = 0; d < task_->rank; ++d) offset += index[d] * task_->stride(operand, d);
  return task_->addresses[operand] + offset * element_size(operand);
}

std::byte* Walker::tile(size_t operand) const { return tiles_.get() + operand * tile_bytes_; }

// The frame points at `count` elements of each operand: at its own memory if it is among `direct`, or else at its tile.
void Walker::run_kernel(int64_t count, unsigned direct) {
  frame_.streamed = 0;
  for_each_bit(direct & streamable_, [&](size_t i) {
    frame_.streamed |= unsigned{reinterpret_cast<uintptr_t>(frame_.bases[i]) % kCacheLine == 0} << i;
  });
  frame_.fetched = std::popcount(direct & uncached_);
  const Kernel& kernel = *work_->kernel;
  const auto& steps = frame_.fetched > 0 && !kernel.prefetching_steps.empty() ? kernel.prefetching_steps : kernel.steps;
  kernel.run(steps.data(), frame_, (static_cast<size_t>(count) + set_.block - 1) & ~(set_.block - 1));
}

// The commonest case by far. For small tensors, the bookkeeping of rows would cost more than the work.
void Walker::run_dense(int64_t begin, int64_t end) {
  const auto place = [&](size_t i) { return task_->addresses[i] + begin * element_size(i); };
  if (const int64_t whole_blocks = (end - begin) & -static_cast<int64_t>(set_.block); whole_blocks > 0) {
    for_each_bit(read_ | written_, [&](size_t i) { frame_.bases[i] = place(i); });
    run_kernel(whole_blocks, read_ | written_);
    begin += whole_blocks;
  }
  if (begin == end) return;
  for_each_bit(read_ | written_, [&](size_t i) { frame_.bases[i] = tile(i); });
  for_each_bit(read_, [&](size_t i) { std::memcpy(tile(i), place(i), (end - begin) * element_size(i)); });
  run_kernel(end - begin, 0);
  for_each_bit(written_, [&](size_t i) { std::memcpy(place(i), tile(i), (end - begin) * element_size(i)); });
}

void Walker::run_rows(int64_t begin, int64_t end) {
  if (task_->layout == nullptr && streamable_ == 0) return run_dense(begin, end);
  while (begin < end) {
    const Index index = index_at(begin);
    const int64_t count = std::min(end - begin, task_->extent(0) - index[0]);
    Rows rows;
    for_each_bit(read_ | written_, [&](size_t i) { rows[i] = {address(i, index), task_->stride(i, 0)}; });
    run_row(rows, count);
    begin += count;
  }
}

void Walker::run_row(const Rows& rows, int64_t count) {
  repeated_ = 0;
  for_each_bit(read_, [&](size_t i) {
    if (rows[i].step != 0) return;
    repeated_ |= 1U << i;
    if (std::exchange(repeated_from_[i], rows[i].start) == rows[i].start) return;
    set_.copy_rows(element_size(i), {tile(i)}, {rows[i].start, 0}, 1, std::min(task_->extent(0), kTile));
  });
  int64_t done = 0;
  if (streamable_ != 0 && count >= kLongRow) {
    // Streaming stores need whole lines.
    const auto i = static_cast<size_t>(std::countr_zero(streamable_));
    done = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(rows[i].start) % kCacheLine) / element_size(i);
    prefetch_tails(rows, count - (count - done) % static_cast<int64_t>(set_.block), count);
    if (done > 0) run_part_of_row(rows, 0, done);
  }
  int64_t longest = count;
  for_each_bit(read_ | written_, [&](size_t i) { longest = rows[i].step == 1 ? longest : kTile; });
  while (done < count) {
    const int64_t whole_blocks = std::min(count - done, longest) & -static_cast<int64_t>(set_.block);
    const int64_t part = whole_blocks > 0 ? whole_blocks : count - done;
    run_part_of_row(rows, done, part);
    done += part;
  }
}

// A row's last elements get ordinary stores, and all later stores would wait while their lines are fetched.
void Walker::prefetch_tails(const Rows& rows, int64_t begin, int64_t end) const {
  for_each_bit(streamable_, [&](size_t i) {
    if (rows[i].step == 1) prefetch_bytes(rows[i].start + begin * element_size(i), (end - begin) * element_size(i));
  });
}

// A partial block goes through the tiles, so that the same instructions compute it and nothing past it is touched.
void Walker::run_part_of_row(const Rows& rows, int64_t begin, int64_t count) {
  const bool whole = (static_cast<size_t>(count) & (set_.block - 1)) == 0;
  const auto grid = [&](size_t i) {
    return Grid{rows[i].start + begin * rows[i].step * element_size(i), rows[i].step};
  };
  unsigned direct = 0;
  for_each_bit(read_ | written_, [&](size_t i) {
    const bool in_place = whole && rows[i].step == 1;
    direct |= unsigned{in_place} << i;
    frame_.bases[i] = in_place ? grid(i).start : tile(i);
  });
  for_each_bit(read_ & ~direct & ~repeated_,
               [&](size_t i) { set_.copy_rows(element_size(i), {tile(i)}, grid(i), 1, count); });
  run_kernel(count, direct);
  for_each_bit(written_ & ~direct, [&](size_t i) { set_.copy_rows(element_size(i), grid(i), {tile(i)}, 1, count); });
}

// Between the operands and their tiles: the rest of a row, then whole rows, and so on.
void Walker::move_packed(unsigned operands, int64_t begin, int64_t count, bool gather) {
  const int64_t width = task_->extent(0);
  for (int64_t done = 0; done < count && operands != 0;) {
    const Index index = index_at(begin + done);
    const int64_t columns = std::min(count - done, width - index[0]);
    const bool stacked = columns == width && task_->rank > 1;
    const int64_t rows = stacked ? std::min((count - done) / width, task_->extent(1) - index[1]) : 1;
    for_each_bit(operands, [&](size_t i) {
      const Grid view{address(i, index), task_->stride(i, 0), stacked ? task_->stride(i, 1) : 0};
      const Grid packed{tile(i) + done * element_size(i), 1, width};
      set_.copy_rows(element_size(i), gather ? packed : view, gather ? view : packed, rows, columns);
    });
    done += rows * columns;
  }
}

// The fewer and the narrower the operands, the more goes into a tile.
void Walker::begin_packed() {
  const int64_t widest = *std::max_element(sizes_.begin(), sizes_.begin() + task_->operand_count());
  const int64_t width = task_->extent(0);
  tile_bytes_ *= kMaxOperands / task_->operand_count();
  dense_ = periodic_ = 0;
  for_each_bit(read_ | written_, [&](size_t i) { dense_ |= unsigned{task_->is_dense(i)} << i; });
  // With long tiles, gathering from memory and streaming to it would take turns.
  const bool gathers_and_streams = (uncached_ & ~dense_) != 0 && (streamable_ & dense_) != 0;
  packed_count_ = gathers_and_streams ? kTile : std::min(kTile * int64_t{sizeof(Value)} / widest, kPiece);
  const int64_t rows = ceiling(packed_count_, width) + 1;
  for_each_bit(task_->count > rows * width ? read_ & ~written_ : 0, [&](size_t i) {
    if (!has_one_row(*task_, i) || rows * width * element_size(i) > static_cast<int64_t>(tile_bytes_)) return;
    periodic_ |= 1U << i;
    set_.copy_rows(element_size(i), {tile(i), 1, width}, {task_->addresses[i], task_->stride(i, 0), 0}, rows, width);
  });
}

void Walker::run_packed(int64_t begin, int64_t end, Value* partial) {
  const Instruction& last = task_->program->code.back();
  const int64_t size = size_of(last.type);
  const Loop combine = set_.apply[index_of(last.type)][index_of(last.primitive)];
  alignas(kCacheLine) std::array<std::byte, kReductionLanes * sizeof(Value)> lanes;
  if (partial != nullptr) {
    Value identity = identity_of(last.primitive, last.type);
    set_.copy_rows(size, {lanes.data()}, {identity.bytes.data(), 0}, 1, kReductionLanes);
    frame_.bases[last.slot] = tile(last.slot);
  }

  for (int64_t count = 0; begin < end; begin += count) {
    const int64_t whole_tiles = std::min(packed_count_, (end - begin) / kTile * kTile);
    count = whole_tiles > 0 ? whole_tiles : end - begin;
    const unsigned direct = whole_tiles > 0 ? dense_ : 0;
    for_each_bit(read_ | written_, [&](size_t i) {
      frame_.bases[i] = (direct >> i & 1U) != 0 ? task_->addresses[i] + begin * element_size(i) : tile(i);
    });
    for_each_bit(periodic_, [&](size_t i) { frame_.bases[i] += begin % task_->extent(0) * element_size(i); });
    move_packed(read_ & ~direct & ~periodic_, begin, count, true);
    run_kernel(count, direct);
    move_packed(written_ & ~direct, begin, count, false);
    for (int64_t k = 0; k < count && partial != nullptr; k += kReductionLanes) {
      combine(lanes.data(), lanes.data(), tile(last.slot) + k * size, nullptr, std::min(kReductionLanes, count - k));
    }
  }

  if (partial == nullptr) return;
  for (int64_t half = kReductionLanes / 2; half > 0; half /= 2) {
    combine(lanes.data(), lanes.data(), lanes.data() + half * size, nullptr, half);
  }
  *partial = Value::at(lanes.data(), last.type);
}

void Walker::run_blocked(int64_t piece) {
  const size_t across = work_->across;
  Index index{};
  for (size_t d = 0; d < task_->rank; ++d) {
    const int64_t unit = d == 0 ? kRectangleColumns : (d == across ? kRectangleRows : 1);
    index[d] = piece % ceiling(task_->extent(d), unit) * unit;
    piece /= ceiling(task_->extent(d), unit);
  }
  const int64_t width = std::min(kRectangleColumns, task_->extent(0) - index[0]);
  const int64_t height = std::min(kRectangleRows, task_->extent(across) - index[across]);

  std::array<Grid, kMaxOperands> grids;
  size_t turned = 0;
  for_each_bit(read_ | written_, [&](size_t i) {
    grids[i] = {address(i, index), task_->stride(i, 0), task_->stride(i, across)};
    if (turned == kRectangles || !is_turned(*task_, i, across)) return;
    const Grid rectangle{rectangles_.get() + turned++ * kRectangleBytes, 1,
                         kRectangleColumns + kCacheLine / element_size(i)};
    set_.copy_rows(element_size(i), rectangle, grids[i], height, width);
    grids[i] = rectangle;
  });
  for (int64_t r = 0; r < height; ++r) {
    Rows rows;
    for_each_bit(read_ | written_,
                 [&](size_t i) { rows[i] = {grids[i].start + r * grids[i].pitch * element_size(i), grids[i].step}; });
    run_row(rows, width);
  }
}

void finish_reduction(const Work& work) {
  const Instruction& reduce = work.task->program->code.back();
  Value total = work.partials[0];
  for (int64_t k = 1; k < work.pieces; ++k) total = evaluate(reduce.primitive, reduce.type, total, work.partials[k]);
  std::memcpy(work.task->addresses[reduce.slot], total.bytes.data(), size_of(reduce.type));
}

void flush_streams() { hwy::FlushStream(); }

}  // namespace foothill::cpu
