// What the real NVRTC makes of the kernels. Nothing here runs one.
#include <cuda.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <set>
#include <span>

#include "backend/cuda/compile/source.h"
#include "backend/cuda/libraries/nvrtc.h"
#include "core/settings.h"
#include "core/tensor.h"
#include "ir/dispatch.h"
#include "programs.h"

namespace foothill::cuda::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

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

// These exact results come by way of inexact steps.
bool is_estimated(const Instruction& step) {
  return step.primitive == Primitive::kFmod || (step.primitive == Primitive::kDiv && step.type == DType::kInt32);
}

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

void check(const NamedProgram& subject, const Output& output) {
  SCOPED_TRACE(subject.name);
  if (subject.variant.walk <= Walk::kLines) check_vectors(*subject.program, output.ptx);
  const bool fuses = subject.program->kind == Kind::kContract || subject.program->kind == Kind::kAttention;
  if (!fuses && is_exact(*subject.program) && !uses(*subject.program, is_estimated)) {
    // The assembler may contract a sum or a product unless it names its rounding, as in mul.rn.f32.
    for (const char* loose : {"fma.", "mad.rn", "mul.f", "add.f", "sub.f", ".ftz", ".approx", "div.full"}) {
      EXPECT_EQ(output.ptx.find(loose), std::string_view::npos) << loose;
    }
  }
  if (uses(*subject.program, is_trigonometric)) return;
  // In the other kinds the assembler sometimes spills a few registers, to fit more threads on a processor.
  const int allowed = subject.program->plain ? 0 : 32;
  EXPECT_LE(std::stoi(std::string(output.report.substr(output.report.rfind("  ")))), allowed) << output.report;
}

