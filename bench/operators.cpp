// One operator at a time on dense tensors. Each call is synchronised, or fusion would drop all but the last.
#include <fmt/format.h>

#include <cstring>
#include <optional>

#include "aclnnop/aclnn_ops_math.h"
#include "data.h"
#include "groups.h"

namespace foothill::bench {
namespace {

constexpr int64_t kKiB = 1024;
constexpr int64_t kMiB = kKiB * kKiB;
constexpr Range kSigned{-4, 4};
constexpr Range kUnit{-1, 1};

struct Type {
  aclDataType code;
  const char* name;
  bool whole = false;
};

constexpr Type kFloat{ACL_FLOAT, "FLOAT"}, kFloat16{ACL_FLOAT16, "FLOAT16"}, kBFloat16{ACL_BF16, "BFLOAT16"},
    kDouble{ACL_DOUBLE, "DOUBLE"}, kInt32{ACL_INT32, "INT32", true}, kInt64{ACL_INT64, "INT64", true};

Scalar factor_for(const Type& type) {
  if (type.code == ACL_BOOL) return Scalar(true);
  return type.whole ? Scalar(kIntegerFactor) : Scalar(kFactor);
}

struct Operands {
  Device& device;
  Tensor x, y, z, out, mask, flags;
  Scalar factor;
  Scalar one{1.0}, twenty{20.0};
  TensorList xs{x}, ys{y}, outs{out};
};

Operands make_operands(Device& device, const Type& type, int64_t count, Range range) {
  Source source(device, range);
  const auto make = [&] { return source.vector(count, type.code); };
  Operands operands{
      device, make(), make(), make(), make(), Tensor(ACL_BOOL, {count}), Tensor(ACL_BOOL, {count}), factor_for(type)};
  if (range == kSigned) RUN(device, aclnnLtTensor, operands.y, operands.z, operands.mask);
  return operands;
}

struct Case {
  const char* name;
  void (*queue)(Operands&);
  int tensors;  // read or written, of the case's type
  Range range = kSigned;
  int masks = 0;  // likewise, of BOOL
};

#define CALL(name, ...) #name, [](Operands& o) { RUN(o.device, aclnn##name, __VA_ARGS__); }
#define UNARY(name) CALL(name, o.x, o.out), 2
#define LIST(name) CALL(name, o.xs, o.outs), 2
#define BINARY(name) CALL(name, o.x, o.y, o.out), 3
#define COMPARISON(name) CALL(name, o.x, o.y, o.flags), 2, kSigned, 1

// clang-format off
const Case kMuls{CALL(Muls, o.x, o.factor, o.out), 2, kPositive};
const Case kDivs{CALL(Divs, o.x, o.factor, o.out), 2, kPositive};
const Case kAddcdiv{CALL(Addcdiv, o.x, o.y, o.z, o.factor, o.out), 4, kPositive};
const Case kAddList{CALL(ForeachAddListV2, o.xs, o.ys, o.factor, o.outs), 3, kPositive};
const Case kSqrt{LIST(ForeachSqrt), kPositive};

const std::vector<std::pair<Type, std::vector<Case>>> kCoreCases{
    {kFloat, {kMuls, kDivs, kAddcdiv, kAddList, kSqrt}},
    {kFloat16, {kMuls, kDivs, kAddcdiv, kAddList, kSqrt}},
    {kBFloat16, {kMuls, kDivs, kAddcdiv, kAddList, kSqrt}},
    {kDouble, {kMuls, kDivs, kAddcdiv}},
    {kInt64, {kMuls, kDivs, kAddcdiv}},
    {kInt32, {kMuls, kDivs, kAddList}},
    {{ACL_INT16, "INT16", true}, {kMuls, kDivs}},
    {{ACL_INT8, "INT8", true}, {kMuls, kDivs}},
    {{ACL_UINT8, "UINT8", true}, {kMuls, kDivs}},
    {{ACL_BOOL, "BOOL", true}, {kMuls, kDivs}},
    {{ACL_COMPLEX64, "COMPLEX64"}, {kMuls, kDivs}},
    {{ACL_COMPLEX128, "COMPLEX128"}, {kMuls, kDivs}},
};

const std::vector<Case> kFunctionCases{
    {UNARY(Neg)}, {UNARY(Abs)}, {UNARY(Sign)}, {UNARY(Floor)}, {UNARY(Ceil)}, {UNARY(Round)}, {UNARY(Trunc)},
    {CALL(Add, o.x, o.y, o.one, o.out), 3}, {CALL(Sub, o.x, o.y, o.one, o.out), 3},
    {BINARY(Mul)}, {BINARY(Div)}, {BINARY(Minimum)}, {BINARY(Maximum)},
    {COMPARISON(EqTensor)}, {COMPARISON(NeTensor)}, {COMPARISON(LtTensor)}, {COMPARISON(LeTensor)},
    {CALL(SWhere, o.mask, o.x, o.y, o.out), 3, kSigned, 1},
    {UNARY(Exp)}, {LIST(ForeachExpm1)}, {UNARY(Sin)}, {UNARY(Cos)}, {LIST(ForeachTan)}, {LIST(ForeachAtan)},
    {LIST(ForeachSinh)}, {LIST(ForeachCosh)}, {UNARY(Tanh)}, {LIST(ForeachErf)}, {LIST(ForeachErfc)},
    {UNARY(Sigmoid)}, {UNARY(Silu)}, {UNARY(Relu)}, {UNARY(Gelu)}, {CALL(GeluV2, o.x, 0, o.out), 2},
    {UNARY(Hardsigmoid)}, {UNARY(Hardswish)}, {CALL(LeakyRelu, o.x, o.factor, o.out), 2},
    {CALL(Elu, o.x, o.factor, o.one, o.one, o.out), 2}, {CALL(Softplus, o.x, o.one, o.twenty, o.out), 2},
    {CALL(Threshold, o.x, o.factor, o.one, o.out), 2},
    {LIST(ForeachAsin), kUnit}, {LIST(ForeachAcos), kUnit},
    {UNARY(Sqrt), kPositive}, {UNARY(Rsqrt), kPositive}, {UNARY(Reciprocal), kPositive}, {UNARY(Log), kPositive},
    {LIST(ForeachLog2), kPositive}, {LIST(ForeachLog10), kPositive}, {LIST(ForeachLog1p), kPositive},
    {BINARY(PowTensorTensor), kPositive},
};
// clang-format on

std::string size_text(int64_t bytes) {
  return bytes < kMiB ? fmt::format("{} KiB", bytes / kKiB) : fmt::format("{} MiB", bytes / kMiB);
}

// Neighbouring cases with one range share their tensors.
void measure_cases(Device& device, Report& report, const std::vector<Case>& cases, const Type& type, int64_t count) {
  const int64_t bytes = count * static_cast<int64_t>(aclDataTypeSize(type.code));
  std::optional<Range> range;
  std::optional<Operands> operands;
  std::function<Work(const std::string&)> theirs;
  for (const Case& each : cases) {
    const std::string label = fmt::format("{} {} {}", each.name, type.name, size_text(bytes));
    if (!report.wants(label)) continue;
    if (range != each.range) {
      range = each.range;
      operands.emplace(make_operands(device, type, count, each.range));
      theirs = peer::operators(type.code, count, each.range);
    }
    const Work ours = [&] {
      each.queue(*operands);
      device.synchronize();
    };
    report.measure(label, Unit::gigabytes_per_second(static_cast<double>(each.tensors * bytes + each.masks * count)),
                   ours, theirs(each.name));
  }
}

// Like the operators, these count the bytes that they read and the bytes that they write.
void measure_copies(Device& device, Report& report, int64_t bytes) {
  const Unit unit = Unit::gigabytes_per_second(2 * static_cast<double>(bytes));
  if (const std::string label = "copy: memcpy, one thread " + size_text(bytes); report.wants(label)) {
    const std::vector<char> from(bytes, 1);
    std::vector<char> to(bytes);
    report.measure(label, unit, [&] { std::memcpy(to.data(), from.data(), to.size()); });
  }
  if (const std::string label = "copy: aclrtMemcpyAsync " + size_text(bytes); report.wants(label)) {
    const Tensor from = Source(device).vector(bytes / 4);
    const Tensor to(ACL_FLOAT, from.shape());
    report.measure(label, unit, [&] {
      CHECK_ACL(aclrtMemcpyAsync(to.data(), bytes, from.data(), bytes, ACL_MEMCPY_DEVICE_TO_DEVICE, device.stream()));
      device.synchronize();
    });
  }
}

void measure_core(Device& device, Report& report, int64_t bytes) {
  measure_copies(device, report, bytes);
  for (const auto& [type, cases] : kCoreCases) {
    measure_cases(device, report, cases, type, bytes / static_cast<int64_t>(aclDataTypeSize(type.code)));
  }
}

}  // namespace

void core_in_cache(Device& device, Report& report) {
  for (const int64_t bytes : {256 * kKiB, 4 * kMiB}) measure_core(device, report, bytes);
}

void core_in_memory(Device& device, Report& report) { measure_core(device, report, report.sized(256 * kMiB)); }

void functions(Device& device, Report& report) {
  for (const Type& type : {kFloat, kBFloat16})
    measure_cases(device, report, kFunctionCases, type, report.sized(1 << 21));
}

}  // namespace foothill::bench
