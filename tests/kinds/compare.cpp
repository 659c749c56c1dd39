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

Outcome run_on(Queue& queue, std::span<const Sample> wave) {
  Outcome outcome;
  Arena arena;
  queue.run(tasks_on_copies(wave, outcome.memories, arena));
  try {
    queue.finish();
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), ACL_ERROR_RT_VECTOR_CORE_EXCEPTION);
    outcome.fault = error.what();
  }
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
    const Outcome found = run_on(*processor.queue, wave);
    ASSERT_EQ(found.fault, wanted.fault) << wave[0].describe();
    if (processor.threads == 1) alone = found;
    for (size_t i = 0; i < wave.size(); ++i) {
      if (processor.threads == 1) expect_agreement(wave[i], found.memories[i], wanted.memories[i], tolerance);
      ASSERT_TRUE(found.memories[i] == alone.memories[i]) << "one thread gives other bits\n" << wave[i].describe();
    }
    if (testing::Test::HasFailure()) return;
  }
}

Queue& any_queue() { return *processors().end()[-2].queue; }

}  // namespace foothill::test
