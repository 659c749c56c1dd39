// What Foothill costs besides the work: planning, fusion that finds nothing, extra memory, and an idle runtime.
#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <ctime>
#include <functional>
#include <thread>

#include "aclnnop/aclnn_ops_math.h"
#include "device.h"
#include "schedule/fuse.h"

namespace {

constexpr int64_t kGrain = 16384;

double seconds_of(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

Tensor zeros(const Shape& shape) {
  Tensor tensor(ACL_FLOAT, shape);
  CHECK_ACL(aclrtMemset(tensor.data(), tensor.bytes(), 0, tensor.bytes()));
  return tensor;
}

// Eight in-place operators over each tensor, as in an optimiser's step. Planning reads no tensor, so there are none.
void planning(int64_t tensors) {
  using foothill::DType, foothill::Primitive, foothill::Program, foothill::ProgramBuilder, foothill::Task,
      foothill::ValueId;
  namespace schedule = foothill::schedule;
  ProgramBuilder builder;
  const ValueId x = builder.load(builder.add_operand(DType::kFloat));
  builder.store(builder.add_operand(DType::kFloat), builder.apply(Primitive::kSqrt, {x}));
  const std::unique_ptr<const Program> program = builder.finish();
  std::vector<std::array<std::byte*, 2>> addresses(tensors);
  std::vector<Task> batch;
  for (int64_t i = 0; i < 8 * tensors; ++i) {
    addresses[i % tensors].fill(reinterpret_cast<std::byte*>((i % tensors + 1) * kGrain * 8));
    batch.push_back({.program = program.get(), .count = kGrain, .addresses = addresses[i % tensors].data()});
  }
  schedule::JoinedPrograms programs;
  std::vector<double> times(21);
  for (double& time : times) time = seconds_of([&] { schedule::fuse(batch, &programs); });
  fmt::print("planning 8 operators on {} tensors: {:.0f} ns a task\n", tensors,
             median(times) * 1e9 / static_cast<double>(batch.size()));
}

// Each call reads what the last one wrote, through a shifted view.
double unfusable_seconds(const char* fuse, int64_t count) {
  setenv("FOOTHILL_FUSE", fuse, 1);
  Device device;
  const std::array buffers{zeros({count + 16}), zeros({count + 16})};
  const std::array in{buffers[0].slice(0, 16, count), buffers[1].slice(0, 16, count)};
  const std::array out{buffers[1].slice(0, 0, count), buffers[0].slice(0, 0, count)};
  const Scalar factor(1.5);
  return seconds_of([&] {
    for (int step = 0; step < 100; ++step) {
      for (int call = 0; call < 20; ++call) RUN(device, aclnnMuls, in[call % 2], factor, out[call % 2]);
      device.synchronize();
    }
  });
}

void unfusable(int64_t count) {
  std::vector<double> ratios(41);
  for (double& ratio : ratios) ratio = unfusable_seconds("1", count) / unfusable_seconds("0", count);
  fmt::print("calls of {} elements that cannot fuse: {:+.1f}% with fusion on\n", count, 100 * (median(ratios) - 1));
}

long peak_kibibytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

void memory_and_idling() {
  constexpr int64_t kSide = 16384;
  Device device;
  const Tensor x = zeros({kSide, kSide});
  const Tensor out = zeros({kSide, kSide});
  const Shape strides{1, kSide};
  const std::shared_ptr<aclTensor> turned(
      aclCreateTensor(x.shape().data(), 2, ACL_FLOAT, strides.data(), 0, ACL_FORMAT_ND, nullptr, 0, x.data()),
      aclDestroyTensor);
  const long before = peak_kibibytes();
  RUN(device, aclnnMuls, x, Scalar(2.0), out);
  RUN(device, aclnnMuls, turned.get(), Scalar(2.0), out);
  RUN(device, aclnnMuls, x.slice(1, 1, 100), Scalar(2.0), out.slice(1, 0, 100));
  device.synchronize();
  fmt::print("dense, transposed and sliced calls on 1 GiB: {} KiB beyond the tensors\n", peak_kibibytes() - before);

  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  const std::clock_t start = std::clock();
  std::this_thread::sleep_for(std::chrono::seconds(2));
  fmt::print("idle for 2 s: {} us of CPU time\n", (std::clock() - start) * 1'000'000 / CLOCKS_PER_SEC);
}

}  // namespace

int main() {
  memory_and_idling();
  for (const int64_t tensors : {1000, 10000}) planning(tensors);
  for (const int64_t count : {kGrain / 16, kGrain, 4 * kGrain, 16 * kGrain}) unfusable(count);
}