// Joined, the kernels share one reading of the prelude.
void compile_and_check(std::span<const NamedProgram> subjects, int architecture) {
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
std::string form_of(const Program& program) {
  std::string text;
  for (const Instruction& step : program.code) {
    const bool source = step.used_inputs().empty() && program.plain;
    text += fmt::format("{} {} {} {};", source ? 0 : index_of(step.opcode), index_of(step.type),
                        index_of(step.primitive), fmt::join(step.used_inputs(), " "));
  }
  return text;
}

constexpr int kShards = 2;
class CompileOperators : public ::testing::TestWithParam<int> {};
// By architecture.
class Compile : public ::testing::TestWithParam<int> {};

// In shards, since they are many.
TEST_P(CompileOperators, InEveryComputeType) {
  std::vector<NamedProgram> subjects;
  std::set<std::string> seen;
  for (const NamedProgram& each : operator_programs()) {
    const std::string form = fmt::format("{} {}", index_of(each.variant.walk), form_of(*each.program));
    if (seen.insert(form).second || each.program->code.empty() || !environment("FOOTHILL_TEST_EVERY_FORM").empty())
      subjects.push_back(each);
  }
  fmt::print("{} kernels\n", subjects.size());
  constexpr size_t kBatch = 32;
  for (size_t first = GetParam() * kBatch; first < subjects.size(); first += kShards * kBatch)
    compile_and_check(std::span(subjects).subspan(first, std::min(kBatch, subjects.size() - first)), 90);
}

TEST_P(Compile, EveryWalkOfSimpleAndFusedPrograms) {
  std::mt19937_64 random(GetParam());
  const auto simple = scale_program(DType::kBFloat16);
  const auto fused = random_program(random, 8);
  const auto sum = reduction_program(DType::kFloat16, Primitive::kAdd, DType::kDouble);
  std::vector<NamedProgram> subjects{
      {"a wide sum", sum.get(), {.walk = Walk::kReduce, .rank = 3, .wide = true, .long_table = true}},
      {"rank 8", simple.get(), {.walk = Walk::kStrided, .rank = kMaxRank, .wide = true}},
      {"wide tiles", simple.get(), {.walk = Walk::kTiled, .rank = 3, .wide = true, .long_table = true}}};
  for (const Program* program : {simple.get(), fused.get()}) {
    subjects.push_back({"dense", program, {.walk = Walk::kDense, .wide = true, .long_table = true}});
    subjects.push_back({"lines", program, {.walk = Walk::kLines, .rank = 2}});
    subjects.push_back({"strided", program, {.walk = Walk::kStrided, .rank = 3}});
    subjects.push_back({"tiled", program, {.walk = Walk::kTiled, .rank = 2}});
  }
  compile_and_check(subjects, GetParam());
}

// The samples are small, and take few of these.
TEST_P(Compile, EveryVariantOfTheOtherKinds) {
  std::vector<NamedProgram> subjects;
  const std::vector<NamedProgram> all = operator_programs();
  const auto add = [&](std::string_view op, Kind kind, const std::function<void(Variant&)>& change) {
    const auto found = std::ranges::find_if(
        all, [&](const NamedProgram& each) { return each.name == op && each.program->kind == kind; });
    ASSERT_NE(found, all.end()) << op;
    change(subjects.emplace_back(*found).variant);
  };
  for (const bool large : {false, true}) {
    for (const int team : {kSmallTeam, kAcrossTeam, kWarpThreads, kWideTeam})
      add("LayerNorm", Kind::kRows,
          [&](Variant& v) { v.team = static_cast<uint16_t>(team), v.split = v.wide = large; });
    add("Cumsum", Kind::kRows, [&](Variant& v) { v.team = large ? kWarpThreads : kLoneTeam; });
    add("EmbeddingDenseBackward", Kind::kScatter, [&](Variant& v) { v.wide = large; });
    for (const Walk walk : {Walk::kSort, Walk::kThinning})
      add("Sort", Kind::kSort, [&](Variant& v) { v.walk = walk, v.wide = large; });
    add("Kthvalue", Kind::kSort, [&](Variant& v) { v.walk = Walk::kSelection, v.wide = large; });
    for (const Walk walk : {Walk::kColumns, Walk::kProduct}) {
      add("WeightQuantBatchMatmulV2", Kind::kContract, [&](Variant& v) { v.walk = walk, v.vectors = large; });
      // Integers in segments of the rows, and segments of the depth.
      for (const char* op : {"QuantGroupedMatmulDequant", "GroupedMatmulAdd"})
        add(op, Kind::kContract, [&](Variant& v) { v.walk = walk, v.wide = large; });
    }
    add("Convolution", Kind::kContract, [&](Variant& v) { v.walk = Walk::kProduct, v.taps = true, v.wide = large; });
    for (const int team : {kWarpThreads, kBlockThreads})
      add("FusedInferAttentionScoreV2", Kind::kAttention,
          [&](Variant& v) { v.team = static_cast<uint16_t>(team), v.vectors = large; });
  }
  compile_and_check(subjects, GetParam());
}

TEST_P(Compile, AttentionOverPagesWithPartsOrIntegers) {
  using namespace attention;
  const auto program_with = [](std::initializer_list<std::pair<Slot, DType>> inputs) {
    std::vector<Operand> operands(kSlots);
    operands[kQuery] = {.type = DType::kBFloat16, .read = true};
    operands[kResult] = {.type = DType::kBFloat16, .written = true};
    operands[kSequences] = {.type = DType::kInt64, .read = true};
    operands[kPageTable] = {.type = DType::kInt32, .read = true};
    for (const auto& [slot, type] : inputs) operands[slot] = {.type = type, .read = true};
    return make_program(Kind::kAttention, operands, {DType::kFloat, DType::kInt64, DType::kInt64});
  };
  constexpr DType kHalf = DType::kBFloat16;
  const auto latent = program_with({{kKey, kHalf}, {kValue, kHalf}, {kQueryPart, kHalf}, {kKeyPart, kHalf}});
  const auto integers = program_with({{kKey, DType::kInt8},
                                      {kValue, DType::kInt4},
                                      {kKeyScale, kHalf},
                                      {kKeyZeroPoint, kHalf},
                                      {kValueScale, DType::kFloat}});
  std::vector<NamedProgram> subjects;
  for (const Program* program : {latent.get(), integers.get()}) {
    const Variant decoding{
        .walk = Walk::kAttention, .rank = kDims, .team = kBlockThreads, .vectors = true, .wide = true};
    subjects.push_back({"one query", program, decoding});
    subjects.push_back({"many queries", program, {.walk = Walk::kAttention, .rank = kDims, .team = kWarpThreads}});
  }
  compile_and_check(subjects, GetParam());
}

TEST_P(Compile, ShortIntegersNeedNoDivision) {
  const std::string text = kernel_text(*quotient_program(DType::kInt8, Primitive::kDiv), {.wide = true}, "kernel");
  EXPECT_THAT(Nvrtc(CUDA_VERSION).compile(std::string(prelude()) + text, {GetParam(), true}).image,
              Not(HasSubstr("div.s")));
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

INSTANTIATE_TEST_SUITE_P(Shard, CompileOperators, ::testing::Range(0, kShards));
INSTANTIATE_TEST_SUITE_P(Sm, Compile, ::testing::Values(80, 90), ::testing::PrintToStringParamName());

}  // namespace
}  // namespace foothill::cuda::testing
