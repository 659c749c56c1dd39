// The CPU back end's tasks without the runtime, in the shapes of two small language models, and how the time and the
// memory of products and attention grow. Only the cases with every one of the arguments in their labels run.
#include <fmt/format.h>
#include <malloc.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <fstream>

#include "backend/cpu/device/machine.h"
#include "job.h"
#include "peaks.h"

namespace foothill::bench {
namespace {

using enum DType;

// SmolLM2-135M.
constexpr int64_t kWidth = 576;
constexpr int64_t kHeadSize = 64;
constexpr int64_t kMembers = 3;
constexpr int64_t kGroups = 3;
constexpr int64_t kPrompt = 256;
// A model's weights do not fit the cache, so a product of one row takes its turn among copies of this many bytes.
constexpr int64_t kModelBytes = 96 << 20;

// As llama.cpp calls it. Each of these functions returns the number of multiplications, or of elements.
double product(Job& job, DType weight, int64_t rows, int64_t depth, int64_t columns) {
  using namespace contract;
  const bool scaled = weight == kInt8 || weight == kInt4;
  const int64_t groups = scaled ? depth / kGroupUnit : 1;
  const DType activation = scaled ? kFloat16 : (weight == kBFloat16 ? weight : kFloat);
  std::vector<Array> arrays{{activation, {1, 0, 0, depth}},
                            {weight, {1, 0, depth}},
                            {activation, {0, 0, 1, columns}},
                            scaled ? Array{kFloat16, {0, 1, groups}} : Array()};
  arrays.resize(kSlots);
  job.set(program_of(Kind::kContract, arrays, kResult, {kInt64}), {depth, groups, columns, rows}, arrays,
          {Value::of(depth / groups)});
  if (rows == 1) job.repeat(kModelBytes * 8 / info_of(weight).bits / depth / columns, {kRight, kScale});
  return static_cast<double>(rows * depth * columns);
}

enum class Lying : uint8_t { kPlain, kTransposed, kTiled };

// Of two factors of one type. INT8 sums into INT32, and only that is read in the strips of FRACTAL_NZ.
double even_product(Job& job, DType type, Lying weight, int64_t rows, int64_t depth, int64_t columns) {
  using namespace contract;
  const int64_t strip = weight == Lying::kTiled ? 32 : columns;
  std::vector<Array> arrays{
      {type, {1, 0, 0, depth}},
      {type, weight == Lying::kTransposed ? Sizes{1, 0, depth} : Sizes{strip, 0, 1, 0, strip * depth}},
      {type == kInt8 ? kInt32 : type, {0, 0, 1, columns, strip}}};
  arrays.resize(kSlots);
  job.set(program_of(Kind::kContract, arrays, kResult, {kInt64}), {depth, 1, strip, rows, columns / strip}, arrays,
          {Value::of(depth)});
  if (rows == 1) job.repeat(kModelBytes / size_of(type) / depth / columns, {kRight});
  return static_cast<double>(rows * depth * columns);
}

// The queries are the last of the first `filled` rows of the cache, and a bias hides each one's future.
double causal_attention(Job& job, int64_t queries, int64_t filled, int64_t keys) {
  using namespace attention;
  constexpr int64_t kCacheRow = kGroups * kHeadSize;
  const auto hide_future = [&](int64_t at) { return at % keys <= at / keys + filled - queries ? 0 : -HUGE_VAL; };
  std::vector<Array> arrays{{kFloat16, {1, 0, 0, kWidth, kHeadSize, kMembers * kHeadSize}},
                            {kFloat16, {1, 0, kCacheRow, 0, 0, kHeadSize}},
                            {kFloat16, {0, 1, kCacheRow, 0, 0, kHeadSize}},
                            {kFloat16, {0, 1, 0, kWidth, kHeadSize, kMembers * kHeadSize}},
                            {kFloat16, {0, 0, 1, keys}, hide_future}};
  arrays.resize(kSlots);
  job.set(program_of(Kind::kAttention, arrays, kResult, {kFloat, kInt64, kInt64}),
          {kHeadSize, kHeadSize, keys, queries, kMembers, kGroups, 1}, arrays,
          {Value::of(0.125F), Value::of(-queries), Value::of(keys)});
  if (queries == 1) job.repeat(30, {kKey, kValue});
  return static_cast<double>(queries * (2 * filled - queries + 1) * kWidth);
}

double rms_norm(Job& job, int64_t rows) {
  using enum Primitive;
  ProgramBuilder code;
  const auto number = [&](float value) { return code.constant(Value::of(value), kFloat); };
  const ValueId x = code.load(code.add_operand(kFloat));
  const ValueId mean = code.apply(kDiv, {code.reduce(kAdd, code.apply(kMul, {x, x})), number(kWidth)});
  const ValueId rstd = code.apply(kDiv, {number(1), code.apply(kSqrt, {code.apply(kAdd, {mean, number(1e-5F)})})});
  const ValueId y = code.apply(kMul, {code.apply(kMul, {x, rstd}), code.load(code.add_operand(kFloat))});
  code.store(code.add_operand(kFloat), y);
  code.store(code.add_operand(kFloat, Level::kRow), rstd);
  job.set(code.finish(), {kWidth, rows},
          {{kFloat, {1, kWidth}}, {kFloat, {1}}, {kFloat, {1, kWidth}}, {kFloat, {0, 1}}});
  job.repeat(30);
  return static_cast<double>(rows * kWidth);
}

double softmax(Job& job, int64_t tokens) {
  using enum Primitive;
  const int64_t rows = tokens * kMembers * kGroups;
  ProgramBuilder code;
  const ValueId x = code.load(code.add_operand(kFloat));
  const ValueId power = code.apply(kExp, {code.apply(kSub, {x, code.reduce(kMax, x)})});
  code.store(code.add_operand(kFloat), code.apply(kDiv, {power, code.reduce(kAdd, power)}));
  job.set(code.finish(), {kPrompt, rows}, {{kFloat, {1, kPrompt}}, {kFloat, {1, kPrompt}}});
  job.repeat(30);
  return static_cast<double>(rows * kPrompt);
}

// Writes the tokens' rows of a cache by index.
double cache_write(Job& job, int64_t tokens, int64_t length) {
  const int64_t rows = tokens * kGroups * kHeadSize / length;
  ProgramBuilder code;
  const ValueId row = code.load(code.add_operand(kFloat16));
  const ValueId index = code.load(code.add_operand(kInt64, Level::kRow));
  const uint16_t cache = code.add_operand(kFloat16);
  code.scatter(cache, code.offset(cache, {&index, 1}), row);
  const auto scattered = [&](int64_t at) { return static_cast<double>(at * 7 % (2 * rows)); };
  job.set(code.finish(), {length, rows, 2 * rows},
          {{kFloat16, {1, length}}, {kInt64, {0, 1}, scattered}, {kFloat16, {1, 0, length}}}, {}, 1);
  job.repeat(30);
  return static_cast<double>(rows * length);
}

double argsort(Job& job, int64_t rows, int64_t length) {
  const std::vector<Array> arrays{{kFloat, {1, length}}, {kInt64, {0, length, 1}}, {}};
  job.set(program_of(Kind::kSort, arrays, sort::kPositions, {kBool}), {length, rows, length}, arrays, {Value::of(true)},
          1);
  return static_cast<double>(rows * length);
}

int64_t status_kibibytes(const std::string& field) {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != field) continue;
  int64_t kibibytes = 0;
  status >> kibibytes;
  return kibibytes;
}

// Returns what is resident now, and makes that the peak so far.
int64_t reset_peak_kibibytes() {
  malloc_trim(0);
  std::ofstream("/proc/self/clear_refs") << 5;
  return status_kibibytes("VmRSS:");
}

// The time that something took, and the least that the machine's multiplications and memory allow.
struct Timing {
  double seconds = 0;
  double limit = 0;
};

class Bench {
 public:
  explicit Bench(std::vector<std::string> filters) : filters_(std::move(filters)) {
    const size_t threads = Settings::from_environment().threads.value_or(cpu::usable_threads());
    multiply_adds_ = multiply_adds_per_second(threads);
    bandwidth_ = bytes_read_per_second(threads, kModelBytes);
    fmt::print("{} threads do {:.0f} G FLOAT multiply-adds and read {:.1f} GB a second. The slower sets each limit.\n",
               threads, multiply_adds_ * 1e-9, bandwidth_ * 1e-9);
  }

