// The kinds of kernel that one program can have. Shapes, strides, addresses and scalars are arguments of all of them.
#pragma once

#include <compare>
#include <cstdint>
#include <vector>

#include "backend/cuda/kernel/table.h"
#include "ir/program.h"

namespace foothill::cuda {

static_assert(kRunsInGroup * kReductionRun == kReductionGroup);

// How threads meet elements. kernel/ has the text of each. The first five are for plain Maps.
enum class Walk : uint8_t {
  kDense,
  kLines,
  kStrided,
  kTiled,
  kReduce,
  kElements,
  kRows,
  kScatter,
  kSort,
  kThinning,
  kSelection,
  kColumns,
  kProduct,
  kAttention,
};

// A launch copies its whole table, so only long lists get the largest that a kernel may take.
inline constexpr int kShortTableWords = 512;
inline constexpr int kLongTableWords = 4095;

// The teams of kRows. Each of the first two holds four lanes in a thread, and so reduces only short rows.
inline constexpr int kLoneTeam = 1;
inline constexpr int kSmallTeam = 4;
inline constexpr int kAcrossTeam = 16;
inline constexpr int kWideTeam = kReductionLanes;
constexpr int lanes_of(int team) { return team <= kSmallTeam ? 4 * team : int{kReductionLanes}; }

struct Variant {
  Walk walk = Walk::kDense;
  uint8_t rank = 0;
  uint8_t row_rank = 0;  // of a product: how many batch dimensions count on as its columns
  uint16_t team = 0;     // the threads that share a row, or a query
  bool vectors = false;  // along the depth
  bool taps = false;
  bool split = false;  // a row takes several blocks, which meet in scratch memory
  bool wide = false;   // offsets need 64 bits
  bool long_table = false;

  int table_words() const { return long_table ? kLongTableWords : kShortTableWords; }
  int threads() const { return walk == Walk::kReduce ? int{kReductionLanes} : kBlockThreads; }
  auto operator<=>(const Variant&) const = default;
};

constexpr int words_of(DType type) { return size_of(type) > int64_t{sizeof(Word)} ? 2 : 1; }
Record record_of(const Program& program, Variant variant);

// Of a plain Map: whether the walk moves the operand's elements. The others are single values, or unused.
bool is_walked(const Program& program, size_t operand);
// The size of the largest element that the walk moves.
int widest_element(const Program& program);

// A thread's share of a dense task: `groups` times `width` neighbouring elements.
struct DenseShare {
  int width = 1;
  int groups = 1;
};
DenseShare dense_share(const Program& program);

bool has_opcode(const Program& program, Opcode opcode);
bool stores_elements(const Program& program);
bool stores_rows(const Program& program);
// For each instruction, how many sweeps of a row its value waits for. The last entry is their number in all.
std::vector<int> stages_of(const Program& program);
// Enough for the reductions of any one stage.
int64_t totals_bytes(const Program& program);

}  // namespace foothill::cuda
