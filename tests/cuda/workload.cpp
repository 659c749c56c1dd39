#include "workload.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include "ir/interpreter.h"

namespace foothill::cuda::testing {
namespace {

constexpr int64_t kVectorElements = 16;  // of the narrowest type
constexpr size_t kGap = 64;
constexpr std::byte kGuard{0xA5};

DType part_of(DType type) {
  if (!is_complex(type)) return type;
  return type == DType::kComplex64 ? DType::kFloat : DType::kDouble;
}

double number_at(const std::byte* start, DType type) {
  return convert(Value::at(start, type), type, DType::kDouble).as<double>();
}

// As InplaceFloor of integers does.
bool stores_what_it_loads(const Task& task) { return task.operand_count() == 1 && task.program->code.size() == 2; }

}  // namespace

Value Workload::random_value(DType type, bool tame) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  constexpr std::array kSpecial{0.0, -0.0, 1.0, -1.0, kInfinity, -kInfinity, kNan, 1e-40, 6e-8, 2.5};
  const auto number = [&] { return std::normal_distribution(0.0, is_integral(type) ? 20.0 : 2.0)(random_); };
  const uint64_t kind = tame ? 2 : random_() % 8;
  if (kind == 0) return Value::of(std::array{random_(), random_()});
  const auto part = [&] { return kind == 1 ? kSpecial[random_() % kSpecial.size()] : number(); };
  return convert(Value::of(std::array{part(), part()}), DType::kComplex128, type);
}

Strides Workload::random_strides(const std::vector<int64_t>& shape, Layout layout, const Operand& operand,
                                 bool reversed) {
  Strides strides{};
  if (operand.single()) return strides;
  const bool gaps = layout == Layout::kStrided;
  int64_t step = gaps ? 1 + static_cast<int64_t>(random_() % 2) : 1;
  for (size_t k = 0; k < shape.size(); ++k) {
    const size_t d = reversed ? k : shape.size() - 1 - k;
    if ((gaps || layout == Layout::kLines) && !operand.written && random_() % 4 == 0) continue;
    strides[d] = step;
    step = step * shape[d] + (gaps ? 1 : 0);
    if (layout == Layout::kLines) step = (step / kVectorElements + 1) * kVectorElements;
  }
  return strides;
}

void Workload::add_region(DType type, int64_t shift, int64_t elements, bool tame) {
  const size_t start = (memory_.size() / kGap + 1) * kGap + shift * size_of(type);
  const size_t end = start + elements * size_of(type);
  memory_.resize(end + kGap, kGuard);
  for (size_t at = start; at < end; at += size_of(type)) {
    std::memcpy(&memory_[at], random_value(type, tame).bytes.data(), size_of(type));
  }
  regions_.push_back({start, end, type});
}

void Workload::add(const Program& program, const std::vector<int64_t>& shape, Layout layout, bool tame) {
  std::vector<Strides> strides;
  size_t leader = 0;
  const uint64_t common_shift = random_() % 16;
  bool reversed = false;
  for (const Operand& operand : program.operands) {
    if (!operand.single() && (operand.read || operand.written)) reversed = !reversed;
    if (operand.written && !operand.single()) leader = strides.size();
    strides.push_back(random_strides(shape, layout, operand, layout == Layout::kTransposed && reversed));
    int64_t elements = 1;
    for (size_t d = 0; d < shape.size(); ++d) elements += (shape[d] - 1) * strides.back()[d];
    const uint64_t shift = layout == Layout::kDense ? common_shift : random_() % 16;
    add_region(operand.type, layout == Layout::kLines ? 0 : static_cast<int64_t>(shift), elements, tame);
  }
  auto* arguments = arena_.allocate<Value>(program.arguments.size());
  for (size_t i = 0; i < program.arguments.size(); ++i) arguments[i] = random_value(program.arguments[i], true);
  tasks_.push_back({.program = &program, .arguments = arguments});
  lay_out(tasks_.back(), shape, strides, leader, arena_);
}

std::span<const Task> Workload::tasks(std::byte* base) {
  addresses_.clear();
  for (const Region& region : regions_) addresses_.push_back(base + region.start);
  std::byte* const* next = addresses_.data();
  for (Task& task : tasks_) {
    task.addresses = next;
    next += task.operand_count();
  }
  return tasks_;
}

Bytes Workload::run(Backend& backend) {
  Bytes result(memory_.size());
  std::byte* base = backend.allocate(0, Space::kDevice, memory_.size());
  const std::unique_ptr<Queue> queue = backend.make_queue(0);
  queue->copy({.to = base, .from = memory_.data(), .width = memory_.size()});
  queue->run(tasks(base));
  queue->copy({.to = result.data(), .from = base, .width = memory_.size()});
  queue->finish();
  backend.release(0, Space::kDevice, base, memory_.size());
  return result;
}

Bytes Workload::run(const std::function<void(std::span<const Task>)>& on_host) {
  Bytes result = memory_;
  on_host(tasks(result.data()));
  return result;
}

::testing::AssertionResult Workload::same(const Bytes& found, const Bytes& expected) const {
  if (expected == memory_ && !std::ranges::all_of(tasks_, stores_what_it_loads)) {
    return ::testing::AssertionFailure() << "the reference changed nothing, so the comparison shows nothing";
  }
  Bytes forgiven = found;
  for (size_t r = 0; r < regions_.size(); ++r) {
    const auto [start, end, type] = regions_[r];
    const DType part = part_of(type);
    const auto size = static_cast<size_t>(size_of(part));
    for (size_t at = start; at < end; at += size) {
      if (std::memcmp(&found[at], &expected[at], size) == 0) continue;
      const double ours = number_at(&found[at], part);
      const double theirs = number_at(&expected[at], part);
      if (!std::isnan(ours) || !std::isnan(theirs)) {
        return ::testing::AssertionFailure()
               << fmt::format("element {} of view {} ({}) is {}, but should be {}", (at - start) / size_of(type), r,
                              name_of(type), ours, theirs);
      }
      std::memcpy(&forgiven[at], &expected[at], size);
    }
  }
  if (forgiven != expected) return ::testing::AssertionFailure() << "a byte outside every view has changed";
  return ::testing::AssertionSuccess();
}

void interpret_each(std::span<const Task> tasks) {
  for (const Task& task : tasks) interpret(task);
}

Backend& cpu_backend() {
  static const std::unique_ptr<Backend> backend = make_cpu_backend(Settings::from_environment());
  return *backend;
}

}  // namespace foothill::cuda::testing
