// A graph: a finished recording, sorted into waves and fused once, so that a replay has nothing left to plan.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "runtime/graph/recording.h"
#include "schedule/fuse.h"

namespace foothill::runtime {

// It never changes, so any number of streams may replay it.
class Graph {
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

  Graph(std::shared_ptr<const Recording> recording, bool fuse, int64_t grain);

  const Recording& recording() const { return *recording_; }
  std::span<const Section> sections() const { return sections_; }

 private:
  std::shared_ptr<const Recording> recording_;
  schedule::JoinedPrograms programs_;
  std::vector<Section> sections_;
};

}  // namespace foothill::runtime
