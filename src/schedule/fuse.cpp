#include "schedule/fuse.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "schedule/cells.h"
#include "schedule/group.h"

namespace foothill::schedule {
namespace {

constexpr uint32_t kNone = UINT32_MAX;

// Sorts tasks into waves and groups, in one pass in batch order.
//
// Each cell of memory remembers its last writer and the readers since, which gives a task its dependencies. The task
// then tries to join all the groups that it depends on in the latest such wave. If it can, they become one group in
// that wave. If not, it starts a group in the next wave. A group of an earlier wave is pulled in too, if it fits and no
// other group depends on it. For example:
//
//   1. b = 2 * a           depends on nothing                         wave 0: {1}
//   2. d = sqrt(c)         depends on nothing                         wave 0: {1} {2}
//   3. e = b + d           sees b and d as they were written: joins   wave 0: {1 2 3}
//   4. f = transpose(e)    sees e through another view: cannot join   wave 1: {4}
//
// Groups are the sets of a union-find forest over the tasks.
class WaveSorter {
 public:
  WaveSorter(std::span<const Task> batch, const Cells& cells, JoinedPrograms* programs)
      : batch_(batch), programs_(programs), history_(cells.count) {
    nodes_.reserve(batch.size());
    // Growing would copy them, and only the pages in use take memory.
    groups_.reserve(batch.size());
    std::span<const Cells::Span> rest = cells.spans;
    for (const Task& task : batch) {
      place(task, rest.first(task.operand_count()));
      rest = rest.subspan(task.operand_count());
    }
  }

  void append_to(Waves& waves) const {
    std::vector<size_t> next(waves_ + 1);
    for (const Node& node : nodes_) next[node.wave + 1] += node.group != kNone ? 1 : 0;
    next[0] = waves.tasks.size();
    std::partial_sum(next.begin(), next.end(), next.begin());
    const size_t first_wave = waves.ends.size();
    const size_t first_task = waves.wave_of.size();
    waves.ends.insert(waves.ends.end(), next.begin() + 1, next.end());
    waves.tasks.resize(next.back());
    waves.wave_of.resize(first_task + batch_.size());
    for (const Node& node : nodes_) {
      if (node.group == kNone) continue;
      const Group& group = groups_[node.group];
      waves.tasks[next[node.wave]++] = group.to_task(programs_, waves.arena);
      for (const Task* member : group.members())
        waves.wave_of[first_task + (member - batch_.data())] = first_wave + node.wave;
    }
  }

 private:
  // One for each task. A group's root is its latest member, and only a root has a `group`.
  struct Node {
    uint32_t parent;
    uint32_t group = kNone;
    uint32_t wave = 0;
    uint32_t seen_by = kNone;  // the last task to list it as a dependency
    bool awaited = false;      // another group depends on it, so it cannot move to a later wave
  };
  struct Cell {
    uint32_t writer = kNone;
    uint32_t readers = kNone;  // since that write: a list in `reads_`
  };
  struct Read {
    uint32_t task;
    uint32_t next;
  };

  uint32_t root(uint32_t task) {
    while (nodes_[task].parent != task) task = nodes_[task].parent = nodes_[nodes_[task].parent].parent;
    return task;
  }

  void depend(uint32_t task, uint32_t on) {
    if (on == kNone || on == task) return;
    on = root(on);
    if (std::exchange(nodes_[on].seen_by, task) != task) dependencies_.push_back(on);
  }

  void find_dependencies(uint32_t index, const Task& task, std::span<const Cells::Span> cells) {
    dependencies_.clear();
    for (size_t i = 0; i < cells.size(); ++i) {
      for (uint32_t c = cells[i].begin; c < cells[i].end; ++c) {
        Cell& cell = history_[c];
        depend(index, cell.writer);
        if (task.operand(i).written) {
          for (uint32_t read = cell.readers; read != kNone; read = reads_[read].next) depend(index, reads_[read].task);
          cell = {.writer = index};
        } else {
          reads_.push_back({index, std::exchange(cell.readers, static_cast<uint32_t>(reads_.size()))});
        }
      }
    }
  }

  void place(const Task& task, std::span<const Cells::Span> cells) {
    const auto index = static_cast<uint32_t>(nodes_.size());
    Node& node = nodes_.emplace_back(Node{.parent = index});
    find_dependencies(index, task, cells);
    for (const uint32_t other : dependencies_) node.wave = std::max(node.wave, nodes_[other].wave);

    // The task can share the wave of its latest dependencies only by joining every one of them.
    Group group(task, cells);
    const auto is_latest = [&](uint32_t other) { return nodes_[other].wave == node.wave; };
    const auto joins = [&](uint32_t other) { return programs_ != nullptr && group.join(groups_[nodes_[other].group]); };
    const bool joined =
        std::ranges::all_of(dependencies_, [&](uint32_t other) { return !is_latest(other) || joins(other); });
    if (!joined) {
      group = Group(task, cells);
      ++node.wave;
    }
    for (const uint32_t other : dependencies_) {
      Node& earlier = nodes_[other];
      if (is_latest(other) || (!earlier.awaited && joins(other))) {
        earlier.parent = index;
        node.awaited = node.awaited || earlier.awaited;
        spare_groups_.push_back(std::exchange(earlier.group, kNone));
      } else {
        earlier.awaited = true;
      }
    }
    node.group = keep(group);
    waves_ = std::max(waves_, node.wave + 1);
  }

  uint32_t keep(const Group& group) {
    if (spare_groups_.empty()) {
      groups_.push_back(group);
      return static_cast<uint32_t>(groups_.size() - 1);
    }
    const uint32_t slot = spare_groups_.back();
    spare_groups_.pop_back();
    groups_[slot] = group;
    return slot;
  }

  std::span<const Task> batch_;
  JoinedPrograms* programs_;
  std::vector<Cell> history_;
  std::vector<Read> reads_;
  std::vector<Node> nodes_;
  std::vector<Group> groups_;
  std::vector<uint32_t> spare_groups_;
  std::vector<uint32_t> dependencies_;
  uint32_t waves_ = 0;
};

void sort_into_waves(std::span<const Task> batch, JoinedPrograms* programs, Waves& waves) {
  // Many views that each span many others would take quadratic time. Such a batch is sorted in halves, which
  // have fewer cells.
  constexpr size_t kMostCellsPerOperand = 32;
  const Cells cells = cut_into_cells(batch);
  if (cells.covered <= kMostCellsPerOperand * cells.spans.size())
    return WaveSorter(batch, cells, programs).append_to(waves);
  sort_into_waves(batch.first(batch.size() / 2), programs, waves);
  sort_into_waves(batch.subspan(batch.size() / 2), programs, waves);
}

}  // namespace

Waves fuse(std::span<const Task> batch, JoinedPrograms* programs) {
  Waves waves;
  sort_into_waves(batch, programs, waves);
  return waves;
}

}  // namespace foothill::schedule
