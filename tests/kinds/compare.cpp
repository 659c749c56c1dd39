#include "kinds/compare.h"

#include <gtest/gtest.h>

#include <array>
#include <cmath>

#include "backend/cpu/instruction_set.h"
#include "core/error.h"
#include "ir/interpreter.h"

namespace foothill::test {
namespace {

constexpr std::array kThreadCounts{1, 2, 5};

struct Processor {
  Simd simd;
  int threads;
  std::unique_ptr<Backend> backend;
  std::unique_ptr<Queue> queue;
};

// By target, with the best last, and then by the number of threads.
std::vector<Processor>& processors() {
  static std::vector<Processor> all = [] {
    std::vector<Processor> found;
    if (const Settings settings = Settings::from_environment(); settings.backend == BackendKind::kCuda) {
      Processor& gpu = found.emplace_back(Processor{Simd::kScalar, 1, make_backend(settings), nullptr});
      gpu.queue = gpu.backend->make_queue(0);
      return found;
    }
    for (const Simd simd : {Simd::kScalar, Simd::kNeon, Simd::kAvx2, Simd::kAvx512, Simd::kAmx}) {
      if (cpu::best_instruction_set(simd).simd != simd) continue;
      for (const int threads : kThreadCounts) {
        Settings settings;
        settings.simd = simd;
        settings.threads = threads;
        Processor& processor = found.emplace_back(Processor{simd, threads, make_cpu_backend(settings), nullptr});
        processor.queue = processor.backend->make_queue(0);
      }
    }
    return found;
  }();
  return all;
}

struct Outcome {
  std::vector<Memory> memories;  // by sample
  std::string fault;
};

std::vector<Task> tasks_on_copies(std::span<const Sample> wave, std::vector<Memory>& memories, Arena& arena) {
  std::vector<Task> tasks;
  for (const Sample& sample : wave) tasks.push_back(sample.task_on(memories.emplace_back(sample.memory), arena));
  return tasks;
}

Outcome interpreted(std::span<const Sample> wave) {
  Outcome outcome;
  Arena arena;
  for (const Task& task : tasks_on_copies(wave, outcome.memories, arena)) {
    const std::optional<Fault> fault = interpret(task);
    if (!fault || !outcome.fault.empty()) continue;
    outcome.fault = fmt::format("the sample found the index {}, but the dimension that it indexes has size {}",
                                fault->index, fault->extent);
  }
  return outcome;
}

Outcome run_on(const Processor& processor, std::span<const Sample> wave) {
  Outcome outcome;
  Placed placed(*processor.backend, wave);
  processor.queue->run(placed.tasks());
  try {
    processor.queue->finish();
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), ACL_ERROR_RT_VECTOR_CORE_EXCEPTION);
    outcome.fault = error.what();
  }
  outcome.memories = placed.memories();
  return outcome;
}

std::array<double, 2> parts_of(const Value& value, DType type) {
  return convert(value, type, DType::kComplex128).as<std::array<double, 2>>();
}

// The gap between neighbouring numbers of a type is at most this.
double spacing_near(double number, DType type) {
  if (type == DType::kFloat16) return std::max(std::abs(number) * 0x1p-10, 0x1p-24);
  return std::abs(number) * (type == DType::kBFloat16 ? 0x1p-7 : 0x1p-23);
}

bool agree(const Value& found, const Value& wanted, DType type, Tolerance tolerance) {
  if (found == wanted) return true;
  if (is_integral(type)) return false;
  return std::ranges::equal(parts_of(found, type), parts_of(wanted, type), [&](double a, double b) {
    if (!std::isfinite(b)) return std::isnan(b) ? std::isnan(a) : a == b;
    if (!tolerance) return a == b && std::signbit(a) == std::signbit(b);
    return std::abs(a - b) <= *tolerance + spacing_near(b, type);
  });
}

void expect_agreement(const Sample& sample, const Memory& found, const Memory& wanted, Tolerance tolerance) {
  std::vector<bool> compared(found.size());
  for (size_t slot = 0; slot < sample.arrays.size(); ++slot) {
    const Array& array = sample.arrays[slot];
    if (!sample.program->operands[slot].written) continue;
    compared[array.block] = true;
    const int64_t size = size_of(array.type);
    // Attention's results are means of weights, and this is their sum, whose error grows with it.
    const bool is_total = sample.program->kind == Kind::kAttention && slot == attention::kTotal;
    for (size_t at = 0; at < found[array.block].size(); at += size) {
      const Value a = Value::at(&found[array.block][at], array.type);
      const Value b = Value::at(&wanted[array.block][at], array.type);
      if (agree(a, b, array.type, is_total ? *tolerance * std::max(1.0, double{b.as<float>()}) : tolerance)) continue;
      FAIL() << fmt::format("element {} of operand {}'s block is {}, and the interpreter has {}\n{}", at / size, slot,
                            parts_of(a, array.type)[0], parts_of(b, array.type)[0], sample.describe());
    }
  }
  for (size_t block = 0; block < found.size(); ++block)
    ASSERT_TRUE(compared[block] || found[block] == wanted[block]) << "an input has changed\n" << sample.describe();
}

}  // namespace

void expect_as_interpreted(std::span<const Sample> wave, Tolerance tolerance) {
  const Outcome wanted = interpreted(wave);
  Outcome alone;
  for (const Processor& processor : processors()) {
    SCOPED_TRACE(fmt::format("SIMD {}, {} threads", name_of(processor.simd), processor.threads));
    const Outcome found = run_on(processor, wave);
    ASSERT_EQ(found.fault, wanted.fault) << wave[0].describe();
    if (processor.threads == 1) alone = found;
    for (size_t i = 0; i < wave.size(); ++i) {
      if (processor.threads == 1) expect_agreement(wave[i], found.memories[i], wanted.memories[i], tolerance);
      ASSERT_TRUE(found.memories[i] == alone.memories[i]) << "one thread gives other bits\n" << wave[i].describe();
    }
    if (testing::Test::HasFailure()) return;
  }
}

// The CPU works on the copies themselves, so that the address sanitizer sees any step beyond them.
Placed::Placed(Backend& backend, std::span<const Sample> samples)
    : backend_(backend), tasks_(tasks_on_copies(samples, memories_, arena_)) {
  for (size_t i = 0; i < samples.size() && backend.is_asynchronous(); ++i) {
    const size_t first = blocks_.size();
    for (std::vector<std::byte>& host : memories_[i]) {
      blocks_.push_back({host.data(), backend.allocate(0, Space::kDevice, host.size()), host.size()});
      backend.copy(0, {.to = blocks_.back().device, .from = host.data(), .width = host.size()});
    }
    std::vector<std::byte*> addresses;
    for (size_t slot = 0; slot < samples[i].arrays.size(); ++slot) {
      const Block& block = blocks_[first + samples[i].arrays[slot].block];
      addresses.push_back(block.device + (tasks_[i].addresses[slot] - block.host));
    }
    tasks_[i].addresses = arena_.copy(addresses.data(), addresses.size());
  }
}

Placed::~Placed() {
  for (const Block& block : blocks_) backend_.release(0, Space::kDevice, block.device, block.bytes);
}

const std::vector<Memory>& Placed::memories() {
  for (const Block& block : blocks_) backend_.copy(0, {.to = block.host, .from = block.device, .width = block.bytes});
  return memories_;
}

Backend& any_backend() { return *processors()[std::max<size_t>(processors().size(), 2) - 2].backend; }

}  // namespace foothill::test
