// Walking a task's views: brings each of its pieces to the kernel as dense blocks.
#pragma once

#include <cstdlib>
#include <memory>
#include <span>

#include "backend/cpu/map/work.h"
#include "backend/cpu/threads/shares.h"

namespace foothill::cpu {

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
  void begin_packed();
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
  std::array<const std::byte*, kMaxOperands> repeated_from_{};  // the element that fills a tile
  // A bit for each operand that is not single.
  unsigned read_ = 0;
  unsigned written_ = 0;
  unsigned uncached_ = 0;
  unsigned dense_ = 0;
  unsigned periodic_ = 0;  // their tiles hold their one row, over and over
  size_t tile_bytes_ = 0;
  int64_t packed_count_ = 0;  // the elements of a full tile
  unsigned streamable_ = 0;
  unsigned repeated_ = 0;  // along the present row, so its tile is filled once
};

// Combines a reduction's partial results, once all its pieces have run.
void finish_reduction(const Work& work);

// Streaming stores are seen by other threads only after this.
void flush_streams();

}  // namespace foothill::cpu
