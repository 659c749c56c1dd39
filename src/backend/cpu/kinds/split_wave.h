// The tasks of a wave that are not plain Maps, run side by side. Each queue has one of these.
#pragma once

#include <mutex>
#include <unordered_map>
#include <variant>
#include <vector>

#include "backend/cpu/engine.h"
#include "backend/cpu/kinds/attention_split.h"
#include "backend/cpu/kinds/brick_split.h"
#include "backend/cpu/kinds/byte_split.h"
#include "backend/cpu/kinds/code_split.h"
#include "backend/cpu/kinds/dot_split.h"
#include "backend/cpu/kinds/panel_split.h"
#include "backend/cpu/kinds/sort_split.h"
#include "backend/cpu/kinds/stencil_split.h"
#include "backend/cpu/kinds/thin_split.h"

namespace foothill::cpu {

class SplitWave {
 public:
  explicit SplitWave(Engine& engine) : engine_(engine) {}

  // Skips the plain Maps. Returns the first fault, if there was any. Needs a DefaultFloatMode.
  std::optional<PlacedFault> run(std::span<const Task> wave);

 private:
  using AnySplit = std::variant<CodeSplit, DotSplit, ThinSplit, StencilSplit, BrickSplit, PanelSplit, ByteSplit,
                                AttentionSplit, SortSplit>;

  Routines routines() const { return {engine_.instruction_set(), engine_.matrix_routines(), engine_.brick_routines()}; }
  void add(const Task& task);
  void add_product(const Task& task, const Product& product);
  void add_segments(const Task& task);
  void run_splits();
  void run_job(double nanoseconds);
  const Script& script_of(const Task& task);
  void take_part(size_t thread, Shares::Taker& taker);
  void run_pieces(PieceRange pieces, ThreadState& state, size_t& latest) const;

  Engine& engine_;
  Buffer own_;
  std::unordered_map<uint64_t, Script> scripts_;  // by program, and which of its operands are the same in all rows
  std::vector<AnySplit> splits_;
  std::vector<int64_t> first_pieces_;  // of each split among those of the present job, and then their number
  size_t memory_bytes_ = 0;
  std::mutex fault_mutex_;
  std::optional<PlacedFault> fault_;
  ThreadPool::Job job_ = [this](size_t thread, Shares::Taker& taker) { take_part(thread, taker); };
};

}  // namespace foothill::cpu
