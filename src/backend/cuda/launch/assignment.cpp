#include "backend/cuda/launch/assignment.h"

#include <algorithm>
#include <bit>
#include <optional>

#include "ir/scatter_order.h"

namespace foothill::cuda {
namespace {

// Below this, most threads of a tile would idle.
constexpr int64_t kLeastTiledExtent = 8;
constexpr int64_t kLongestRowOfAWarp = 1024;
// Every owner reads all of a row's indices, so more of them help only while they hide the latency of the effects.
constexpr unsigned kMostOwnerBits = 7;
constexpr int64_t kLeastOwnedElements = 16;
constexpr int64_t kThreadsToFillAGpu = 1 << 17;

// How many elements after a vector boundary the operands start, if they are dense and agree on that.
std::optional<unsigned> common_shift(const Task& task, int width) {
  std::optional<unsigned> shift;
  // The narrowest operand's boundaries are the most elements apart, so it decides.
  for (int64_t size = 1; size <= kVectorBytes; size *= 2) {
    const auto boundary = static_cast<uintptr_t>(std::min<int64_t>(size * width, kVectorBytes));
    for (size_t i = 0; i < task.operand_count(); ++i) {
      if (size_of(task.operand(i).type) != size || !is_walked(*task.program, i)) continue;
      const auto address = reinterpret_cast<uintptr_t>(task.addresses[i]);
      if (!shift) shift = static_cast<unsigned>(address % boundary / size);
      if (!task.is_dense(i) || (address - *shift * size) % boundary != 0) return std::nullopt;
    }
  }
  return shift;
}

// Whether the operand is whole vectors of `width` elements along the dimension, which all start on a boundary.
bool lies_in_vectors(const Task& task, size_t slot, size_t dim, int width) {
  for (size_t d = 0; d < task.dims(); ++d) {
    if (d != dim && task.extent(d) > 1 && task.stride(slot, d) % width != 0) return false;
  }
  const int boundary = std::min<int>(width * info_of(task.operand(slot).type).bits / 8, kVectorBytes);
  return task.stride(slot, dim) == 1 && task.extent(dim) % width == 0 && !task.operand(slot).high_nibble &&
         reinterpret_cast<uintptr_t>(task.addresses[slot]) % boundary == 0;
}

bool lies_in_lines(const Task& task, int width) {
  for (size_t i = 0; i < task.operand_count(); ++i) {
    const bool repeats = task.stride(i, 0) == 0 && !task.operand(i).written;
    if (is_walked(*task.program, i) && !repeats && !lies_in_vectors(task, i, 0, width)) return false;
  }
  return true;
}

bool needs_wide_offsets(const Task& task) {
  const Kind kind = task.program->kind;
  int64_t largest = kind == Kind::kContract || kind == Kind::kAttention ? 0 : task.count;
  // With taps, the terms of a sum and the columns are each counted through as one.
  const bool has_taps = kind == Kind::kContract && task.indexed_rank > 0;
  if (has_taps)
    largest = task.extent_of(contract::kColumn, task.rank) + task.extent(0) * task.extent_of(task.rank, task.dims());
  for (size_t i = 0; i < task.operand_count(); ++i) {
    int64_t last = 0;
    for (size_t d = 0; d < (kind == Kind::kAttention || has_taps ? task.dims() : task.rank); ++d)
      last += (task.extent(d) - 1) * std::max<int64_t>(task.stride(i, d), 1);
    largest = std::max(largest, last);
  }
  return largest > INT32_MAX;
}

int64_t all_steps(const Assignment& assignment) {
  int64_t steps = 1;
  for (int dim = 0; dim < assignment.variant.rank; ++dim) steps *= assignment.steps(dim);
  return steps;
}

// A bit for each operand whose elements are closer together along `dim` than along dimension 0.
unsigned turned_operands(const Task& task, size_t dim) {
  unsigned turned = 0;
  for (size_t i = 0; i < task.operand_count(); ++i) {
    const int64_t stride = task.stride(i, dim);
    if (is_walked(*task.program, i) && stride > 0 && stride < task.stride(i, 0)) turned |= 1U << i;
  }
  return turned;
}

// Makes the assignment a tiled one if some operand is better met along another dimension.
void consider_tiles(Assignment& assignment) {
  const Task& task = *assignment.task;
  if (task.extent(0) < kLeastTiledExtent) return;
  int64_t closest = INT64_MAX;
  for (size_t d = 1; d < task.rank; ++d) {
    const unsigned turned = task.extent(d) >= kLeastTiledExtent ? turned_operands(task, d) : 0;
    for (size_t i = 0; i < task.operand_count(); ++i) {
      if ((turned >> i & 1U) == 0 || task.stride(i, d) >= closest) continue;
      closest = task.stride(i, d);
      assignment.variant.walk = Walk::kTiled;
      assignment.detail = turned;
      assignment.first_dims = 1U | 1U << d;
      assignment.blocks = all_steps(assignment);
    }
  }
}

void assign_plain(Assignment& assignment) {
  const Task& task = *assignment.task;
  if (task.program->has_total) {
    assignment.variant.walk = Walk::kReduce;
    assignment.blocks = divide_up(task.count, kReductionRun);
    return;
  }
  const DenseShare share = dense_share(*task.program);
  const int64_t block_share = int64_t{share.width} * share.groups * kBlockThreads;
  if (const std::optional<unsigned> shift = common_shift(task, share.width)) {
    assignment.variant = {.walk = Walk::kDense, .wide = true};
    assignment.detail = *shift;
    assignment.blocks = divide_up(task.count + *shift, block_share);
  } else if (lies_in_lines(task, share.width)) {
    assignment.variant.walk = Walk::kLines;
    assignment.blocks = divide_up(task.count, block_share);
  } else {
    assignment.variant.walk = Walk::kStrided;
    assignment.blocks = divide_up(task.count, kStridedUnroll * kBlockThreads);
    consider_tiles(assignment);
  }
}

// Whether neighbouring rows are closer in memory than the elements of one.
bool rows_lie_across(const Task& task) {
  if (task.row_rank == task.rank || task.extent(task.row_rank) < kLeastTiledExtent) return false;
  for (size_t i = 0; i < task.operand_count(); ++i) {
    if (task.operand(i).has_memory() && task.stride(i, 0) > 0 && task.stride(i, task.row_rank) > 0)
      return task.stride(i, task.row_rank) < task.stride(i, 0);
  }
  return false;
}

int team_for(const Task& task, int64_t length) {
  const bool scans = has_opcode(*task.program, Opcode::kScan);
  const bool only_scans = scans && !has_opcode(*task.program, Opcode::kReduce);
  if (length <= lanes_of(kLoneTeam) || (only_scans && rows_lie_across(task))) return kLoneTeam;
  if (length <= lanes_of(kSmallTeam)) return kSmallTeam;
  if (scans) return kWarpThreads;
  if (rows_lie_across(task)) return kAcrossTeam;
  return length <= kLongestRowOfAWarp ? kWarpThreads : kWideTeam;
}

void assign_rows(Assignment& assignment) {
  const Task& task = *assignment.task;
  Variant& variant = assignment.variant;
  const int64_t length = task.extent_of(0, task.row_rank);
  variant.walk = Walk::kRows;
  variant.row_rank = task.row_rank;
  variant.team = static_cast<uint16_t>(team_for(task, length));
  variant.split = length > kReductionRun && !has_opcode(*task.program, Opcode::kScan);
  assignment.blocks = divide_up(task.count / length, kBlockThreads / variant.team) *
                      (variant.split ? divide_up(length, kReductionRun) : 1);
}

// Its rows are the elements that may land on the same place.
void assign_scatter(Assignment& assignment) {
  const Task& task = *assignment.task;
  int64_t length = 1;
  for (size_t d = 0; d < task.rank; ++d) {
    if (lands_apart(task, task.program->code.back().slot, d)) continue;
    assignment.first_dims |= uint64_t{1} << d;
    length *= task.extent(d);
  }
  assignment.variant.walk = Walk::kScatter;
  assignment.variant.row_rank = static_cast<uint8_t>(std::popcount(assignment.first_dims));
  const int64_t warps = divide_up(task.count / length, kWarpThreads);
  unsigned& bits = assignment.detail;
  while (bits < kMostOwnerBits && length >> bits > kLeastOwnedElements &&
         warps * kWarpThreads << bits < kThreadsToFillAGpu)
    ++bits;
  assignment.blocks = divide_up(warps << bits, kBlockWarps);
}

void assign_sort(Assignment& assignment) {
  const Task& task = *assignment.task;
  const int64_t length = task.extent(sort::kAlong);
  const int64_t rows = task.count / length;
  assignment.detail = static_cast<unsigned>(std::bit_width(static_cast<uint64_t>(length - 1)));
  if (length > kSortTile && task.operand(sort::kSkipped).read) {
    assignment.variant.walk = Walk::kSelection;
    assignment.blocks = rows;
    return;
  }
  assignment.variant.split = length > kSortTile;
  const bool keeps_few = assignment.variant.split && task.extent(task.rank) <= kMostKeptOfTile;
  assignment.variant.walk = keeps_few ? Walk::kThinning : Walk::kSort;
  assignment.blocks = divide_up(rows << assignment.detail, kSortTile);
}

void assign_product(Assignment& assignment) {
  using namespace contract;
  const Task& task = *assignment.task;
  const int64_t usual_rows = task.extent(kRow) / (task.operand(kRowEnds).read ? task.extent(kSegment) : 1);
  Variant& variant = assignment.variant;
  variant.taps = task.indexed_rank > 0;
  // One line of an image would fill little of a tile.
  for (size_t d = kFirstBatch; variant.taps && d < task.rank && task.stride(kLeft, d) == 0; ++d) ++variant.row_rank;
  const bool by_columns = !variant.taps && usual_rows <= 2 * int64_t{kFewRows} && task.stride(kRight, kDepth) == 1;
  variant.walk = by_columns ? Walk::kColumns : Walk::kProduct;
  variant.vectors = by_columns && !task.operand(kDepthEnds).read &&
                    lies_in_vectors(task, kLeft, kDepth, kRealsInVector) &&
                    lies_in_vectors(task, kRight, kDepth, kRealsInVector);
  assignment.blocks = all_steps(assignment);
}

void assign_attention(Assignment& assignment) {
  using namespace attention;
  const Task& task = *assignment.task;
  assignment.variant.walk = Walk::kAttention;
  const int64_t sequences = task.operand(kSequences).read ? task.extent(kSequence) : 1;
  assignment.variant.team =
      static_cast<uint16_t>(task.extent(kQueryRow) <= sequences * kWarpQueries ? kBlockThreads : kWarpThreads);
  const auto in_vectors = [&](Slot slot, Dim dim) {
    return !task.operand(slot).read || lies_in_vectors(task, slot, dim, kRealsInVector);
  };
  assignment.variant.vectors = in_vectors(kQuery, kDepth) && in_vectors(kKey, kDepth) &&
                               in_vectors(kQueryPart, kPartDepth) && in_vectors(kKeyPart, kPartDepth);
  assignment.blocks = all_steps(assignment);
}

}  // namespace

size_t Assignment::task_dim(int dim) const {
  const int firsts = std::popcount(first_dims);
  uint64_t dims = dim < firsts ? first_dims : ~first_dims;
  for (int before = dim < firsts ? dim : dim - firsts; before > 0; --before) dims &= dims - 1;
  return std::countr_zero(dims);
}

int64_t Assignment::steps(int dim) const {
  const int64_t extent = task->extent(task_dim(dim));
  const auto in_shares = [&](std::initializer_list<int64_t> shares) {
    return dim < std::ssize(shares) ? divide_up(extent, shares.begin()[dim]) : extent;
  };
  // Each segment of the rows starts a share of its own, and a block finds its segment from its step along the rows.
  const auto in_product_shares = [&](int64_t columns, int64_t rows) {
    const int end_of_columns = contract::kFirstBatch + variant.row_rank;
    if (dim == contract::kColumn)
      return divide_up(extent * task->extent_of(contract::kFirstBatch, end_of_columns), columns);
    if (dim >= contract::kFirstBatch && dim < end_of_columns) return int64_t{1};
    const int64_t steps = in_shares({extent, extent, columns, rows});
    if (!task->operand(contract::kRowEnds).read) return steps;
    return dim == contract::kSegment ? 1 : steps + (dim == contract::kRow ? task->extent(contract::kSegment) : 0);
  };
  switch (variant.walk) {
    case Walk::kLines: return in_shares({dense_share(*task->program).width});
    case Walk::kTiled: return in_shares({kTileSide, kTileSide});
    case Walk::kColumns: return in_product_shares(kBlockWarps, kFewRows);
    case Walk::kProduct: return in_product_shares(kProductTile, kProductTile);
    case Walk::kAttention: {
      const int64_t queries = variant.team == kBlockThreads ? 1 : kBlockWarps * kWarpQueries;
      if (dim == attention::kQueryRow && task->operand(attention::kSequences).read)
        return extent / queries + task->extent(attention::kSequence);
      return in_shares({extent, kValueTile, extent, queries});
    }
    default: return extent;
  }
}

Assignment assignment_of(const Task& task) {
  const Program& program = *task.program;
  Assignment assignment{&task, {.rank = static_cast<uint8_t>(task.rank), .wide = needs_wide_offsets(task)}};
  switch (program.kind) {
    case Kind::kScatter: assign_scatter(assignment); break;
    case Kind::kSort: assign_sort(assignment); break;
    case Kind::kContract: assign_product(assignment); break;
    case Kind::kAttention: assign_attention(assignment); break;
    case Kind::kRows: assign_rows(assignment); break;
    case Kind::kMap:
      if (program.plain) {
        assign_plain(assignment);
      } else if (stores_rows(program)) {
        assign_rows(assignment);
      } else {
        assignment.variant.walk = Walk::kElements;
        assignment.variant.row_rank = assignment.variant.rank;
        assignment.blocks = divide_up(task.count, kStridedUnroll * kBlockThreads);
      }
  }
  return assignment;
}

}  // namespace foothill::cuda
