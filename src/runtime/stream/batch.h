// A batch: what a stream has been given since it last started work.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "backend/backend.h"
#include "ir/task_sink.h"
#include "runtime/stream/scratch.h"

namespace foothill::runtime {

class Graph;

// Stores the time at which the stream gets here.
struct Stamp {
  std::shared_ptr<std::unique_ptr<Timestamp>> time;  // null for an event without timing
};

// Runs on the stream's own thread once all earlier work is done, and may block.
using HostStep = std::function<void()>;

// Runs a graph.
struct Replay {
  std::shared_ptr<const Graph> graph;
};

// Does nothing but keep the tasks before it apart from those after it.
struct Fence {};

// What is queued besides tasks. No task is fused or moved across one.
struct Command {
  std::variant<Copy, Fill, Stamp, HostStep, Replay, Fence> action;
  std::shared_ptr<void> buffer{};  // host memory of the runtime's that a copy uses
  const char* name = "";
  uint64_t position = 0;
  size_t tasks_before = 0;
};

class Batch final : public TaskSink {
 public:
  explicit Batch(Scratch& scratch) : scratch_(scratch) {}

  // Takes what add_tasks(Batch&) gives, or nothing if that throws.
  template <class AddTasks>
  void add_call(uint64_t position, AddTasks add_tasks) {
    const size_t tasks_before = tasks_.size();
    const size_t commands_before = commands_.size();
    position_ = position;
    try {
      add_tasks(*this);
    } catch (...) {
      tasks_.resize(tasks_before);
      commands_.resize(commands_before);
      throw;
    }
  }
  void add_command(Command command);
  // Between two tasks of the call that is being added.
  void add_fence(const char* name) { add_command({.action = Fence{}, .name = name, .position = position_}); }
  // For the trace.
  void describe_call(uint64_t position, const std::string& text) { descriptions_[position] = text; }
  void clear();

  std::span<const Task> tasks() const { return tasks_; }
  std::span<const Command> commands() const { return commands_; }
  const std::string& description(uint64_t position) const { return descriptions_.at(position); }
  bool has_host_steps() const { return has_host_steps_; }
  bool is_full() const { return tasks_.size() + commands_.size() >= kMostEntries || held_bytes_ >= kMostHeldBytes; }
  // The position of the last call that writes these bytes, or if `to_write` reads them. 0 if there is none.
  uint64_t last_conflict(const Footprint& bytes, bool to_write) const;

  void add(const Task& task) override {
    tasks_.push_back(task.copy_to(arena_));
    tasks_.back().call = position_;
  }
  std::byte* scratch(Area area, size_t bytes) override;

 private:
  static constexpr size_t kMostEntries = 65536;
  static constexpr size_t kMostHeldBytes = 256 << 20;

  Scratch& scratch_;
  uint64_t position_ = 0;
  std::vector<Task> tasks_;
  std::vector<Command> commands_;
  std::map<uint64_t, std::string> descriptions_;
  Arena arena_;
  std::array<std::vector<std::shared_ptr<Block>>, 2> scratch_blocks_;  // by area, the largest last
  size_t held_bytes_ = 0;
  bool has_host_steps_ = false;
};

}  // namespace foothill::runtime
