// A batch that is sorted into waves and fused once, so that it can run many times with nothing left to plan.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "runtime/stream/batch.h"
#include "schedule/fuse.h"

namespace foothill::runtime {

// It never changes, so any number of streams may replay it.
class SortedBatch {
 public:
  // One call of a queue: a wave, or tasks to run in turn.
  struct Step {
    std::span<const Task> tasks;
    bool is_wave = false;
  };
  // The tasks between two commands.
  struct Section {
    std::span<const Task> recorded;
    schedule::Waves waves;
    std::vector<Step> steps;  // which cover the waves
    const Command* command;   // that follows them, or null
  };

  // The batch has no host steps.
  SortedBatch(std::shared_ptr<const Batch> batch, bool fuse, int64_t grain);

  const Batch& batch() const { return *batch_; }
  std::span<const Section> sections() const { return sections_; }

 private:
  std::shared_ptr<const Batch> batch_;
  schedule::JoinedPrograms programs_;
  std::vector<Section> sections_;
};

}  // namespace foothill::runtime
