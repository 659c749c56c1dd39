#include "core/footprint_index.h"

#include <set>

#include "runtime/common.h"
#include "support/random.h"

namespace foothill::test {
namespace {

TEST(FootprintIndex, VisitsAllThatShareAByte) {
  Random random;
  const auto draw = [&] {
    Footprint bytes{.start = static_cast<uintptr_t>(random.between(0, 3000)), .width = random.between(1, 9)};
    for (int64_t axes = random.between(0, 2); axes > 0; --axes)
      bytes.repeat(random.between(1, 6), random.pick(std::array{40, 64, 80, 100, 320}));
    return bytes;
  };
  FootprintIndex<size_t> index;
  std::vector<Footprint> all;
  for (int round = 0; round < 1000; ++round) {
    const Footprint bytes = draw();
    std::set<size_t> visited;
    index.sift(bytes, [&](size_t i) { return !visited.insert(i).second; });
    for (size_t i = 0; i < all.size(); ++i) ASSERT_TRUE(visited.contains(i) || !share_bytes(all[i], bytes));
    index.add(bytes, all.size());
    all.push_back(bytes);
  }
  EXPECT_EQ(index.size(), all.size());
}

TEST(FootprintIndex, TellsTheColumnsOfAMatrixApart) {
  constexpr int64_t kColumns = 2000;
  FootprintIndex<int> index;
  int visits = 0;
  for (uintptr_t column = 0; column < kColumns; ++column) {
    Footprint bytes{.start = 4 * column, .width = 4};
    bytes.repeat(4, 4 * kColumns);
    index.sift(bytes, [&](int /*value*/) { return ++visits < 0; });
    index.add(bytes, 0);
  }
  EXPECT_EQ(visits, 0);
}

}  // namespace
}  // namespace foothill::test
