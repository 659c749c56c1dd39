// A bitonic sort of keys with their positions, which make it stable. Rows are padded to a power of 2, whose logarithm
// is the record's detail, and lie end to end. A block sorts a tile of them in shared memory.
//
// Rows longer than a tile take one of three ways, by how many of their positions are kept.
#pragma once

#include "backend/cuda/kernel/job.cuh"
#include "backend/cuda/kernel/warp.cuh"
#include "ir/kinds.h"

namespace foothill::cuda {

inline constexpr UInt64 kSignBit = UInt64{1} << 63;

inline UInt64 in_order(UInt64 key) { return key; }
inline UInt64 in_order(Int64 key) { return key ^ kSignBit; }
inline UInt64 in_order(double key) {
  const UInt64 bits = key == 0 ? 0 : from_bits<UInt64>(key);
  return key != key ? ~UInt64{0} : (bits & kSignBit) != 0 ? ~bits : bits | kSignBit;
}

// This block's share of a step. A merge starts by comparing mirror images, so that every run ascends.
template <class Index>
__forceinline__ void compare_entries(SortEntry* entries, Index first_pair, Index length, Index distance) {
  for (Index pair = first_pair + threadIdx.x; pair < first_pair + kSortTile / 2; pair += kBlockThreads) {
    const Index low = 2 * pair - (pair & (distance - 1));
    const Index high = low ^ (2 * distance == length ? length - 1 : distance);
    const SortEntry a = entries[low];
    const SortEntry b = entries[high];
    if (b.key < a.key || (b.key == a.key && b.position < a.position)) entries[low] = b, entries[high] = a;
  }
}

// `Wide` is the 64-bit type that holds every Key. `Skips` says whether the task has sort::kSkipped.
template <class Formula, class Key, class Wide, bool Skips>
class Sorter {
 public:
  using Index = typename Formula::Index;

  __forceinline__ explicit Sorter(const Word* table)
      : job_(Job<Formula>::of_this_block(table)),
        scratch_(in_global_memory<SortEntry>(table[kScratchWord])),
        pass_(table[kPassWord]),
        first_(Word{job_.block()} * kSortTile) {}

  // Long rows go on in scratch memory. Each later pass is a step of a merge, named by the sum of two powers of 2: the
  // length that is being merged, and the distance between the entries that it compares. The steps that stay within a
  // tile are one pass.
  __forceinline__ void sort_all() const {
    const unsigned bits = job_.detail();
    const Word length = pass_ & (pass_ - 1);
    if (pass_ - length >= kSortTile) return compare_entries(scratch_, first_ / 2, length, pass_ - length);
    __shared__ SortEntry tile[kSortTile];
    for (unsigned i = threadIdx.x; i < kSortTile; i += kBlockThreads) {
      if (pass_ == 0) read_entry(tile[i], first_ + i);
      if (pass_ != 0) tile[i] = scratch_[first_ + i];
    }
    pass_ == 0 ? sort_tile(tile, bits) : merge(tile, 2 * kSortTile, kSortTile / 2);
    __syncthreads();
    const bool goes_on = Word{1} << bits > most<Word>(length, kSortTile);
    for (unsigned i = threadIdx.x; i < kSortTile; i += kBlockThreads) {
      if (goes_on) scratch_[first_ + i] = tile[i];
      if (!goes_on) deliver(first_ + i, bits, tile[i].position);
    }
  }

  // Each pass keeps only the first entries of each tile, until a row fits in one. The passes take turns in two parts of
  // scratch memory.
  __forceinline__ void thin_out() const {
    const unsigned shrinks = thinning_bits(kept());
    const unsigned bits = job_.detail() - static_cast<unsigned>(pass_) * shrinks;
    SortEntry* second_part = scratch_ + (rows() << (job_.detail() - shrinks));
    const SortEntry* from = pass_ % 2 == 1 ? scratch_ : second_part;
    SortEntry* to = pass_ % 2 == 0 ? scratch_ : second_part;
    __shared__ SortEntry tile[kSortTile];
    for (unsigned i = threadIdx.x; i < kSortTile; i += kBlockThreads) {
      if (pass_ == 0) read_entry(tile[i], first_ + i);
      if (pass_ != 0) tile[i] = from[least<Word>(first_ + i, (rows() << bits) - 1)];
    }
    sort_tile(tile, bits);
    __syncthreads();
    for (unsigned i = threadIdx.x; i < kSortTile; i += kBlockThreads) {
      if (Word{1} << bits <= kSortTile) {
        deliver(first_ + i, bits, tile[i].position);
      } else if (i < kSortTile >> shrinks) {
        to[(first_ >> shrinks) + i] = tile[i];
      }
    }
  }

