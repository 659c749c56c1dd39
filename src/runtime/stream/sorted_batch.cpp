#include "runtime/stream/sorted_batch.h"

#include "runtime/stream/planning_policy.h"

namespace foothill::runtime {
namespace {

// Neighbouring waves that are not worth sharing among threads become one step.
std::vector<SortedBatch::Step> steps_of(const schedule::Waves& waves, int64_t grain) {
  std::vector<SortedBatch::Step> steps;
  for (size_t i = 0; i < waves.ends.size(); ++i) {
    const std::span<const Task> wave = waves.wave(i);
    if (wave.empty()) continue;
    const bool is_wave = worth_waves(wave, grain);
    if (is_wave || steps.empty() || steps.back().is_wave) {
      steps.push_back({wave, is_wave});
    } else {
      steps.back().tasks = {steps.back().tasks.data(), steps.back().tasks.size() + wave.size()};
    }
  }
  return steps;
}

}  // namespace

SortedBatch::SortedBatch(std::shared_ptr<const Batch> batch, bool fuse, int64_t grain) : batch_(std::move(batch)) {
  size_t done = 0;
  const auto add_section = [&](size_t end, const Command* command) {
    const std::span<const Task> tasks = batch_->tasks().subspan(done, end - done);
    sections_.push_back({tasks, schedule::fuse(tasks, fuse ? &programs_ : nullptr), {}, command});
    done = end;
  };
  for (const Command& command : batch_->commands()) add_section(command.tasks_before, &command);
  add_section(batch_->tasks().size(), nullptr);
  for (Section& section : sections_) section.steps = steps_of(section.waves, grain);
}

}  // namespace foothill::runtime
