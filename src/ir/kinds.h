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
namespace contract {
enum Dim : uint8_t { kDepth, kGroup, kColumn, kRow, kFirstBatch };
enum Slot : uint8_t { kLeft, kRight, kResult, kScale, kZeroPoint, kSlots };
enum Argument : uint8_t { kGroupSize };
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
namespace attention {
enum Dim : uint8_t { kDepth, kValueDepth, kKeyRow, kQueryRow, kMember, kGroup, kBatch, kDims };
enum Slot : uint8_t { kQuery, kKey, kValue, kResult, kBias, kMask, kLargest, kTotal, kSlots };
enum Argument : uint8_t { kScale, kLow, kHigh };
}  // namespace attention

}  // namespace foothill
