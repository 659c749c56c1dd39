// Walking a task's views: cuts it into pieces for the threads, and brings each piece to the kernel as dense blocks.
#pragma once

#include <cstdlib>
#include <memory>
#include <span>

#include "backend/cpu/kernel.h"
#include "backend/cpu/shares.h"

namespace foothill::cpu {

enum class Route : uint8_t {
  kRows,     // long rows, or one: dense operands are used where they lie
  kPacked,   // several short rows to a tile. Reductions go this way, since it keeps to the order of the elements
  kBlocked,  // rectangles, for an input that is dense along another dimension than the output
};

// A task, and how to go about it.
struct Work {
  Work(const Task& its_task, const Kernel& its_kernel);

  const Task* task;
  const Kernel* kernel;
  Route route = Route::kRows;
  size_t across = 0;  // kBlocked: that other dimension
  int64_t pieces = 0;
  int64_t first_piece = 0;    // among those of the whole wave
  bool beyond_cache = false;  // the wave is too large for the cache to be of use
  Value* partials = nullptr;  // of a reduction, one for each piece
};

// One thread's buffers.
class Walker {
 public:
  explicit Walker(const InstructionSet& set) : set_(set) {}

  // Gets the memory for these, so that nothing after it can fail.
  void reserve(size_t local_bytes, bool blocked);
  // These need a DefaultFloatMode.
  void begin(const Work& work);
  void run(PieceRange pieces);
  // All three, for work that is no reduction.
  void run_alone(const Work& work);

 private:
  using Index = std::array<int64_t, kMaxRank>;
  struct Row {
    std::byte* start;
    int64_t step;
  };
  using Rows = std::array<Row, kMaxOperands>;

  void run_dense(int64_t begin, int64_t end);
  void run_rows(int64_t begin, int64_t end);
  void run_packed(int64_t begin, int64_t end, Value* partial);
  void run_blocked(int64_t piece);
  void run_row(const Rows& rows, int64_t count);
  void prefetch_tails(const Rows& rows, int64_t begin, int64_t end) const;
  void run_part_of_row(const Rows& rows, int64_t begin, int64_t count);
  void run_kernel(int64_t count, unsigned direct);
  void move_packed(unsigned operands, int64_t begin, int64_t count, bool gather);

  Index index_at(int64_t position) const;
  std::byte* address(size_t operand, const Index& index) const;
  int64_t element_size(size_t operand) const { return sizes_[operand]; }
  std::byte* tile(size_t operand) const;

  struct Free {
    void operator()(std::byte* memory) const { std::free(memory); }
  };
  using Buffer = std::unique_ptr<std::byte, Free>;

  const InstructionSet& set_;
  Buffer tiles_;
  Buffer rectangles_;
  Buffer locals_;
  size_t local_bytes_ = 0;

  const Work* work_ = nullptr;
  const Task* task_ = nullptr;
  Frame frame_{};
  std::array<int64_t, kMaxOperands> sizes_{};
  // A bit for each operand that is not single.
  unsigned read_ = 0;
  unsigned written_ = 0;
  unsigned uncached_ = 0;
  unsigned streamable_ = 0;
  unsigned repeated_ = 0;  // along the present row, so its tile is filled once
};

// Combines a reduction's partial results, once all its pieces have run.
void finish_reduction(const Work& work);

// Streaming stores are seen by other threads only after this.
void flush_streams();

}  // namespace foothill::cpu
