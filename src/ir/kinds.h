// The six kinds of task. Each gives its own meaning to a task's dimensions, operands and arguments. An operand has a
// stride of 0 along the dimensions that it lacks, and one that is neither read nor written is absent.
#pragma once

#include <cstdint>
#include <string_view>

namespace foothill {

enum class Kind : uint8_t {
  kMap,        // code that runs for each element, in any order
  kRows,       // code with reductions or scans along each row
  kScatter,    // a Map with one store at a computed offset, which takes effect in the order of the elements
  kContract,   // a batch of matrix products
  kSort,       // the positions that put each row in order
  kAttention,  // softmax(scale * query * key + bias) * value, without ever holding all the scores
};

constexpr std::string_view name_of(Kind kind) {
  constexpr std::string_view kNames[] = {"Map", "Rows", "Scatter", "Contract", "Sort", "Attention"};
  return kNames[static_cast<uint8_t>(kind)];
}

// result[row, column] is the sum over the depth of left[row, depth] * right[depth, column], accumulated in FLOAT.
// An INT8 or INT4 `right` stands for (right + zero_point[group, column]) * scale[group, column], where the group is
// depth / group_size. The sum may be a running one, so a very deep product is lowered to several tasks.
//
// kBias is added to the sum before that is rounded. It goes with no segments and no INT32 result.
//
// A task may have kTapDims indexed dimensions, its taps. The sum then runs along those too, so that `right` can be the
// overlapping windows of an image. If `right` is mirrored, its last tap meets the first of `left`, and so on. Taps go
// with floats alone, and with no segments.
//
// An INT32 result has factors of INT8 or INT4 and no scales. It is exact, but for wrapping around.
//
// kRowEnds or kDepthEnds cuts that dimension into segments, one for each step along kSegment. It holds an INT64 for
// each: where the segment ends, and the next begins. The first begins at 0.
// - A segment of the rows meets its own `right`, and the rows after the last become zeros. With kFirstRow, one INT64,
//   the first segment begins there instead, and the rows outside the segments stay as they are.
// - A segment of the depth gives its own result. There are no scales.
// The first of these numbers that is negative, past the dimension's size or below the one before is a fault, whose
// index is the number, or in the last case the step down. Every segment is then empty. An empty segment reads nothing.
namespace contract {
enum Dim : uint8_t { kDepth, kGroup, kColumn, kRow, kFirstBatch, kSegment = kFirstBatch };
enum Slot : uint8_t { kLeft, kRight, kResult, kScale, kZeroPoint, kBias, kRowEnds, kDepthEnds, kFirstRow, kSlots };
enum Argument : uint8_t { kGroupSize };
inline constexpr int kTapDims = 3;
// A group size is a multiple of this, unless one group covers the whole depth.
inline constexpr int64_t kGroupUnit = 32;
}  // namespace contract

// The sort is stable, NaN is the largest key, and -0 equals +0. Only the first positions of each row's order are kept.
// They are INT64, and run along the task's one indexed dimension, which says how many they are. With kSkipped, an INT64
// for each row that is less than its length, just one is kept: the one that has so many before it.
namespace sort {
enum Dim : uint8_t { kAlong, kFirstRow };
enum Slot : uint8_t { kKeys, kPositions, kSkipped, kSlots };
enum Argument : uint8_t { kDescending };
}  // namespace sort

// The heads of a group share their keys and values. Query i sees key j if i + low <= j <= i + high, the mask's byte is
// 0 and the bias is not -infinity. A key that it does not see has no effect, and a query that sees none gives zeros.
// Both or neither of the statistics are there: a query's largest score, and its total of exp(score - largest). If
// that total is NaN, so is the largest.
//
// A score may have a second product, of two parts that have a depth of their own. INT8 or INT4 keys or values stand for
// (integer + zero point) * scale. The dimensions from kDims on are the indexed ones, which a task has only if it has
// parts or sequences.
//
// Without kSequences each batch entry is one sequence, with the band of the arguments. With it, an entry has several,
// each given by its bounds: its queries, its keys, and its band, within which i and j count from its own first ones.
// Its queries also see its first kPrefix keys that lie above the band. The bounds lie within the task, and an entry's
// sequences have their queries in order and apart. The results of other queries are left alone. An operand may move
// along kQueryRow and kKeyRow, or along kOwnQuery and kOwnKey, which are i and j.
//
// With kPageTable, key row r is also row r % size of the page that column r / size of its sequence's table names, and
// an operand may move along those instead. A number outside the pages is a fault, and hides its keys, if that column
// has any key of the sequence.
namespace attention {
// clang-format off
enum Dim : uint8_t {
  kDepth, kValueDepth, kKeyRow, kQueryRow, kMember, kGroup, kBatch, kDims,
  kPartDepth = kDims, kBound, kSequence, kOwnQuery, kOwnKey, kTableColumn, kPage, kPageRow, kAllDims
};
enum Slot : uint8_t {
  kQuery, kKey, kValue, kResult, kBias, kMask, kLargest, kTotal, kQueryPart, kKeyPart,
  kKeyScale, kKeyZeroPoint, kValueScale, kValueZeroPoint, kSequences, kPageTable, kSlots
};
// clang-format on
enum Argument : uint8_t { kScale, kLow, kHigh };
enum Bound : uint8_t { kFirstQuery, kQueryCount, kFirstKey, kKeyCount, kOwnLow, kOwnHigh, kPrefix, kBounds };
}  // namespace attention

}  // namespace foothill
