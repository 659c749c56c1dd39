// The kinds of kernel that one program can have. Shapes, strides, addresses and scalars are arguments of all of them.
#pragma once

#include <compare>
#include <cstdint>

#include "backend/cuda/kernel/table.h"
#include "ir/program.h"

namespace foothill::cuda {

// How threads meet elements. Each has its file in kernel/.
enum class Walk : uint8_t { kDense, kStrided, kTiled, kReduce };

// A launch copies its whole table, so only long lists get the largest that a kernel may take.
inline constexpr int kShortTableWords = 512;
inline constexpr int kLongTableWords = 4095;

struct Variant {
  Walk walk = Walk::kDense;
  uint8_t rank = 0;
  bool wide = false;  // offsets need 64 bits
  bool long_table = false;

  int table_words() const { return long_table ? kLongTableWords : kShortTableWords; }
  int threads() const { return walk == Walk::kReduce ? int{kReductionLanes} : kBlockThreads; }
  auto operator<=>(const Variant&) const = default;
};

// Whether the walk moves the operand's elements. The others are single values, or unused.
bool is_walked(const Program& program, size_t operand);
// The size of the largest element that the walk moves.
int widest_element(const Program& program);

constexpr int words_of(DType type) { return size_of(type) > int64_t{sizeof(Word)} ? 2 : 1; }
Record record_of(const Program& program, Variant variant);

// A thread's share of a dense task: `groups` times `width` neighbouring elements.
struct DenseShare {
  int width = 1;
  int groups = 1;
};
DenseShare dense_share(const Program& program);

}  // namespace foothill::cuda
