// What the real NVRTC makes of the kernels. Nothing here runs one.
#include <cuda.h>
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <set>
#include <span>

#include "backend/cuda/nvrtc.h"
#include "backend/cuda/source.h"
#include "core/settings.h"
#include "core/tensor.h"
#include "ir/dispatch.h"
#include "programs.h"

namespace foothill::cuda::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

constexpr Variant kDense{.walk = Walk::kDense, .wide = true};
constexpr Variant kReduce{.walk = Walk::kReduce, .rank = 1};

struct Subject {
  std::string name;
  const Program* program;
  Variant variant;
};

// One kernel's PTX, and what the assembler said of it.
struct Output {
  std::string_view ptx;
  std::string_view report;
};

std::string_view between(std::string_view text, const std::string& start, std::string_view end) {
  const std::string_view rest = text.substr(text.find(start));
  return rest.substr(0, rest.find(end, start.size()));
}

bool uses(const Program& program, bool (*wanted)(const Instruction&)) {
  return std::ranges::any_of(program.code,
                             [&](const Instruction& step) { return step.opcode == Opcode::kApply && wanted(step); });
}

// CUDA reduces large angles with a table on the stack.
bool is_trigonometric(const Instruction& step) {
  if (is_complex(step.type)) return is_transcendental(step.primitive);
  return step.primitive >= Primitive::kSin && step.primitive <= Primitive::kTan;
}

// CUDA finds this exact result with the help of inexact steps.
bool is_remainder(const Instruction& step) { return step.primitive == Primitive::kFmod && !is_integral(step.type); }

void check_vectors(const Program& program, std::string_view ptx) {
  const int width = dense_share(program).width;
  for (size_t i = 0; i < program.operands.size(); ++i) {
    const Operand& operand = program.operands[i];
    if (!is_walked(program, i) || size_of(operand.type) * width < kVectorBytes) continue;
    if (operand.read) {
      EXPECT_THAT(std::string(ptx), ::testing::ContainsRegex(R"(ld\.global\.v(4\..32|2\..64))"));
    }
    if (operand.written) {
      EXPECT_THAT(ptx, HasSubstr("st.global.v4.u32"));
    }
  }
}

void check(const Subject& subject, const Output& output) {
  SCOPED_TRACE(subject.name);
  if (subject.variant.walk == Walk::kDense) check_vectors(*subject.program, output.ptx);
  if (is_exact(*subject.program) && !uses(*subject.program, is_remainder)) {
    // The assembler may contract a sum or a product unless it names its rounding, as in mul.rn.f32.
    for (const char* loose : {"fma.", "mad.rn", "mul.f", "add.f", "sub.f", ".ftz", ".approx", "div.full"}) {
      EXPECT_EQ(output.ptx.find(loose), std::string_view::npos) << loose;
    }
  }
  if (!uses(*subject.program, is_trigonometric)) {
    EXPECT_THAT(output.report, HasSubstr(" 0 bytes stack frame, 0 bytes spill stores"));
  }
}

// Joined, the kernels share one reading of the prelude.
void compile_and_check(std::span<const Subject> subjects, int architecture) {
  static const Nvrtc nvrtc(CUDA_VERSION);
  std::string source(prelude());
  for (size_t i = 0; i < subjects.size(); ++i) {
    source += kernel_text(*subjects[i].program, subjects[i].variant, fmt::format("kernel{}", i));
  }
  const Compiled compiled = nvrtc.compile(source, {architecture}, std::array<std::string, 1>{"--ptxas-options=-v"});
  EXPECT_TRUE(compiled.image.starts_with("\177ELF"));
  EXPECT_EQ(compiled.log.find("warning"), std::string::npos) << compiled.log.substr(0, 2000);
  for (size_t i = 0; i < subjects.size(); ++i) {
    check(subjects[i], {between(compiled.ptx, fmt::format(".entry kernel{}(", i), "\n}\n"),
                        between(compiled.log, fmt::format("properties for kernel{}\n", i), "\n")});
  }
}

// Equal for an operator's plain, in-place and list forms, which differ only in where the values come from and go.
std::string arithmetic_of(const Program& program) {
  std::string text;
  for (const Instruction& step : program.code) {
    const bool source = step.used_inputs().empty();
    text += fmt::format("{} {} {} {};", source ? 0 : index_of(step.opcode), index_of(step.type),
                        index_of(step.primitive), fmt::join(step.used_inputs(), " "));
  }
  return text;
}

class Compile : public ::testing::TestWithParam<int> {};

TEST_P(Compile, EveryOperatorInEveryComputeType) {
  std::vector<Subject> subjects;
  std::set<std::string> seen;
  for (const auto& [name, program] : operator_programs()) {
    if (!seen.insert(arithmetic_of(*program)).second && environment("FOOTHILL_TEST_EVERY_FORM").empty()) continue;
    subjects.push_back({name, program, program->has_total ? kReduce : kDense});
  }
  fmt::print("{} kernels\n", subjects.size());
  constexpr size_t kBatch = 32;
  for (size_t first = 0; first < subjects.size(); first += kBatch) {
    compile_and_check(std::span(subjects).subspan(first, std::min(kBatch, subjects.size() - first)), GetParam());
  }
}

TEST_P(Compile, EveryWalkOfSimpleAndFusedPrograms) {
  std::mt19937_64 random(GetParam());
  const auto simple = scale_program(DType::kBFloat16);
  const auto fused = random_program(random, 8);
  const auto sum = reduction_program(DType::kFloat16, Primitive::kAdd, DType::kDouble);
  std::vector<Subject> subjects{
      {"a wide sum", sum.get(), {.walk = Walk::kReduce, .rank = 3, .wide = true, .long_table = true}},
      {"rank 8", simple.get(), {.walk = Walk::kStrided, .rank = kMaxRank, .wide = true}},
      {"wide tiles", simple.get(), {.walk = Walk::kTiled, .rank = 3, .wide = true, .long_table = true}}};
  for (const Program* program : {simple.get(), fused.get()}) {
    subjects.push_back({"dense", program, {.walk = Walk::kDense, .wide = true, .long_table = true}});
    subjects.push_back({"strided", program, {.walk = Walk::kStrided, .rank = 3}});
    subjects.push_back({"tiled", program, {.walk = Walk::kTiled, .rank = 2}});
  }
  compile_and_check(subjects, GetParam());
}

TEST_P(Compile, NarrowOffsetsNeedNoDivision) {
  const auto program = scale_program(DType::kFloat);
  const auto ptx = [&](bool wide) {
    const std::string text = kernel_text(*program, {.walk = Walk::kStrided, .rank = 3, .wide = wide}, "kernel");
    return Nvrtc(CUDA_VERSION).compile(std::string(prelude()) + text, {GetParam(), true}).image;
  };
  EXPECT_THAT(ptx(false), Not(HasSubstr("div.")));
  EXPECT_THAT(ptx(true), HasSubstr("div."));
}

INSTANTIATE_TEST_SUITE_P(Sm, Compile, ::testing::Values(80, 90), ::testing::PrintToStringParamName());

}  // namespace
}  // namespace foothill::cuda::testing
