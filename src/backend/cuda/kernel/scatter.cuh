// The walk of a Scatter, whose elements take effect in order with no atomic operation, so that every run gives the
// CPU's bits. Only the elements of one row can land on the same place. A hash of the place names one of several owners,
// and each owner goes through the whole row and carries out the elements that are its own. The record's detail is the
// logarithm of their number. A warp is one owner for 32 rows.
#pragma once

#include "backend/cuda/kernel/code.cuh"
#include "backend/cuda/kernel/warp.cuh"

namespace foothill::cuda {

template <class Formula>
class Owners : public Code<Formula> {
 public:
  using Index = typename Formula::Index;

  __forceinline__ explicit Owners(const Word* table) : Code<Formula>(table) {
    const Word warp = Word{this->job.block()} * kBlockWarps + warp_in_block();
    owner_ = static_cast<unsigned>(warp) & ((1U << this->job.detail()) - 1);
    this->go_to_row(static_cast<Index>((warp >> this->job.detail()) * kWarpThreads + place_in_warp()));
  }

  // The first owner also takes the elements with no offset, since their values may have faults of their own.
  template <class Offset, class Effect>
  __forceinline__ void each(int target, Offset offset_of, Effect effect) const {
    if (this->start.repeats) return;
    const Index length = this->row_length();
    const Index row_offset = this->job.offset(target, this->start);
#pragma unroll 1
    for (Index first = 0; first < length; first += kStridedUnroll) {
      this->template run_batch<kStridedUnroll, 1>(first, length, offset_of, [&](auto& at, Int64 offset, int) {
        const auto in_row = static_cast<unsigned>(this->job.offset(target, at) - row_offset + offset);
        const unsigned hash = offset == kNoOffset ? 0 : in_row * 0x9E3779B9U;
        if (Word{hash} << this->job.detail() >> 32 == owner_) effect(at, offset);
      });
    }
  }

 private:
  unsigned owner_;
};

}  // namespace foothill::cuda
