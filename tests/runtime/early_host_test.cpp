// A host that touches the target of a copy before it has waited for it, and the correct programs nearest to that.
#include <fcntl.h>

#include "runtime/graphs.h"

namespace foothill::test {
namespace {

constexpr const char* kTooEarly = "error [missing-sync] the host reads or writes dst of aclrtMemcpyAsync";

float peek(const float* at) { return *static_cast<const volatile float*>(at); }

void copy_floats(void* to, const void* from, size_t count, aclrtStream stream) {
  require(aclrtMemcpyAsync(to, 4 * count, from, 4 * count, ACL_MEMCPY_DEFAULT, stream), "aclrtMemcpyAsync");
}

TEST(EarlyHost, IsReportedAndGetsStaleData) {
  // So the copy has run when its call returns, although the program has not waited for it.
  const ScopedSettings one_at_a_time{{"ASCEND_LAUNCH_BLOCKING", "1"}};
  const auto fetch_and = [](void (*touch)(float*)) {
    return findings_of([&] {
      const View x = floats({1, 2, 3, 4});
      const Pinned host;
      host.fetch(x, shared_stream());
      touch(host.data() + 2);
      synchronize(shared_stream());
      EXPECT_EQ(host.data()[2], 3);
    });
  };
  EXPECT_THAT(fetch_and([](float* at) { EXPECT_EQ(peek(at), 0); }),
              AllOf(HasSubstr(kTooEarly), HasSubstr("the host touched it"), HasSubstr("aclrtMemcpyAsync was queued")));
  EXPECT_THAT(fetch_and([](float* at) { *static_cast<volatile float*>(at) = 9; }), HasSubstr(kTooEarly));
  EXPECT_EQ(fetch_and([](float* /*at*/) {}), "");
}

TEST(EarlyHost, IsReportedAfterAnUploadFromTheSameBuffer) {
  const std::string report = findings_of([] {
    const View x = floats({1, 2, 3, 4});
    const Pinned host;
    copy_floats(x.address(), host.data(), 4, shared_stream());
    host.fetch(x, shared_stream());
    peek(host.data());
    synchronize(shared_stream());
  });
  EXPECT_THAT(report, HasSubstr(kTooEarly));
}

TEST(EarlyHost, MayUseTheOtherSlotOfAPage) {
  const auto double_buffer = [](bool peeks_at_second) {
    return findings_of([&] {
      const View x = floats({1, 2});
      const Pinned host;
      const Event first;
      copy_floats(host.data(), x.address(), 2, shared_stream());
      ASSERT_OK(aclrtRecordEvent(first, shared_stream()));
      copy_floats(host.data() + 2, x.address(), 2, shared_stream());
      ASSERT_OK(aclrtSynchronizeEvent(first));
      EXPECT_EQ(peek(host.data() + 1), 2);
      ASSERT_OK(aclrtSynchronizeEvent(first));
      if (peeks_at_second) peek(host.data() + 2);
      synchronize(shared_stream());
      EXPECT_EQ(peek(host.data() + 3), 2);
    });
  };
  EXPECT_EQ(double_buffer(false), "");
  EXPECT_THAT(double_buffer(true), HasSubstr(kTooEarly));
}

TEST(EarlyHost, MayGiveTheOtherHalfOfABlockToTheSystem) {
  const std::string report = findings_of([] {
    constexpr size_t kHalf = 50'001;
    const View x = filled(ACL_FLOAT, {kHalf}, 1);
    float* host = nullptr;
    ASSERT_OK(aclrtMallocHost(reinterpret_cast<void**>(&host), 8 * kHalf));
    copy_floats(host, x.address(), kHalf, shared_stream());
    const int zeros = open("/dev/zero", O_RDONLY);
    EXPECT_EQ(read(zeros, host + kHalf, 4 * kHalf), static_cast<ssize_t>(4 * kHalf));
    close(zeros);
    synchronize(shared_stream());
    ASSERT_OK(aclrtFreeHost(host));
  });
  EXPECT_EQ(report, "");
}

TEST(EarlyHost, IsNotTheWorkThatStreamsOrder) {
  const std::string report = findings_of([] {
    const View x = floats({1, 2, 3, 4});
    const Pinned host;
    const Stream stream;
    const Captured upload(stream, [&] { copy_floats(x.address(), host.data(), 4, stream); });
    Gate gate(stream);
    ASSERT_OK(aclrtLaunchHostFunc(stream, [](void* data) { peek(static_cast<float*>(data)); }, host.data()));
    host.fetch(x, stream);
    gate.open();
    ASSERT_OK(aclrtSynchronizeStream(stream));
    for (int round = 0; round < 4; ++round) {
      double_on(stream, x);
      host.fetch(x, stream);
      if (round % 2 == 0) copy_floats(x.address(), host.data(), 4, stream);
      if (round % 2 == 1) require(aclmdlRIExecuteAsync(upload, stream), "aclmdlRIExecuteAsync");
    }
    synchronize(stream);
    EXPECT_THAT(x.values(), ElementsAre(16, 32, 48, 64));
  });
  EXPECT_EQ(report, "");
}

}  // namespace
}  // namespace foothill::test
