#include "runtime/common.h"

namespace foothill::test {
namespace {

aclTensor* create(const Shape& shape, const int64_t* strides = nullptr, int64_t offset = 0, void* address = nullptr) {
  return aclCreateTensor(shape.data(), shape.size(), ACL_FLOAT, strides, offset, ACL_FORMAT_ND, nullptr, 0, address);
}

Shape dims_of(aclnnStatus (*getter)(const aclTensor*, int64_t**, uint64_t*), const aclTensor* tensor) {
  int64_t* dims = nullptr;
  uint64_t count = 0;
  require(getter(tensor, &dims, &count), "the getter");
  const std::unique_ptr<int64_t[]> owned(dims);
  return {dims, dims + count};
}

struct Planned {
  uint64_t size = 0;
  aclOpExecutor* executor = nullptr;

  aclnnStatus launch(PhaseTwo phase_two) const {
    return phase_two(workspace_for(shared_stream(), size), size, executor, shared_stream());
  }
};

Planned planned_doubling(const View& x) {
  Descriptors describe;
  Planned plan;
  require(aclnnInplaceMulsGetWorkspaceSize(describe(x), describe(Scalar{2}), &plan.size, &plan.executor), "phase one");
  return plan;
}

TEST(Descriptors, GettersGiveWhatWasPutIn) {
  aclTensor* tensor = create({4, 3, 2});
  EXPECT_THAT(dims_of(aclGetViewStrides, tensor), ElementsAre(6, 2, 1));
  const int64_t shape[] = {4, 3};
  const int64_t strides[] = {20, 2};
  int64_t storage = 100;
  ASSERT_OK(aclInitTensor(tensor, shape, 2, ACL_INT4, strides, 22, ACL_FORMAT_FRACTAL_NZ, &storage, 1, &storage));
  EXPECT_THAT(dims_of(aclGetViewShape, tensor), ElementsAre(4, 3));
  EXPECT_THAT(dims_of(aclGetViewStrides, tensor), ElementsAre(20, 2));
  EXPECT_THAT(dims_of(aclGetStorageShape, tensor), ElementsAre(100));
  int64_t offset = 0;
  aclDataType type{};
  aclFormat format{};
  void* address = nullptr;
  ASSERT_OK(aclGetViewOffset(tensor, &offset) | aclGetDataType(tensor, &type) | aclGetFormat(tensor, &format) |
            aclGetRawTensorAddr(tensor, &address));
  EXPECT_EQ(std::tuple(offset, type, format, address), std::tuple(22, ACL_INT4, ACL_FORMAT_FRACTAL_NZ, &storage));
  EXPECT_TRUE(refused(aclGetViewOffset(tensor, nullptr), 161001, "offset is null"));
  ASSERT_OK(aclDestroyTensor(tensor));
}

TEST(Descriptors, BadTensorsAreNotCreated) {
  const auto why = [](const aclTensor* tensor) { return tensor == nullptr ? recent_error() : "created"; };
  const int64_t backwards = -1;
  EXPECT_THAT(why(create({2, -3})), AllOf(HasSubstr("aclCreateTensor"), HasSubstr("viewDims is [2, -3]")));
  EXPECT_THAT(why(create({2}, &backwards)), HasSubstr("stride is [-1]"));
  EXPECT_THAT(why(create({2}, nullptr, -5)), HasSubstr("offset is -5"));
  EXPECT_THAT(why(create({int64_t{1} << 40, int64_t{1} << 40})), HasSubstr("overflows"));
  EXPECT_THAT(why(create(Shape(1025, 1))), HasSubstr("limit is 1024"));
  EXPECT_THAT(why(aclCreateTensor(nullptr, 2, ACL_FLOAT, nullptr, 0, ACL_FORMAT_ND, nullptr, 0, nullptr)),
              HasSubstr("viewDims is null"));
}

TEST(Descriptors, ArraysKnowTheirSize) {
  const int64_t whole[] = {1, 2, 3};
  const float real[] = {1, 2};
  aclIntArray* ints = aclCreateIntArray(whole, 3);
  aclFloatArray* reals = aclCreateFloatArray(real, 2);
  aclBoolArray* bools = aclCreateBoolArray(nullptr, 0);
  uint64_t sizes[] = {9, 9, 9};
  ASSERT_OK(aclGetIntArraySize(ints, &sizes[0]) | aclGetFloatArraySize(reals, &sizes[1]) |
            aclGetBoolArraySize(bools, &sizes[2]));
  EXPECT_THAT(sizes, ElementsAre(3, 2, 0));
  ASSERT_OK(aclDestroyIntArray(ints) | aclDestroyFloatArray(reals) | aclDestroyBoolArray(bools) |
            aclDestroyIntArray(nullptr));
}

TEST(Descriptors, AListPastTheLimitIsRefusedUnread) {
  const aclTensor* one = nullptr;
  EXPECT_EQ(aclCreateTensorList(&one, (1 << 20) + 1), nullptr);
  EXPECT_THAT(recent_error(), HasSubstr("limit is 1048576"));
}

TEST(Descriptors, AListTakesItsMembersWithIt) {
  aclTensor* member = create({1});
  const aclTensor* members[] = {member, member};
  ASSERT_OK(aclDestroyTensorList(aclCreateTensorList(members, 2)));
  aclTensor* successor = create({1});
  EXPECT_TRUE(refused(aclDestroyTensor(member), 161002, "not a live tensor"));
  ASSERT_OK(aclDestroyTensor(successor));
}

TEST(Descriptors, AHandleOfAnotherKindIsRefused) {
  Descriptors describe;
  int not_a_handle = 0;
  EXPECT_TRUE(
      refused(aclDestroyTensor(reinterpret_cast<aclTensor*>(describe(Scalar{1}))), 161002, "not a live tensor"));
  EXPECT_TRUE(refused(aclDestroyScalar(reinterpret_cast<aclScalar*>(&not_a_handle)), 161002, "not a live scalar"));
}

TEST(Executors, RunOnce) {
  const View x = floats({1, 2});
  const Planned plan = planned_doubling(x);
  ASSERT_OK(plan.launch(aclnnInplaceMuls));
  EXPECT_TRUE(refused(plan.launch(aclnnInplaceMuls), 161002, "spent"));
  EXPECT_TRUE(refused(Planned().launch(aclnnInplaceMuls), 161001, "executor is null"));
  EXPECT_THAT(x.values(), ElementsAre(2, 4));
}

TEST(Executors, AreSpentByAFailure) {
  View x = floats({1, 2});
  x.shape = {1000};
  const Planned plan = planned_doubling(x);
  EXPECT_TRUE(refused(plan.launch(aclnnInplaceMuls), 161002, "selfRef spans 4000 bytes"));
  EXPECT_TRUE(refused(aclDestroyAclOpExecutor(plan.executor), 161002, "spent"));
}

TEST(Executors, RefuseAnotherOperatorsPhaseTwo) {
  const View x = floats({1, 2});
  const Planned plan = planned_doubling(x);
  EXPECT_TRUE(refused(plan.launch(aclnnMuls), 161002, "from aclnnInplaceMulsGetWorkspaceSize"));
  EXPECT_TRUE(refused(plan.launch(aclnnInplaceMuls), 161002, "spent"));
  EXPECT_THAT(x.values(), ElementsAre(1, 2));
}

TEST(Executors, OfAForeachOperatorTakeScratchMemoryFromTheWorkspace) {
  const Views x{floats({3, 4}), floats({5, 12})};
  Descriptors describe;
  Planned plan;
  ASSERT_OK(
      aclnnForeachNormGetWorkspaceSize(describe(x), describe(Scalar{2}), describe(x), &plan.size, &plan.executor));
  EXPECT_GT(plan.size, 0U);
  EXPECT_TRUE(refused(aclnnForeachNorm(nullptr, 0, plan.executor, shared_stream()), 161002, "workspace"));
}

TEST(Executors, RefuseHostAndMisalignedMemory) {
  const View x = floats({1, 2, 3, 4});
  const Pinned pinned;
  float on_stack = 0;
  for (const auto& [address, words] : {std::pair<void*, const char*>{&on_stack, "host memory"},
                                       {pinned.data(), "pinned"},
                                       {nullptr, "0x0"},
                                       {static_cast<char*>(x.address()) + 2, "multiple of 4"}}) {
    aclTensor* tensor = create({1}, nullptr, 0, address);
    EXPECT_TRUE(refused(call(PHASES(InplaceMuls), tensor, Scalar{2}), 161002, words));
    ASSERT_OK(aclDestroyTensor(tensor));
  }
}

TEST(Executors, RepeatWithNewAddresses) {
  const Views x{floats({4, 9}), floats({16})};
  const Views out{floats({0, 0}), floats({0})};
  const View other_in = floats({25});
  const View other_out = floats({0, 0});
  Descriptors describe;
  aclTensorList* inputs = describe(x);
  aclTensorList* outputs = describe(out);
  aclTensor* spare = describe(other_in);
  Planned plan;
  ASSERT_OK(aclnnForeachSqrtGetWorkspaceSize(inputs, outputs, &plan.size, &plan.executor));
  ASSERT_OK(aclSetAclOpExecutorRepeatable(plan.executor) | plan.launch(aclnnForeachSqrt));
  EXPECT_THAT(out[1].values(), ElementsAre(4));

  ASSERT_OK(aclSetInputTensorAddr(plan.executor, 1, spare, other_in.address()));
  ASSERT_OK(aclSetDynamicTensorAddr(plan.executor, 1, 0, outputs, other_out.address()) | plan.launch(aclnnForeachSqrt));
  EXPECT_THAT(out[1].values(), ElementsAre(5));
  EXPECT_THAT(other_out.values(), ElementsAre(2, 3));

  EXPECT_TRUE(refused(aclSetOutputTensorAddr(plan.executor, 2, spare, nullptr), 161002, "below 2"));
  EXPECT_TRUE(refused(aclSetTensorAddr(plan.executor, 4, spare, nullptr), 161002, "below 4"));
  EXPECT_TRUE(refused(aclSetDynamicInputTensorAddr(plan.executor, 1, 0, inputs, nullptr), 161002, "irIndex"));
  EXPECT_TRUE(refused(aclSetDynamicOutputTensorAddr(plan.executor, 0, 2, outputs, nullptr), 161002, "relativeIndex"));
  EXPECT_TRUE(refused(aclSetAclOpExecutorRepeatable(nullptr), 561103, "executor"));
  ASSERT_OK(aclDestroyAclOpExecutor(plan.executor));
}

}  // namespace
}  // namespace foothill::test
