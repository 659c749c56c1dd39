// The CPU back end's tasks without the runtime, in the shapes of two small language models, and how the time and the
// memory of products and attention grow. Only the cases with every one of the arguments in their labels run.
#include <fmt/core.h>
#include <malloc.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <functional>
#include <random>

#include "backend/backend.h"
#include "ir/verify.h"

namespace foothill {
namespace {

using enum DType;
using Sizes = std::vector<int64_t>;

// SmolLM2-135M.
constexpr int64_t kWidth = 576;
constexpr int64_t kHeadSize = 64;
constexpr int64_t kMembers = 3;
constexpr int64_t kGroups = 3;
constexpr int64_t kPrompt = 256;
// A model's weights do not fit the cache, so a product of one row takes its turn among copies of this many bytes.
constexpr int64_t kModelBytes = 96 << 20;

struct Array {
  DType type = kFloat;
  Sizes strides{};  // none if it is absent
  std::function<double(int64_t offset)> number{};
};

// Tasks of one shape, and their memory.
class Job {
 public:
  Job() : backend_(make_cpu_backend(Settings::from_environment())), queue_(backend_->make_queue(0)) {}
  ~Job() {
    for (const std::span<std::byte> block : blocks_) backend_->release(0, Space::kDevice, block.data(), block.size());
  }

  void set(std::unique_ptr<const Program> program, const Sizes& extents, const std::vector<Array>& arrays,
           const std::vector<Value>& arguments = {}, uint8_t indexed_rank = 0) {
    program_ = std::move(program);
    Sizes layout = extents;
    std::vector<std::byte*> addresses;
    for (const Array& array : arrays) {
      addresses.push_back(filled(array, extents));
      layout.insert(layout.end(), array.strides.begin(), array.strides.end());
      layout.resize((addresses.size() + 1) * extents.size());
    }
    Task task{.program = program_.get(),
              .rank = extents.size() - indexed_rank,
              .indexed_rank = indexed_rank,
              .layout = layout.data(),
              .addresses = addresses.data(),
              .arguments = arguments.data()};
    task.count = task.extent_of(0, task.rank);
    verify(*program_);
    verify(task);
    tasks_ = {task.copy_to(arena_)};
  }

  // Adds tasks that have copies of their own of these operands.
  void repeat(int64_t times, std::initializer_list<size_t> slots = {}) {
    while (std::ssize(tasks_) < times) {
      Task task = tasks_[0];
      std::byte** addresses = arena_.copy(task.addresses, task.operand_count());
      for (const size_t slot : slots)
        addresses[slot] = std::ranges::copy(blocks_[slot], allocate(blocks_[slot].size())).out - blocks_[slot].size();
      task.addresses = addresses;
      tasks_.push_back(task);
    }
  }

  // The seconds of one task, in the quickest of several runs.
  double time() {
    using Clock = std::chrono::steady_clock;
    const auto tasks = static_cast<double>(tasks_.size());
    const auto deadline = Clock::now() + std::chrono::milliseconds(300);
    double least = HUGE_VAL;
    for (int runs = 0; runs < 3 || Clock::now() < deadline; ++runs) {
      const auto start = Clock::now();
      queue_->run_in_turn(tasks_);
      queue_->finish();
      least = std::min(least, std::chrono::duration<double>(Clock::now() - start).count() / tasks);
    }
    return least;
  }

 private:
  std::byte* allocate(size_t bytes) {
    return blocks_.emplace_back(backend_->allocate(0, Space::kDevice, bytes), bytes).data();
  }

  std::byte* filled(const Array& array, const Sizes& extents) {
    int64_t count = 1;
    for (size_t d = 0; d < array.strides.size(); ++d) count += (extents[d] - 1) * array.strides[d];
    const DType type = array.type == kInt4 ? kInt8 : array.type;
    if (array.type == kInt4) count = (count + 1) / 2;
    std::byte* start = allocate(count * size_of(type));
    std::uniform_real_distribution<double> uniform(-1, 1);
    for (int64_t i = 0; i < count; ++i) {
      const double number = array.number ? array.number(i) : uniform(random_) * (type == kInt8 ? 127 : 1);
      std::copy_n(convert(Value::of(number), kDouble, type).bytes.begin(), size_of(type), start + i * size_of(type));
    }
    return start;
  }

