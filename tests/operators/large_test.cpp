// Sizes that are too slow to repeat on every SIMD target.
#include <gtest/gtest.h>

#include <cstring>

#include "aclnnop/aclnn_ops_math.h"
#include "operators/model.h"

namespace foothill::test {
namespace {

std::vector<float> random_floats(size_t count) {
  Random random;
  std::vector<float> floats(count);
  for (float& each : floats) each = static_cast<float>(random.uniform(0, 1));
  return floats;
}

TEST(Large, NormOfAHundredMillionElementsIsWithinAMillionth) {
  const std::vector<float> floats = random_floats(100'000'000);
  Real sum = 0;
  Real squares = 0;
  for (const Real each : floats) {
    sum += each;
    squares += each * each;
  }
  const Views x{vector_of_bytes(ACL_FLOAT, std::as_bytes(std::span(floats)))};
  const Views out{dense(ACL_FLOAT, {})};
  for (const auto& [p, expected] : {std::pair{1, sum}, {2, std::sqrt(squares)}}) {
    enqueue(PHASES(ForeachNorm), x, Scalar{p}, out);
    EXPECT_NEAR(static_cast<double>(out[0].values()[0] / expected), 1, 1e-6) << p;
  }
}

TEST(Large, AnOutputBeyondTheCachesIsRightAtAnyOffset) {
  constexpr int64_t kCount = 30'000'011;
  const std::vector<float> floats = random_floats(kCount);
  const View x = vector_of_bytes(ACL_FLOAT, std::as_bytes(std::span(floats)));
  for (const int64_t offset : {0, 3}) {
    const View out = strided(ACL_FLOAT, {kCount}, {1}, offset);
    Bytes expected = out.buffer->read();
    for (int64_t i = 0; i < kCount; ++i) {
      const float product = floats[i] * 1.7F;
      std::memcpy(&expected[(offset + i) * sizeof product], &product, sizeof product);
    }
    enqueue(PHASES(Muls), x, Scalar{1.7}, out);
    EXPECT_TRUE(out.buffer->read() == expected) << "offset " << offset;
  }
}

TEST(Large, AnOutputOfBytesBeyondTheCachesIsRightAtAnyOffset) {
  constexpr int64_t kCount = 30'000'011;
  Random random;
  Bytes bytes(kCount);
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(random.bits());
  const View x = vector_of_bytes(ACL_INT8, bytes);
  for (const int64_t offset : {0, 3}) {
    const View out = strided(ACL_INT8, {kCount}, {1}, offset);
    Bytes expected = out.buffer->read();
    for (int64_t i = 0; i < kCount; ++i)
      expected[offset + i] = static_cast<std::byte>(static_cast<int>(bytes[i]) * 1001);
    enqueue(PHASES(Muls), x, Scalar{1001, ACL_INT64}, out);
    EXPECT_TRUE(out.buffer->read() == expected) << "offset " << offset;
  }
}

TEST(Large, RaggedRowsBeyondTheCachesAreRightWithBroadcasting) {
  constexpr int64_t kSide = 3417;
  const std::vector<float> floats = random_floats(kSide * kSide);
  const View source = vector_of_bytes(ACL_FLOAT, std::as_bytes(std::span(floats)));
  const View x{source.buffer, ACL_FLOAT, {kSide, kSide}, {kSide, 1}, source.offset};
  const View column{source.buffer, ACL_FLOAT, {kSide, 1}, {1, 1}, source.offset};
  const View out = strided(ACL_FLOAT, x.shape, {kSide + 1, 1}, 0);
  Bytes expected = out.buffer->read();
  for (int64_t i = 0; i < kSide * kSide; ++i) {
    const float product = floats[i] * floats[i / kSide];
    std::memcpy(&expected[(i + i / kSide) * sizeof product], &product, sizeof product);
  }
  enqueue(PHASES(Mul), x, column, out);
  EXPECT_TRUE(out.buffer->read() == expected);
}

// A large call may stream its stores or look its results up in a table, and a small one does neither.
TEST(Large, ACallGivesTheBitsOfItsPieces) {
  constexpr int64_t kCount = 12'000'017;
  constexpr int64_t kPiece = 60'000;
  using Queue = void (*)(const View& x, const View& out);
  const std::array<Queue, 5> calls{
      [](const View& x, const View& out) { enqueue(PHASES(Elu), x, Scalar{1}, Scalar{1}, Scalar{1}, out); },
      [](const View& x, const View& out) { enqueue(PHASES(Elu), x, Scalar{2}, Scalar{1}, Scalar{1}, out); },
      [](const View& x, const View& out) { enqueue(PHASES(Sin), x, out); },
      [](const View& x, const View& out) { enqueue(PHASES(Addcdiv), x, x, x, Scalar{3}, out); },
      [](const View& x, const View& out) { enqueue(PHASES(Threshold), x, Scalar{0.5}, Scalar{7}, out); }};
  const View floats = vector_of_bytes(ACL_FLOAT, std::as_bytes(std::span<const float>(random_floats(kCount))));
  for (const aclDataType type : {ACL_FLOAT16, ACL_BF16, ACL_FLOAT}) {
    const View x = strided(type, {kCount}, {1}, 0);
    const View whole = strided(type, {kCount}, {1}, 3);
    const View pieces = strided(type, {kCount}, {1}, 3);
    enqueue(PHASES(Subs), floats, Scalar{0.25}, Scalar{1}, x);
    for (size_t i = 0; i < calls.size(); ++i) {
      synchronize();
      calls[i](x, whole);
      for (int64_t at = 0; at < kCount; at += kPiece) {
        const auto piece = [&](const View& all) {
          return View{all.buffer, type, {std::min(kPiece, kCount - at)}, {1}, all.offset + at};
        };
        synchronize();
        calls[i](piece(x), piece(pieces));
      }
      EXPECT_TRUE(whole.buffer->read() == pieces.buffer->read()) << name_of(type) << ", call " << i;
    }
  }
}

TEST(Large, IndicesHave64Bits) {
  // Only the pages that the view touches take memory.
  constexpr int64_t kFar = (int64_t{1} << 32) + 5;
  start_runtime();
  void* memory = nullptr;
  require(aclrtMalloc(&memory, kFar + 1, ACL_MEM_MALLOC_NORMAL_ONLY), "aclrtMalloc");
  const std::unique_ptr<void, aclError (*)(void*)> owner(memory, aclrtFree);
  const int64_t two = 2;
  const std::unique_ptr<aclTensor, aclnnStatus (*)(const aclTensor*)> ends(
      aclCreateTensor(&two, 1, ACL_INT8, &kFar, 0, ACL_FORMAT_ND, nullptr, 0, memory), aclDestroyTensor);
  enqueue(PHASES(Muls), vector_of(ACL_INT8, {2, 3}), Scalar{7, ACL_INT8}, ends.get());
  synchronize();
  int8_t last = 0;
  require(aclrtMemcpy(&last, 1, static_cast<char*>(memory) + kFar, 1, ACL_MEMCPY_DEVICE_TO_HOST), "aclrtMemcpy");
  EXPECT_EQ(last, 21);
}

}  // namespace
}  // namespace foothill::test
