// Moving a run of one operand's elements, or of its rows, between its memory and a dense block.
#pragma once

#include "backend/cpu/kinds/split.h"

namespace foothill::cpu {

// An operand's places in the order of the task: one for each element, or from dimension `first_dim` on, for each row.
class Walk {
 public:
  Walk() = default;
  Walk(const Task& task, const InstructionSet& set, size_t slot, size_t first_dim);

  // Null unless those places are dense in memory. `shift` moves them all, and counts elements.
  std::byte* dense_start(Range places, int64_t shift = 0) const;
  void positions(Range places, int64_t* block, int64_t shift = 0) const;

  void load(Range places, std::byte* block, int64_t shift = 0) const;
  // In order. With an `add`, that loop joins each entry to what is there.
  void store(Range places, std::byte* block, int64_t shift = 0, Loop add = nullptr) const;

  // Likewise, but each place has its own shift, which may be kNoOffset.
  void gather(Range places, std::byte* block, const int64_t* shifts) const;
  void scatter(Range places, std::byte* block, const int64_t* shifts, Loop add) const;

 private:
  // Places that two strides lead through.
  struct Patch {
    int64_t done;  // the places before it
    int64_t offset;
    int64_t rows;
    int64_t columns;
  };
  template <class Visit>
  void for_each_patch(Range places, Visit visit) const;
  // Calls visit(entry of the block, offset).
  template <class Visit>
  void for_each_place(Range places, Visit visit) const;
  int64_t offset_of(int64_t place) const { return task_->offset_of(slot_, first_dim_, task_->rank, place); }

  const Task* task_;
  const InstructionSet* set_;
  std::byte* start_;
  int64_t size_;
  size_t slot_;
  size_t first_dim_;
  // The three innermost dimensions, after merging those that this operand allows.
  std::array<int64_t, 3> extents_;
  std::array<int64_t, 3> strides_;
};

}  // namespace foothill::cpu
