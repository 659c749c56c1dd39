// What the routes of a plain Map share: one thread's tiles, and the frame through which a kernel finds its operands.
#pragma once

#include <bit>

#include "backend/cpu/buffer.h"
#include "backend/cpu/map/work.h"

namespace foothill::cpu {

// A tile is a dense copy of this many elements of one operand, for when the kernel cannot use them where they lie.
inline constexpr int64_t kTile = 512;

// A bit for each operand.
using OperandSet = unsigned;

template <class Visit>
void for_each_in(OperandSet operands, Visit visit) {
  for (; operands != 0; operands &= operands - 1) visit(static_cast<size_t>(std::countr_zero(operands)));
}

class Feeder {
 public:
  using Index = std::array<int64_t, kMaxRank>;

  explicit Feeder(const InstructionSet& set) : set_(set) {}

  void reserve(size_t local_bytes);
  void begin(const Work& work);

  const InstructionSet& set() const { return set_; }
  const Work& work() const { return *work_; }
  const Task& task() const { return *task_; }

  // These leave out the single operands.
  OperandSet inputs() const { return inputs_; }
  OperandSet outputs() const { return outputs_; }
  OperandSet operands() const { return inputs_ | outputs_; }
  // Of work that is too large for the cache: the inputs that come from memory, and the outputs that may bypass it.
  OperandSet uncached() const { return uncached_; }
  OperandSet streamable() const { return streamable_; }

  int64_t element_size(size_t operand) const { return sizes_[operand]; }
  Index index_at(int64_t position) const;
  std::byte* address(size_t operand, const Index& index) const;

  std::byte* uniform(ValueId value) const { return frame_.at(uniform_ref(value), 0); }
  std::byte* tile(size_t operand) const { return tiles_.get() + operand * tile_bytes_; }
  // Shares out the room of the operands that the task lacks, until the next begin(). Returns the bytes of a tile.
  int64_t enlarge_tiles();

  void point(size_t operand, std::byte* elements) { frame_.bases[operand] = elements; }
  // On `count` elements from where each operand points: into its own memory if it is among `direct`, or else a tile.
  void run_kernel(int64_t count, OperandSet direct);
  // As run_kernel(), for a direct loop on rows of exactly `count` elements in the cache.
  void sweep(const std::array<Grid, kMaxOperands>& grids, int64_t rows, int64_t count, OperandSet repeated);

 private:
  void choose_streams();

  const InstructionSet& set_;
  Buffer tiles_;
  Buffer locals_;
  size_t tile_bytes_ = 0;

  const Work* work_ = nullptr;
  const Task* task_ = nullptr;
  Frame frame_{};
  std::array<int64_t, kMaxOperands> sizes_{};
  OperandSet inputs_ = 0;
  OperandSet outputs_ = 0;
  OperandSet uncached_ = 0;
  OperandSet streamable_ = 0;
};

// Streaming stores are seen by other threads only after this.
void flush_streams();

}  // namespace foothill::cpu
