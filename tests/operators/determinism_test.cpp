// What must not change a result: the caller's floating-point mode, the SIMD target, threads and neighbours.
#include <gtest/gtest.h>

#include <cfenv>

#if defined(__x86_64__)
#include <cpuid.h>
#include <immintrin.h>
#endif

#include "aclnnop/aclnn_ops_math.h"
#include "operators/model.h"

namespace foothill::test {
namespace {

#if defined(__x86_64__)
constexpr uint64_t kFlushToZero = 0x8040;  // for results and for operands
// Without the exception flags, which any arithmetic may raise.
uint64_t float_control() { return _mm_getcsr() & ~0x3FU; }
void set_float_control(uint64_t bits) { _mm_setcsr(static_cast<unsigned>(bits)); }
#elif defined(__aarch64__)
constexpr uint64_t kFlushToZero = 1U << 24;
uint64_t float_control() {
  uint64_t bits = 0;
  asm volatile("mrs %0, fpcr" : "=r"(bits));
  return bits;
}
void set_float_control(uint64_t bits) { asm volatile("msr fpcr, %0" : : "r"(bits)); }
#endif

class FloatMode {
 public:
  explicit FloatMode(int rounding) {
    std::fegetenv(&earlier_);
    std::fesetround(rounding);
    set_float_control(float_control() | kFlushToZero);
  }
  ~FloatMode() { std::fesetenv(&earlier_); }
  FloatMode(const FloatMode&) = delete;
  FloatMode& operator=(const FloatMode&) = delete;

