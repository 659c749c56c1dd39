// A bitonic sort of keys with their positions, which make it stable. Rows are padded to a power of 2, whose logarithm
// is the record's detail, and lie end to end. A block sorts a tile of them in shared memory.
//
// Rows longer than a tile go on in scratch memory. Each later pass is a step of a merge, named by the sum of two powers
// of 2: the length that is being merged, and the distance between the entries that it compares. The steps that stay
// within a tile are one pass.
#pragma once

#include "backend/cuda/kernel/job.cuh"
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

// `Wide` is the 64-bit type that holds every Key.
template <class Formula, class Key, class Wide>
__forceinline__ void sort_rows(const Word* table) {
  using namespace sort;
  using Index = typename Formula::Index;
  const auto job = Job<Formula>::of_this_block(table);
  const Word padded = Word{1} << job.detail();
  const Word first = Word{job.block()} * kSortTile;
  const Word pass = table[kPassWord];
  const Word length = pass & (pass - 1);
  SortEntry* scratch = in_global_memory<SortEntry>(table[kScratchWord]);
  if (pass - length >= kSortTile) return compare_entries(scratch, first / 2, length, pass - length);

  typename Job<Formula>::Position at;
  // Sets that to the place of an entry in the task, and says whether that is among the first `columns` of a real row.
  const auto locate = [&](unsigned i, Word columns) {
    const Word row = (first + i) >> job.detail();
    const Word column = (first + i) & (padded - 1);
    if (column >= columns || row >= job.template extent_of<kFirstRow, Formula::kRank>()) return false;
    job.template locate<kFirstRow, Formula::kRank>(static_cast<Index>(row), at);
    at.along[kAlong] = static_cast<Index>(column);
    return true;
  };
  __shared__ SortEntry tile[kSortTile];
  const UInt64 flip = job.template argument<Bool>(kDescending) != Bool{} ? ~UInt64{0} : 0;
  for (unsigned i = threadIdx.x; i < kSortTile; i += kBlockThreads) {
    tile[i] = pass != 0 ? scratch[first + i] : SortEntry{~UInt64{0}, (first + i) & (padded - 1)};
    if (pass == 0 && locate(i, job.extent(kAlong)))
      tile[i].key = in_order(convert<Wide>(job.template address<Key>(kKeys)[job.offset(kKeys, at)])) ^ flip;
  }
  const auto merge = [&](unsigned merged, unsigned distance) {
    for (; distance > 0; distance /= 2) {
      __syncthreads();
      compare_entries(tile, 0U, merged, distance);
    }
  };
  if (pass != 0) merge(2 * kSortTile, kSortTile / 2);
  for (unsigned merged = 2; pass == 0 && merged <= least<Word>(padded, kSortTile); merged *= 2)
    merge(merged, merged / 2);
  __syncthreads();

  for (unsigned i = threadIdx.x; i < kSortTile; i += kBlockThreads) {
    if (padded > kSortTile && length < padded) {
      scratch[first + i] = tile[i];
    } else if (locate(i, job.template argument<Word>(kWanted))) {
      job.template address<Word>(kPositions)[job.offset(kPositions, at)] = tile[i].position;
    }
  }
}

}  // namespace foothill::cuda
