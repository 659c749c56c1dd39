// Views of enough rows to fill several tiles, with lengths on both sides of each way of copying a row.
#include <gtest/gtest.h>

#include "aclnnop/aclnn_ops_math.h"
#include "operators/model.h"

namespace foothill::test {
namespace {

constexpr auto kRowLengths = {2, 3, 5, 8, 15, 17, 33, 64, 65, 200, 511, 513, 2047, 2049};

Numbers small_numbers(int64_t count, Random& random) {
  Numbers numbers(count);
  for (Number& number : numbers) number = static_cast<int>(random.uniform(1, 100));
  return numbers;
}

void expect_copy(const View& source, const View& target) {
  const Numbers numbers = source.read();
  target.write(numbers);
  const Bytes expected = target.buffer->read();
  target.write(Numbers(numbers.size()));
  enqueue(PHASES(InplaceCopy), target, source);
  EXPECT_TRUE(target.buffer->read() == expected);
}

TEST(Layouts, BroadcastAndSlicedRowsOfAnyLengthArriveWhole) {
  Random random;
  for (const aclDataType type : {ACL_INT8, ACL_FLOAT16, ACL_FLOAT, ACL_INT64, ACL_COMPLEX128}) {
    for (const int64_t width : kRowLengths) {
      const int64_t rows = 3500 / width + 2;
      const int64_t pitch = width + 3;
      const View memory = vector_of(type, small_numbers(2 * rows * pitch + 1, random));
      const std::vector<int64_t> shape{2, rows, width};
      const std::vector<std::vector<int64_t>> layouts{{0, 0, 1}, {0, 0, 2},     {rows, 1, 0},
                                                      {0, 1, 0}, {pitch, 0, 1}, {rows * pitch, pitch, 1}};
      for (size_t i = 0; i < layouts.size(); ++i) {
        SCOPED_TRACE(testing::Message() << name_of(type) << ", rows of " << width << ", layout " << i);
        const View source{memory.buffer, type, shape, layouts[i], memory.offset + 1};
        expect_copy(source, dense(type, shape));
        expect_copy(source, strided(type, shape, layouts.back(), 1));
      }
    }
  }
}

// A single cheap formula takes such rows where they lie, and computes a ragged end over the elements before it.
TEST(Layouts, SlicedRowsOfAnyLengthAreScaledByARowOrAColumn) {
  Random random;
  for (const aclDataType type : {ACL_INT8, ACL_BF16, ACL_FLOAT, ACL_INT64}) {
    for (const int64_t width : kRowLengths) {
      const std::vector<int64_t> shape{2, 3500 / width + 2, width};
      const std::vector<int64_t> sliced{shape[1] * (width + 3) + 1, width + 3, 1};
      const View x = strided(type, shape, sliced, 1);
      x.write(small_numbers(2 * shape[1] * width, random));
      for (const std::vector<int64_t>& factor_shape : {std::vector<int64_t>{width}, {shape[1], 1}}) {
        const View factor = dense(type, factor_shape);
        factor.write(small_numbers(factor_shape[0], random));
        for (const View& out : {strided(type, shape, sliced, 2), x})
          EXPECT_TRUE(computes_or_refuses(find_operator("Mul"), {x, factor, out}))
              << name_of(type) << ", rows of " << width;
      }
    }
  }
}

}  // namespace
}  // namespace foothill::test
