#include "backend/cpu/queue.h"

#include <chrono>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>

#include "backend/cpu/kinds/split_wave.h"
#include "backend/cpu/map/prefetch.h"
#include "backend/cpu/map/tables.h"
#include "backend/cpu/user/launcher.h"
#include "core/error.h"
#include "core/float_mode.h"

namespace foothill::cpu {
namespace {

class ClockReading final : public Timestamp {
 public:
  double milliseconds_since(const Timestamp& earlier) const override {
    return std::chrono::duration<double, std::milli>(time_ - static_cast<const ClockReading&>(earlier).time_).count();
  }

 private:
  std::chrono::steady_clock::time_point time_ = std::chrono::steady_clock::now();
};

// A small tensor is over before the processor's own prefetcher has caught on.
void prefetch_start(const Task& task) {
  constexpr size_t kMostBytes = 512;
  for (size_t i = 0; i < task.operand_count() && task.layout == nullptr; ++i) {
    if (!task.operand(i).read) continue;
    const ByteRange range = task.range(i);
    prefetch_bytes(task.addresses[i], static_cast<int64_t>(std::min<size_t>(range.end - range.begin, kMostBytes)));
  }
}

// Does everything at once, on the calling thread and the engine's.
class CpuQueue final : public Queue {
 public:
  CpuQueue(Engine& engine, const Translation& translation)
      : engine_(engine), walker_(engine.instruction_set()), split_wave_(engine), launcher_(engine, translation) {}

  void run(std::span<const Task> wave) override {
    if (wave.size() == 1) return run_in_turn(wave);
    const DefaultFloatMode float_mode;
    bool has_maps_run = false;
    try {
      prepare(wave);
      if (!works_.empty()) Engine::Wave(engine_, works_, walker_).run();
      has_maps_run = true;
      if (works_.size() < wave.size()) run_splits(wave);
    } catch (const std::bad_alloc&) {
      // A job gets its memory before it starts. Without it, those tasks still run that need less.
      for (const Task& task : wave) {
        if (!task.program->plain || !has_maps_run) run_in_turn({&task, 1});
      }
    }
  }

  void run_in_turn(std::span<const Task> tasks) override {
    const DefaultFloatMode float_mode;
    for (const Task& task : tasks) {
      if (&task != &tasks.back()) prefetch_start(*std::next(&task));
      try {
        run_alone(task);
      } catch (const std::bad_alloc&) {
        lacked_memory_ = true;
      }
    }
  }

  void launch(const KernelLaunch& launch, const Reach& reach) override { launcher_.run(launch, reach); }
  void copy(const Copy& copy) override { engine_.copy(copy); }
  void fill(const Fill& fill) override { engine_.fill(fill); }
  std::unique_ptr<Timestamp> timestamp() override { return std::make_unique<ClockReading>(); }

  void finish() override {
    if (std::exchange(lacked_memory_, false)) throw std::bad_alloc();
    if (!fault_) return;
    const NamedFault fault = *std::exchange(fault_, std::nullopt);
    throw_fault(fault.name, {fault.index, fault.extent});
  }

 private:
  // Fusion can make programs without end.
  static constexpr size_t kMostKernels = 2048;

  struct NamedFault : Fault {
    const char* name;
  };

  void run_alone(const Task& task) {
    if (!task.program->plain) return run_splits({&task, 1});
    forget_kernels_if_many();
    const Kernel& kernel = kernel_of(*task.program);
    if (!worth_sharing(task, kernel) && !task.program->has_total) return walker_.run_alone({task, kernel});
    prepare({&task, 1});
    Engine::Wave(engine_, works_, walker_).run();
  }

  void run_splits(std::span<const Task> wave) {
    const std::optional<PlacedFault> fault = split_wave_.run(wave);
    if (fault && !fault_) fault_ = {{fault->index, fault->extent}, fault->task->name};
  }

  // Of the wave's plain Maps.
  void prepare(std::span<const Task> wave) {
    forget_kernels_if_many();
    works_.clear();
    lookups_.clear();
    for (const Task& task : wave) {
      if (!task.program->plain) continue;
      const Kernel* kernel = &kernel_of(*task.program);
      if (auto lookup = tables_.find(task, *kernel, walker_)) kernel = lookups_.emplace_back(std::move(lookup)).get();
      works_.emplace_back(task, *kernel);
    }
  }

  const Kernel& kernel_of(const Program& program) {
    if (program.id != latest_id_) {
      auto found = kernels_.find(program.id);
      if (found == kernels_.end())
        found = kernels_.emplace(program.id, compile(program, engine_.instruction_set())).first;
      latest_ = &found->second;
      latest_id_ = program.id;
    }
    return *latest_;
  }

  void forget_kernels_if_many() {
    if (kernels_.size() <= kMostKernels) return;
    kernels_.clear();
    latest_id_ = 0;
  }

  Engine& engine_;
  Walker walker_;
  SplitWave split_wave_;
  Launcher launcher_;
  std::optional<NamedFault> fault_;  // the first since the last finish()
  bool lacked_memory_ = false;       // likewise, for some task
  Tables tables_;
  std::vector<Work> works_;
  std::vector<std::shared_ptr<const Kernel>> lookups_;
  std::unordered_map<uint64_t, Kernel> kernels_;
  uint64_t latest_id_ = 0;
  const Kernel* latest_ = nullptr;
};

}  // namespace

std::unique_ptr<Queue> make_queue(Engine& engine, const Translation& translation) {
  return std::make_unique<CpuQueue>(engine, translation);
}

}  // namespace foothill::cpu