  template <class SetUp, class... Parameters>
  Timing measure(const std::string& label, SetUp set_up, Parameters... parameters) const {
    if (!std::ranges::all_of(filters_, [&](const std::string& word) { return label.find(word) != std::string::npos; }))
      return {};
    Job job;
    const double work = set_up(job, parameters...);
    const int64_t before = reset_peak_kibibytes();
    const Timing timing{job.time(), std::max(work / multiply_adds_, static_cast<double>(job.traffic()) / bandwidth_)};
    fmt::print("{:54} {:10.2f} us {:7.2f} G/s {:4.0f}% of the limit {:6} KiB beyond the tensors\n", label,
               timing.seconds * 1e6, work / timing.seconds * 1e-9, 100 * timing.limit / timing.seconds,
               std::max<int64_t>(status_kibibytes("VmHWM:") - before, 0));
    std::fflush(stdout);
    return timing;
  }

 private:
  std::vector<std::string> filters_;
  double multiply_adds_;
  double bandwidth_;
};

// The products of one decoded token, each shape as often as SmolLM2 has it.
void measure_token(const Bench& bench) {
  constexpr std::array<std::array<int64_t, 3>, 5> kWeights{
      {{576, 192, 60}, {576, 576, 60}, {576, 1536, 60}, {1536, 576, 30}, {576, 49152, 1}}};
  for (const DType type : {kFloat16, kInt8, kInt4}) {
    Timing token;
    for (const auto [depth, columns, times] : kWeights) {
      const Timing one = bench.measure(fmt::format("token: {} of {} [{}, {}]", times, name_of(type), depth, columns),
                                       product, type, 1, depth, columns);
      token.seconds += one.seconds * static_cast<double>(times);
      token.limit += one.limit * static_cast<double>(times);
    }
    if (token.seconds == 0) continue;
    fmt::print("token: all of those in {}: {:.2f} ms, {:.0f}% of the limit\n", name_of(type), token.seconds * 1e3,
               100 * token.limit / token.seconds);
  }
}

void measure_products(const Bench& bench) {
  // SmolLM2's, and then GPT-2's.
  constexpr std::array<std::array<int64_t, 2>, 7> kWeights{
      {{576, 192}, {576, 576}, {576, 1536}, {1536, 576}, {576, 49152}, {768, 2304}, {3072, 768}}};
  for (const DType type : {kFloat, kBFloat16})
    bench.measure(fmt::format("products: {} [1024, 2048] x [2048, 2048]", name_of(type)), product, type, 1024, 2048,
                  2048);
  for (const int64_t rows : Sizes{8, kPrompt}) {
    for (const DType type : {kFloat16, kInt8, kInt4}) {
      for (const auto [depth, columns] : kWeights) {
        bench.measure(fmt::format("products: {} [{}, {}] x [{}, {}]", name_of(type), rows, depth, depth, columns),
                      product, type, rows, depth, columns);
      }
    }
  }
}

void measure_integers(const Bench& bench) {
  for (const int64_t rows : {1, 32, 1024}) {
    for (const auto& [weight, name] :
         {std::pair(Lying::kPlain, "plain"), {Lying::kTransposed, "transposed"}, {Lying::kTiled, "tiled"}}) {
      for (const DType type : {kBFloat16, kInt8}) {
        if (weight == Lying::kTiled && type != kInt8) continue;
        bench.measure(fmt::format("w8a8: {} [{}, 2048] x {} [2048, 2048]", name_of(type), rows, name), even_product,
                      type, weight, rows, 2048, 2048);
      }
    }
  }
}

void measure_the_rest_of_a_layer(const Bench& bench) {
  for (const int64_t filled : Sizes{32, kPrompt})
    bench.measure(fmt::format("attention of 1 query to {} keys", filled), causal_attention, 1, filled, kPrompt);
  bench.measure(fmt::format("attention of {} queries", kPrompt), causal_attention, kPrompt, kPrompt, kPrompt);
  for (const int64_t tokens : Sizes{1, kPrompt}) {
    bench.measure(fmt::format("rows: RMS norm of {}", tokens), rms_norm, tokens);
    bench.measure(fmt::format("rows: softmax for {}", tokens), softmax, tokens);
    bench.measure(fmt::format("scatter: rows of a cache for {}", tokens), cache_write, tokens, kGroups * kHeadSize);
    bench.measure(fmt::format("scatter: elements of a cache for {}", tokens), cache_write, tokens, 1);
  }
  bench.measure("sort: 256 rows of 64", argsort, 256, 64);
  bench.measure("sort: a row of 49152", argsort, 1, 49152);
}

void measure_growth(const Bench& bench) {
  for (const int64_t times : {1, 10}) {
    const int64_t tokens = times * kPrompt;
    bench.measure(fmt::format("growth: attention of {} queries", tokens), causal_attention, tokens, tokens, tokens);
    for (const DType type : {kFloat16, kInt4}) {
      bench.measure(fmt::format("growth: product {} with {} times the rows", name_of(type), times), product, type,
                    tokens, kWidth, 1536);
      bench.measure(fmt::format("growth: product {} with {} times the weight", name_of(type), times), product, type,
                    kPrompt, times * kWidth, 1536);
    }
  }
}

}  // namespace
}  // namespace foothill::bench

int main(int argc, char** argv) {
  using namespace foothill::bench;
  const Bench bench({argv + 1, argv + argc});
  measure_products(bench);
  measure_integers(bench);
  measure_token(bench);
  measure_the_rest_of_a_layer(bench);
  measure_growth(bench);
}
