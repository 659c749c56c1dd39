// Values in tensors are read when the work runs, since work that is still queued may produce them.
#include <gtest/gtest.h>

#include <future>

#include "aclnnop/aclnn_ops_math.h"
#include "operators/model.h"

namespace foothill::test {
namespace {

// Keeps the shared stream from running anything that is queued during its life.
class Pause {
 public:
  Pause() {
    const auto wait = [](void* gate) {
      std::unique_ptr<std::future<void>>(static_cast<std::future<void>*>(gate))->wait();
    };
    require(aclrtLaunchHostFunc(shared_stream(), wait, new std::future<void>(open_.get_future())),
            "aclrtLaunchHostFunc");
  }
  ~Pause() { open_.set_value(); }
  Pause(const Pause&) = delete;
  Pause& operator=(const Pause&) = delete;

 private:
  std::promise<void> open_;
};

TEST(HeldScalars, OfForeachOperatorsComeFromQueuedWork) {
  for (const Operator& op : operator_table()) {
    const auto held = std::ranges::find_if(op.parameters, [](const Parameter& parameter) {
      return parameter.role == Role::kHeldScalar || parameter.role == Role::kHeldScalars ||
             parameter.role == Role::kHeldMode;
    });
    if (held == op.parameters.end()) continue;
    Random random;
    Arguments arguments = make_arguments(op, ACL_FLOAT, {{90}, {7}}, Layout::kDense, random);
    ASSERT_TRUE(computes(op, arguments));
    const Views expected = std::get<Views>(arguments.back());

    Argument& scalar = arguments[held - op.parameters.begin()];
    const View source = std::get<View>(scalar);
    const View late = filled(source.type, source.shape, 0);
    const Views out{dense(ACL_FLOAT, {90}), dense(ACL_FLOAT, {7})};
    scalar = late;
    arguments.back() = out;
    {
      const Pause pause;
      enqueue(PHASES(InplaceCopy), late, source);
      ASSERT_EQ(call_by_name(op.name, arguments), ACLNN_SUCCESS);
      enqueue(PHASES(InplaceZero), View{late.buffer, ACL_INT8, {static_cast<int64_t>(size_of(late.type))}, {1}});
    }
    for (size_t m = 0; m < out.size(); ++m) EXPECT_TRUE(holds(out[m], expected[m].read())) << op;
  }
}

TEST(HeldScalars, OfForeachOperatorsMayBeInHostMemory) {
  const Views x{vector_of(ACL_FLOAT, {1, 2})};
  const int64_t count = 1;
  float factor = 3;
  aclTensor* on_host = aclCreateTensor(&count, 1, ACL_FLOAT, nullptr, 0, ACL_FORMAT_ND, &count, 1, &factor);
  {
    const Pause pause;
    enqueue(PHASES(ForeachMulScalar), x, on_host, x);
    factor = 0;
  }
  EXPECT_TRUE(holds(x[0], {3, 6}));
  EXPECT_EQ(aclDestroyTensor(on_host), ACLNN_SUCCESS);
}

TEST(HeldScalars, TheInverseScaleComesFromQueuedWork) {
  const Views gradients{vector_of(ACL_FLOAT16, {8, -24})};
  const View found = filled(ACL_FLOAT, {1}, 0);
  const View scale = filled(ACL_FLOAT, {1}, 4);
  {
    const Pause pause;
    enqueue(PHASES(InplaceReciprocal), scale);
    enqueue(PHASES(ForeachNonFiniteCheckAndUnscale), gradients, found, scale);
  }
  EXPECT_TRUE(holds(gradients[0], {2, -6}));
}

TEST(HeldScalars, TheStepComesFromQueuedWork) {
  // m becomes 0.75 and v becomes 1, so the update is 0.75 / (1 - 0.5^t): exactly 1 at t = 2.
  const View var = filled(ACL_FLOAT, {1}, 10);
  const View m = filled(ACL_FLOAT, {1}, 0.5);
  const View v = filled(ACL_FLOAT, {1}, 0);
  const View grad = filled(ACL_FLOAT, {1}, 1);
  const View step = filled(ACL_INT64, {1}, 0);
  {
    const Pause pause;
    enqueue(PHASES(InplaceOne), step);
    enqueue(PHASES(ApplyAdamWV2), var, m, v, nullptr, grad, step, 1.0F, 0.5F, 0.0F, 0.0F, 0.0F, false, false);
  }
  EXPECT_TRUE(holds(var, {9}));
}

}  // namespace
}  // namespace foothill::test