  std::unique_ptr<Backend> backend_;
  std::unique_ptr<Queue> queue_;
  std::unique_ptr<const Program> program_;
  std::vector<std::span<std::byte>> blocks_;  // the first task's come first, by slot
  std::vector<Task> tasks_;
  Arena arena_;
  std::minstd_rand random_;
};

std::unique_ptr<const Program> program_of(Kind kind, const std::vector<Array>& arrays, size_t output,
                                          std::vector<DType> arguments) {
  std::vector<Operand> operands;
  for (const Array& array : arrays) {
    const bool written = operands.size() == output;
    operands.push_back({.type = array.type, .read = !written && !array.strides.empty(), .written = written});
  }
  return make_program(kind, operands, std::move(arguments));
}

// As llama.cpp calls it. Each of these functions returns the number of multiplications, or of elements.
double product(Job& job, DType weight, int64_t rows, int64_t depth, int64_t columns) {
  using namespace contract;
  const bool scaled = weight == kInt8 || weight == kInt4;
  const int64_t groups = scaled ? depth / kGroupUnit : 1;
  const DType activation = scaled ? kFloat16 : kFloat;
  const std::vector<Array> arrays{{activation, {1, 0, 0, depth}},
                                  {weight, {1, 0, depth}},
                                  {activation, {0, 0, 1, columns}},
                                  scaled ? Array{kFloat16, {0, 1, groups}} : Array(),
                                  {}};
  job.set(program_of(Kind::kContract, arrays, kResult, {kInt64}), {depth, groups, columns, rows}, arrays,
          {Value::of(depth / groups)});
  if (rows == 1) job.repeat(kModelBytes * 8 / info_of(weight).bits / depth / columns, {kRight, kScale});
  return static_cast<double>(rows * depth * columns);
}

// The queries are the last of the first `filled` rows of the cache, and a bias hides each one's future.
double causal_attention(Job& job, int64_t queries, int64_t filled, int64_t keys) {
  using namespace attention;
  constexpr int64_t kCacheRow = kGroups * kHeadSize;
  const auto hide_future = [&](int64_t at) { return at % keys <= at / keys + filled - queries ? 0 : -HUGE_VAL; };
  const std::vector<Array> arrays{{kFloat16, {1, 0, 0, kWidth, kHeadSize, kMembers * kHeadSize}},
                                  {kFloat16, {1, 0, kCacheRow, 0, 0, kHeadSize}},
                                  {kFloat16, {0, 1, kCacheRow, 0, 0, kHeadSize}},
                                  {kFloat16, {0, 1, 0, kWidth, kHeadSize, kMembers * kHeadSize}},
                                  {kFloat16, {0, 0, 1, keys}, hide_future},
                                  {},
                                  {}};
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
  const std::vector<Array> arrays{{kFloat, {1, length}}, {kInt64, {1, length}}};
  job.set(program_of(Kind::kSort, arrays, sort::kPositions, {kBool}), {length, rows}, arrays, {Value::of(true)});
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

class Bench {
 public:
  explicit Bench(std::vector<std::string> filters) : filters_(std::move(filters)) {}

  template <class SetUp, class... Parameters>
  void measure(const std::string& label, SetUp set_up, Parameters... parameters) const {
    if (!std::ranges::all_of(filters_, [&](const std::string& word) { return label.find(word) != std::string::npos; }))
      return;
    Job job;
    const double work = set_up(job, parameters...);
    const int64_t before = reset_peak_kibibytes();
    const double seconds = job.time();
    fmt::print("{:50} {:10.2f} us {:7.2f} G/s {:6} KiB beyond the tensors\n", label, seconds * 1e6,
               work / seconds * 1e-9, std::max<int64_t>(status_kibibytes("VmHWM:") - before, 0));
    std::fflush(stdout);
  }

 private:
  std::vector<std::string> filters_;
};

void measure_products(const Bench& bench) {
  // SmolLM2's, and then GPT-2's.
  constexpr std::array<std::array<int64_t, 2>, 7> kWeights{
      {{576, 192}, {576, 576}, {576, 1536}, {1536, 576}, {576, 49152}, {768, 2304}, {3072, 768}}};
  for (const int64_t rows : Sizes{1, 8, kPrompt}) {
    for (const DType type : {kFloat16, kInt8, kInt4}) {
      for (const auto [depth, columns] : kWeights) {
        bench.measure(fmt::format("product {} [{}, {}] x [{}, {}]", name_of(type), rows, depth, depth, columns),
                      product, type, rows, depth, columns);
      }
    }
  }
}

void measure_the_rest_of_a_layer(const Bench& bench) {
  for (const int64_t filled : Sizes{32, kPrompt})
    bench.measure(fmt::format("attention of 1 query to {} keys", filled), causal_attention, 1, filled, kPrompt);
  bench.measure(fmt::format("attention of {} queries", kPrompt), causal_attention, kPrompt, kPrompt, kPrompt);
  for (const int64_t tokens : Sizes{1, kPrompt}) {
    bench.measure(fmt::format("rows: RMS norm, tokens {}", tokens), rms_norm, tokens);
    bench.measure(fmt::format("rows: softmax, tokens {}", tokens), softmax, tokens);
    bench.measure(fmt::format("scatter: rows of a cache, tokens {}", tokens), cache_write, tokens, kGroups * kHeadSize);
    bench.measure(fmt::format("scatter: elements of a cache, tokens {}", tokens), cache_write, tokens, 1);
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
}  // namespace foothill

int main(int argc, char** argv) {
  const foothill::Bench bench({argv + 1, argv + argc});
  foothill::measure_products(bench);
  foothill::measure_the_rest_of_a_layer(bench);
  foothill::measure_growth(bench);
}