 private:
  std::fenv_t earlier_{};
};

void expect_no_effect_of_mode(int rounding, int64_t count, double factor) {
  Random random;
  const View x = vector_of(ACL_FLOAT, random.numbers(ACL_FLOAT, count));
  const View out = dense(ACL_FLOAT, x.shape);
  Numbers expected = x.read();
  for (Number& number : expected) number = static_cast<float>(number.real()) * static_cast<float>(factor);
  Descriptors describe;
  const aclScalar* scalar = describe(Scalar{factor});
  {
    const FloatMode mode(rounding);
    const uint64_t control = float_control();
    enqueue(PHASES(Muls), x, scalar, out);
    synchronize();
    EXPECT_EQ(float_control(), control);
    EXPECT_EQ(std::fegetround(), rounding);
  }
  EXPECT_TRUE(holds(out, expected));
}

TEST(FloatModeOfTheCaller, IsIgnoredAndLeftAsItWas) {
  for (const int rounding : {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO}) {
    // One scalar rounds on its way to FLOAT, and the other becomes subnormal.
    for (const double factor : {0.1, 1e-40}) expect_no_effect_of_mode(rounding, 300, factor);
  }
}

TEST(FloatModeOfTheCaller, IsNotInheritedByTheRuntimesThreads) {
  const ScopedSettings settings{{"FOOTHILL_THREADS", "3"}};
  {
    const FloatMode mode(FE_UPWARD);
    start_runtime();
    const std::vector<float> ones(1 << 20, 1);
    const View large = vector_of_bytes(ACL_FLOAT, std::as_bytes(std::span(ones)));
    enqueue(PHASES(InplaceNeg), large);  // in case threads start on first use
  }
  expect_no_effect_of_mode(FE_UPWARD, 200'000, 0.1);
}

#if defined(__x86_64__)
[[gnu::target("xsave")]] bool upper_halves_in_use() { return (_xgetbv(1) & 0b0100'0100) != 0; }

// Returns false if the processor cannot show it.
[[gnu::target("avx")]] bool clear_upper_halves() {
  std::array<unsigned, 4> features{};
  __cpuid_count(0xD, 1, features[0], features[1], features[2], features[3]);
  _mm256_zeroupper();
  return (features[0] & 0b100) != 0 && !upper_halves_in_use();
}

// While they are in use, the caller's SSE code runs several times slower.
TEST(UpperHalvesOfTheVectorRegisters, AreLeftClear) {
  const View x = vector_of(ACL_FLOAT, Random().numbers(ACL_FLOAT, 1024));
  const View out = dense(ACL_FLOAT, x.shape);
  for (const char* name : {"Neg", "Exp", "Sin", "Hardswish"}) {
    if (!__builtin_cpu_supports("avx") || !clear_upper_halves()) GTEST_SKIP() << "this processor does not tell";
    require(call_by_name(name, {x, out}), name);
    synchronize();
    EXPECT_FALSE(upper_halves_in_use()) << name;
  }
}
#endif

// The bytes that some operators leave, for finite inputs of their own. NaN payloads may differ, so none arises.
std::vector<Bytes> results_of(std::initializer_list<const char*> names) {
  Random random;
  std::vector<float> inputs(300'007);
  for (float& input : inputs) input = static_cast<float>(random.uniform(0.01, 9));
  const View source = vector_of_bytes(ACL_FLOAT, std::as_bytes(std::span(inputs)));
  std::vector<Bytes> results;
  for (const aclDataType type : kF3) {
    const View x = dense(type, source.shape);
    const View out = dense(type, source.shape);
    enqueue(PHASES(InplaceCopy), x, source);
    for (const char* name : names) {
      const Operator& op = find_operator(name);
      Arguments arguments = make_arguments(op, type, {{1}}, Layout::kDense, random);
      for (Argument& argument : arguments) std::ranges::fill(views_of(argument), x);
      views_of(arguments.back())[0] = out;
      require(call_by_name(name, arguments), name);
      results.push_back(out.buffer->read());
    }
  }
  return results;
}

TEST(SameBits, ComeFromEverySimdTargetAndThreadCount) {
  const auto exact = {"Addcdiv", "Divs", "Muls", "ForeachAddListV2", "ForeachSqrt", "Rsqrt", "Lerps", "Hardswish"};
  const std::vector<Bytes> expected = results_of(exact);
  for (const auto& [simd, threads] : {std::pair{"scalar", "1"}, {"neon", "2"}, {"avx2", "3"}, {"avx512", "7"}}) {
    const ScopedSettings settings{{"FOOTHILL_SIMD", simd}, {"FOOTHILL_THREADS", threads}};
    EXPECT_TRUE(results_of(exact) == expected) << simd << " on " << threads << " threads";
  }
}

TEST(SameBits, OfComplexQuotientsComeFromEverySimdTarget) {
  constexpr int64_t kCount = 3000;
  for (const aclDataType type : {ACL_COMPLEX64, ACL_COMPLEX128}) {
    Random random;
    std::array operands{random.numbers(type, kCount), random.numbers(type, kCount)};
    // Mostly ordinary values, so that whole vectors need no scaling.
    for (Numbers& numbers : operands) {
      for (Number& number : numbers) {
        if (!random.one_in(10)) number = Number(random.uniform(-9, 9), random.uniform(-9, 9));
      }
    }
    const auto quotients = [&](const char* simd) {
      const ScopedSettings settings{{"FOOTHILL_SIMD", simd}};
      const View x = vector_of(type, operands[0]);
      enqueue(PHASES(InplaceDiv), x, vector_of(type, operands[1]));
      return x.read();
    };
    const Numbers expected = quotients("scalar");
    for (const char* simd : {"neon", "avx2", "avx512"})
      EXPECT_TRUE(std::ranges::equal(quotients(simd), expected, identical)) << name_of(type) << " with " << simd;
  }
}

TEST(SameBits, OfTranscendentalFunctionsComeFromEveryThreadCount) {
  const auto inexact = {"Exp", "Sin", "Gelu"};
  const std::vector<Bytes> expected = results_of(inexact);
  const ScopedSettings settings{{"FOOTHILL_THREADS", "5"}};
  EXPECT_TRUE(results_of(inexact) == expected);
}

TEST(SameBits, ComeWhateverThePositionAndTheNeighbours) {
  constexpr int64_t kCount = 500;
  constexpr int64_t kGap = 5;
  Random random;
  for (const Operator& op : operator_table()) {
    if (op.formula.index() != 0 || op.parameters.size() != 2 || op.in_place()) continue;
    for (const aclDataType type : {ACL_FLOAT, ACL_DOUBLE}) {
      if (!contains(op.types, type)) continue;
      Numbers numbers(kCount);
      for (Number& number : numbers) number = random.uniform(-1, 1) * (random.one_in(2) ? 1 : 100);
      const View calm = vector_of(type, numbers);
      const View wild = vector_of(type, random.numbers(type, kCount * kGap));
      const View among_wild{wild.buffer, type, {kCount}, {kGap}, 1};
      among_wild.write(numbers);
      for (const View& x : {calm, wild}) {
        const Argument argument = op.is_foreach() ? Argument(Views{x}) : Argument(x);
        ASSERT_EQ(call_by_name(op.name, {argument, argument}), ACLNN_SUCCESS) << recent_error();
      }
      EXPECT_TRUE(holds(among_wild, calm.read())) << op << " of " << name_of(type);
    }
  }
}

}  // namespace
}  // namespace foothill::test