  // A block finds the one key of a row that is kept, and then which of the equal ones it is. That takes no memory.
  __forceinline__ void select() const {
    Position row;
    locate(job_.block(), row);
    auto before = static_cast<Index>(skipped(row));
    const UInt64 key = find_by_digits(before, 64, [&](Index column) { return key_at(row, column); });
    const UInt64 position = find_by_digits(before, job_.detail(), [&](Index column) {
      return key_at(row, column) == key ? static_cast<UInt64>(column) : ~UInt64{0};
    });
    if (threadIdx.x == 0) positions(row)[0] = least<Word>(position, job_.extent(sort::kAlong) - 1);
  }

 private:
  using Position = typename Job<Formula>::Position;
  static constexpr int kDigitBits = 4;
  static constexpr int kDigits = 1 << kDigitBits;

  __forceinline__ Word rows() const { return job_.template extent_of<sort::kFirstRow, Formula::kRank>(); }
  __forceinline__ Word kept() const { return job_.extent(Formula::kRank); }

  __forceinline__ void locate(Word row, Position& start) const {
    job_.template locate<sort::kFirstRow, Formula::kRank>(static_cast<Index>(row), start);
    start.along[sort::kAlong] = 0;
  }

  __forceinline__ Word* positions(const Position& row) const {
    return job_.template address<Word>(sort::kPositions) + job_.offset(sort::kPositions, row);
  }

  __forceinline__ Word skipped(const Position& row) const {
    if constexpr (Skips) return job_.template address<Word>(sort::kSkipped)[job_.offset(sort::kSkipped, row)];
    return 0;
  }

  __forceinline__ UInt64 key_at(const Position& row, Index column) const {
    const Index offset = job_.offset(sort::kKeys, row) + column * job_.stride(sort::kKeys, sort::kAlong);
    const UInt64 flip = job_.template argument<Bool>(sort::kDescending) != Bool{} ? ~UInt64{0} : 0;
    return in_order(convert<Wide>(job_.template address<Key>(sort::kKeys)[offset])) ^ flip;
  }

  // Entry n of the padded rows. Padding comes after every key.
  __forceinline__ void read_entry(SortEntry& entry, Word n) const {
    const Word column = n & ((Word{1} << job_.detail()) - 1);
    entry = SortEntry{~UInt64{0}, column};
    if (column >= job_.extent(sort::kAlong) || n >> job_.detail() >= rows()) return;
    Position row;
    locate(n >> job_.detail(), row);
    entry.key = key_at(row, static_cast<Index>(column));
  }

  // Writes the position if it is kept. It is that of entry n, of sorted rows of 2^bits.
  __forceinline__ void deliver(Word n, unsigned bits, Word position) const {
    if (n >> bits >= rows()) return;
    Position row;
    locate(n >> bits, row);
    const Word place = (n & ((Word{1} << bits) - 1)) - skipped(row);
    if (place < kept())
      positions(row)[place * job_.record[Formula::layout().stride(sort::kPositions, Formula::kRank)]] = position;
  }

  static __forceinline__ void merge(SortEntry* tile, unsigned length, unsigned distance) {
    for (; distance > 0; distance /= 2) {
      __syncthreads();
      compare_entries(tile, 0U, length, distance);
    }
  }

  static __forceinline__ void sort_tile(SortEntry* tile, unsigned bits) {
    for (unsigned length = 2; length <= least<Word>(Word{1} << bits, kSortTile); length *= 2)
      merge(tile, length, length / 2);
  }

  // Of a number for each column, the one that has `before` others before it. That becomes how many of those equal it.
  template <class Number>
  __forceinline__ UInt64 find_by_digits(Index& before, unsigned bits, Number number_at) const {
    __shared__ Index of_warps[kBlockWarps][kDigits];
    UInt64 found = 0;
    Index below_found = 0;
#pragma unroll 1
    for (int shift = (bits - 1) / kDigitBits * kDigitBits; shift >= 0; shift -= kDigitBits) {
      const UInt64 upper = found;
      Index below[kDigits] = {};
#pragma unroll 2
      for (Index column = threadIdx.x; column < job_.extent(sort::kAlong); column += kBlockThreads) {
        const UInt64 number = number_at(column);
#pragma unroll
        for (int digit = 1; digit < kDigits; ++digit) below[digit] += number < (upper | UInt64(digit) << shift) ? 1 : 0;
      }
      __syncthreads();
#pragma unroll
      for (int digit = 1; digit < kDigits; ++digit) {
        fold_in_warp<kWarpThreads>(below[digit], [](Index& a, Index b) { a += b; });
        if (place_in_warp() == 0) of_warps[warp_in_block()][digit] = below[digit];
      }
      __syncthreads();
#pragma unroll 1
      for (int digit = 1; digit < kDigits; ++digit) {
        Index count = 0;
#pragma unroll
        for (int warp = 0; warp < kBlockWarps; ++warp) count += of_warps[warp][digit];
        if (count <= before) found = upper | UInt64(digit) << shift, below_found = count;
      }
    }
    before -= below_found;
    return found;
  }

  Job<Formula> job_;
  SortEntry* scratch_;
  Word pass_;
  Word first_;  // of this block's entries
};

}  // namespace foothill::cuda
