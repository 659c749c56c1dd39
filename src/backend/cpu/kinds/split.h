// What all tasks but the plain Maps have in common here: each is split into pieces, which any thread runs in any order.
#pragma once

#include <algorithm>
#include <compare>
#include <optional>

#include "backend/cpu/bricks/bricks.h"
#include "backend/cpu/instruction_set.h"
#include "backend/cpu/map/work.h"
#include "backend/cpu/matrix_routines.h"
#include "backend/cpu/threads/shares.h"
#include "ir/task.h"

namespace foothill::cpu {

struct Routines {
  const InstructionSet& set;
  const MatrixRoutines& matrix;
  const BrickRoutines& bricks;
};

// Of several faults the least is reported. It is the one that the reference interpreter meets first.
struct PlacedFault {
  const Task* task = nullptr;  // of one wave, so their addresses are in order
  int64_t row = 0;
  ValueId step = 0;
  int64_t column = 0;
  int64_t index = 0;
  int64_t extent = 0;

  auto operator<=>(const PlacedFault&) const = default;
};

inline void keep_least(std::optional<PlacedFault>& least, const PlacedFault& fault) {
  if (!least || fault < *least) least = fault;
}

// What a thread keeps from one of its pieces to the next.
struct ThreadState {
  static constexpr int64_t kNothing = -1;

  std::byte* memory = nullptr;
  int64_t prepared = kNothing;  // a number for what the present task left in that memory
  std::optional<PlacedFault> fault{};
};

// Each kind adds `void run(PieceRange, ThreadState&) const`, which needs a DefaultFloatMode and does not throw.
class Split {
 public:
  const Task& task() const { return task_; }
  int64_t pieces() const { return pieces_; }
  // A rough guess at the time on one thread.
  double nanoseconds() const { return nanoseconds_; }
  // For each thread that takes part.
  size_t memory_bytes() const { return static_cast<size_t>(memory_bytes_); }

 protected:
  Split(const Task& task, Routines routines) : task_(task), routines_(routines) {}

  // Returns where these start in a thread's memory, which is on a cache line.
  int64_t set_aside(int64_t bytes) {
    const int64_t start = memory_bytes_;
    memory_bytes_ += ceiling(bytes, kCacheLine) * kCacheLine;
    return start;
  }

  // A matrix in a thread's memory.
  struct Area {
    int64_t start = 0;
    int64_t pitch = 0;

    FloatRows in(const ThreadState& state) const { return {reinterpret_cast<float*>(state.memory + start), pitch}; }
  };
  Area set_aside_floats(int64_t rows, int64_t pitch) {
    return {set_aside((rows * pitch + kMostLanes) * int64_t{sizeof(float)}), pitch};
  }

  const Task& task_;
  Routines routines_;
  int64_t pieces_ = 0;
  double nanoseconds_ = 0;

 private:
  int64_t memory_bytes_ = 0;
};

// Some neighbouring indices of one dimension.
struct Range {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
};

// Up to `most` indices from `begin` on, that are below `end`.
constexpr Range part_of(int64_t end, int64_t begin, int64_t most) { return {begin, std::min(end, begin + most)}; }

constexpr int64_t round_up(int64_t count, int64_t unit) { return ceiling(count, unit) * unit; }

// The size of the equal parts that `count` is cut into: as few as can be, of at most `most`, a multiple of `unit`.
constexpr int64_t even_part(int64_t count, int64_t most, int64_t unit) {
  return round_up(ceiling(count, ceiling(count, most)), unit);
}

}  // namespace foothill::cpu
