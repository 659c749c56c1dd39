// Seeded property tests of the five core operators, bit for bit, over the layouts that take different paths.
#include <gtest/gtest.h>

#include "operators/model.h"

namespace foothill::test {
namespace {

class Core : public testing::TestWithParam<std::string> {
 protected:
  const Operator& op = find_operator(GetParam());
  Random random;

  // Arguments in which each tensor, or the one member of each list, is what `make` gives for its type and position.
  template <class Make>
  Arguments laid_out(aclDataType type, Make make) {
    Arguments arguments = make_arguments(op, type, {{1}}, Layout::kDense, random);
    for (size_t p = 0; p < arguments.size(); ++p) {
      for (View& view : views_of(arguments[p])) view = make(view.type, p);
    }
    return arguments;
  }

  View random_view(aclDataType type, const Shape& shape, const Shape& strides, int64_t offset = 0) {
    return strided(type, shape, strides, offset, random.numbers(type, count_of(shape)));
  }
};

TEST_P(Core, HoldsForRandomTypesShapesAndScalars) {
  for (int round = 0; round < 150; ++round) {
    const std::vector<Shape> shapes{random.shape(400), random.shape(30)};
    Arguments arguments = make_arguments(op, random.pick(op.types), shapes, Layout::kBroadcast, random);
    if (!op.is_foreach() && random.one_in(2)) draw_mixed_types(op, arguments, random);
    draw_wild_scalars(op, arguments, random);
    ASSERT_TRUE(computes_or_refuses(op, arguments));
  }
}

TEST_P(Core, HoldsForLengthsAroundTheVectorWidthsAtAnyOffset) {
  for (const aclDataType type : op.types) {
    for (const int64_t length :
         {1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 129, 1023, 1025, 2049}) {
      const auto misaligned = [&](aclDataType of, size_t) {
        return random_view(of, {length}, {1}, random.between(0, 33));
      };
      ASSERT_TRUE(computes(op, laid_out(type, misaligned)));
    }
  }
}

TEST_P(Core, HoldsForTransposes) {
  for (const aclDataType type : op.types) {
    const Shape shape{random.between(1, 2), random.between(17, 70), random.between(17, 70)};
    const size_t transposed = random.one_in(2) ? 0 : op.parameters.size() - 1;
    const auto make = [&](aclDataType of, size_t p) {
      const bool turned = p == transposed || p == 1;
      return random_view(of, shape, turned ? Shape{shape[1] * shape[2], 1, shape[1]} : row_major_strides(shape));
    };
    ASSERT_TRUE(computes(op, laid_out(type, make)));
  }
}

TEST_P(Core, HoldsForShortRows) {
  for (const int64_t width : {2, 3, 5, 8, 13}) {
    const Shape shape{random.between(300, 900), width};
    const auto padded = [&](aclDataType of, size_t) {
      return random_view(of, shape, {width + random.between(0, 2), 1});
    };
    ASSERT_TRUE(computes(op, laid_out(random.pick(op.types), padded)));
  }
}

TEST_P(Core, HoldsForTensorsThatThreadsShare) {
  const ScopedSettings settings{{"FOOTHILL_THREADS", "3"}};
  const Shape shape{random.between(300, 340), random.between(430, 470)};
  const auto misaligned = [&](aclDataType of, size_t) {
    return random_view(of, shape, {shape[1], 1}, random.between(1, 9));
  };
  EXPECT_TRUE(computes(op, laid_out(random.pick(kF3), misaligned)));
  EXPECT_TRUE(computes(op, make_arguments(op, random.pick(kF3), {{7, 113, 167}}, Layout::kBroadcast, random)));
}

TEST_P(Core, ReadsItsInputsBeforeAnOverlappingOutputIsWritten) {
  for (int round = 0; round < 24; ++round) {
    const int64_t side = round == 0 ? 300 : random.between(2, 40);
    const View whole = random_view(random.pick(kF3), {side * side + 40}, {1});
    const auto alias = [&](aclDataType, size_t p) {
      Shape strides = random.one_in(3) ? Shape{1, side} : Shape{side, 1};
      if (p != op.output() && random.one_in(4)) strides[0] = 0;
      return View{whole.buffer, whole.type, {side, side}, strides, random.one_in(3) ? 0 : random.between(1, 40)};
    };
    ASSERT_TRUE(computes(op, laid_out(whole.type, alias)));
  }
}

TEST_P(Core, LaysOutEveryPlainFormatByItsStrides) {
  for (const aclFormat format : {ACL_FORMAT_NCHW, ACL_FORMAT_NHWC, ACL_FORMAT_HWCN, ACL_FORMAT_NC, ACL_FORMAT_NCL,
                                 ACL_FORMAT_NCDHW, ACL_FORMAT_NDHWC}) {
    Arguments arguments = make_arguments(op, ACL_FLOAT, {{2, 3, 4, 5}, {6}}, Layout::kStrided, random);
    views_of(arguments[0])[0].format = format;
    EXPECT_TRUE(computes(op, arguments));
  }
}

INSTANTIATE_TEST_SUITE_P(Operators, Core,
                         testing::Values("Addcdiv", "InplaceAddcdiv", "Divs", "InplaceDivs", "Muls", "InplaceMuls",
                                         "ForeachAddListV2", "ForeachSqrt"),
                         [](const auto& test) { return test.param; });

// By the type of the first tensor. On a GPU each mix is a kernel to compile, and shards can share out only whole tests.
class CoreTypes : public testing::TestWithParam<aclDataType> {};
class AddcdivTypes : public CoreTypes {};
class IntegerTypes : public CoreTypes {};

TEST_P(CoreTypes, EveryScalarAndOutputTypeIsDeducedOrRefused) {
  Random random;
  const View self = vector_of(GetParam(), random.numbers(GetParam(), 37));
  for (const aclDataType out_type : kAll) {
    const View out = dense(out_type, self.shape);
    for (const aclDataType scalar : kAll) {
      const Arguments arguments{self, Scalar{{3.3, -0.7}, scalar}, out};
      ASSERT_TRUE(computes_or_refuses(find_operator("Muls"), arguments));
      ASSERT_TRUE(computes_or_refuses(find_operator("Divs"), arguments));
    }
  }
}

TEST_P(AddcdivTypes, EveryMixOfTensorsIsDeducedOrRefused) {
  Random random;
  const Operator& op = find_operator("Addcdiv");
  const View self = vector_of(GetParam(), random.numbers(GetParam(), 37));
  Views views;
  for (const aclDataType type : op.types) views.push_back(vector_of(type, random.numbers(type, 37)));
  for (const View& tensor1 : views) {
    for (const View& tensor2 : views) {
      const View out = dense(random.pick(op.types), self.shape);
      ASSERT_TRUE(computes_or_refuses(op, {self, tensor1, tensor2, Scalar{-3, ACL_INT64}, out}));
    }
  }
}

constexpr std::array kWrappingTypes{ACL_BOOL, ACL_UINT8, ACL_INT8, ACL_INT16, ACL_INT32, ACL_INT64};

// These compute in the narrowest type that keeps the result's bits, and the model computes in the deduced one.
TEST_P(IntegerTypes, EveryMixWrapsAsItsDeducedTypeDoes) {
  Random random;
  const View x = vector_of(GetParam(), random.numbers(GetParam(), 300));
  for (const aclDataType other : kWrappingTypes) {
    const View y = vector_of(other, random.numbers(other, 300));
    for (const aclDataType out_type : kWrappingTypes) {
      const View out = dense(out_type, x.shape);
      const Scalar scalar{random.number(y.type), y.type};
      ASSERT_TRUE(computes_or_refuses(find_operator("Muls"), {x, scalar, out}));
      ASSERT_TRUE(computes_or_refuses(find_operator("Mul"), {x, y, out}));
      ASSERT_TRUE(computes_or_refuses(find_operator("Sub"), {x, y, scalar, out}));
      ASSERT_TRUE(computes_or_refuses(find_operator("Maximum"), {x, y, out}));
    }
  }
}

std::string named_by_type(const testing::TestParamInfo<aclDataType>& test) { return name_of(test.param); }
INSTANTIATE_TEST_SUITE_P(Types, CoreTypes, testing::ValuesIn(kAll), named_by_type);
INSTANTIATE_TEST_SUITE_P(Types, AddcdivTypes, testing::ValuesIn(find_operator("Addcdiv").types), named_by_type);
INSTANTIATE_TEST_SUITE_P(Types, IntegerTypes, testing::ValuesIn(kWrappingTypes), named_by_type);

TEST(Overlap, OfAnOutputWiderThanItsInputReadsTheInputFirst) {
  Random random;
  const View out = vector_of(ACL_FLOAT, random.numbers(ACL_FLOAT, 5000));
  const View narrow{out.buffer, ACL_FLOAT16, out.shape, out.strides};
  EXPECT_TRUE(computes(find_operator("Muls"), {narrow, Scalar{3}, out}));
}

TEST(Lists, WriteTheFirstElementsOfALargerOutput) {
  Random random;
  for (int round = 0; round < 60; ++round) {
    const aclDataType type = random.pick(kF3);
    const Shape out_shape = random.shape(300);
    const Views x{random.view(type, random.shape(count_of(out_shape)))};
    ASSERT_TRUE(computes(find_operator("ForeachSqrt"), {x, Views{random.view(type, out_shape)}}));
  }
}

TEST(Lists, MayHaveAThousandMembersWithEmptyOnesAmongThem) {
  Random random;
  std::vector<Shape> shapes(1000);
  for (Shape& shape : shapes) shape = {random.one_in(9) ? 0 : random.between(1, 200)};
  const Operator& op = find_operator("ForeachAddListV2");
  EXPECT_TRUE(computes(op, make_arguments(op, ACL_FLOAT, shapes, Layout::kDense, random)));
}

}  // namespace
}  // namespace foothill::test
