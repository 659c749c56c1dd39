// A batch: what a stream has been given since it last started work.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "backend/backend.h"
#include "check/access.h"
#include "core/footprint_index.h"
#include "ir/cost.h"
#include "ir/task_sink.h"
#include "runtime/memory/scratch.h"
#include "runtime/stream/replaceable_work.h"
#include "trace/trace.h"

namespace foothill::runtime {

class SortedBatch;
class Stream;

// Stores the time at which the stream gets here.
struct Stamp {
  std::shared_ptr<std::unique_ptr<Timestamp>> time;  // null for an event without timing
};

// Runs on the stream's own thread once all earlier work is done, and may block.
using HostStep = std::function<void()>;

// Has the device hold later work back until another stream has passed the mark.
struct Follow {
  std::shared_ptr<const Mark> mark;
};

// Runs work that was captured.
struct Replay {
  std::shared_ptr<const SortedBatch> work;
};

// Runs what a task group holds when the stream gets here.
struct GroupReplay {
  std::shared_ptr<const ReplaceableWork> work;
  // A device may still be running that version after the next update.
  std::shared_ptr<ReplaceableWork::Version> ran = std::make_shared<ReplaceableWork::Version>();
};

// Runs a user's kernel. What that touches is not known, so it counts as writing all of its command's reach.
using Launch = std::shared_ptr<const KernelLaunch>;

// Does nothing but keep the tasks before it apart from those after it.
struct Fence {};

// What a host step waits for, so that another wait can tell whether it would ever end.
struct Awaited {
  Awaited() = default;
  Awaited(std::shared_ptr<Stream> other, uint64_t place) : stream(std::move(other)), position(place) {}
  static Awaited the_program() {
    Awaited awaited;
    awaited.program = true;
    return awaited;
  }

  bool program = false;              // the user's code, or another rank's
  std::shared_ptr<Stream> stream{};  // or this place on another stream
  uint64_t position = 0;
  // Or a value, for which this answers Stream::is_held_before().
  std::function<bool(const Stream* own, int depth)> is_held{};
};

// What is queued besides tasks. No task is fused or moved across one.
struct Command {
  std::variant<Copy, Fill, Stamp, HostStep, Follow, Replay, GroupReplay, Launch, Fence> action;
  std::shared_ptr<void> buffer{};  // memory that has to last until it has run
  Awaited awaited{};
  std::span<const check::Access> accesses{};  // of a host step, which `buffer` holds
  std::shared_ptr<const Reach> reach{};       // of a launch, or of the launches in a replay
  const char* category = "wait";              // of a host step, in a trace
  bool passes_on_failure = false;             // so that it runs even on a stream that drops its work
  const char* name = "";
  uint64_t position = 0;
  size_t tasks_before = 0;
};

// Whether it may wait for the program, and so needs the stream's own thread.
inline bool may_hold_stream(const Command& command) {
  const auto* launch = std::get_if<Launch>(&command.action);
  return launch != nullptr ? (*launch)->kernel->polls : std::holds_alternative<HostStep>(command.action);
}

inline bool is_replay(const Command& command) {
  return std::holds_alternative<Replay>(command.action) || std::holds_alternative<GroupReplay>(command.action);
}

// Those at the start that one call has queued. There is at least one task.
inline std::span<const Task> first_call_of(std::span<const Task> tasks) {
  size_t size = 1;
  while (size < tasks.size() && tasks[size].call == tasks[0].call) ++size;
  return tasks.first(size);
}

class Batch final : public TaskSink {
 public:
  explicit Batch(Scratch& scratch)
      : scratch_(scratch), most_cost_(kMostSeconds * scratch.processor().backend->cost_per_second()) {}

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
  struct Description {
    std::string text;
    Trace::Origin origin;
  };
  void describe_call(uint64_t position, const std::string& text) {
    descriptions_[position] = {text, Trace::Origin::here()};
  }
  void clear();

  std::span<const Task> tasks() const { return tasks_; }
  std::span<const Command> commands() const { return commands_; }
  // Null for a call that was queued while nothing was being traced.
  const Description* description(uint64_t position) const {
    const auto found = descriptions_.find(position);
    return found != descriptions_.end() ? &found->second : nullptr;
  }
  bool has_host_steps() const { return has_host_steps_; }
  bool has_launches() const { return has_launches_; }
  size_t held_bytes() const { return held_bytes_; }
  bool is_full() const {
    return tasks_.size() + commands_.size() >= kMostEntries || held_bytes_ >= kMostHeldBytes || cost_ >= most_cost_;
  }
  // The position of the last call that writes these bytes, or if `to_write` reads them. 0 if there is none. One
  // thread at a time may ask.
  uint64_t last_conflict(const Footprint& bytes, bool to_write) const;

  void add(const Task& task) override {
    tasks_.push_back(task.copy_to(arena_));
    tasks_.back().call = position_;
    add_cost(cost_of(task));
  }
  std::byte* scratch(Area area, size_t bytes) override;

 private:
  // For a batch that is asked about again and again.
  struct Index {
    struct Use {
      Footprint bytes;
      uint64_t position;
    };
    std::array<FootprintIndex<Use>, 2> uses;  // the reads and the writes
    std::map<const SortedBatch*, uint64_t> replays;
    std::map<const ReplaceableWork*, uint64_t> groups;
    std::map<const Reach*, uint64_t> reaches;
    size_t tasks = 0;  // that are in it
    size_t commands = 0;
  };

  void add_cost(int64_t cost) { cost_ = std::min(cost_ + std::min(cost, most_cost_), most_cost_); }
  void extend_index() const;

  static constexpr int kScansBeforeIndex = 8;
  static constexpr size_t kMostEntries = 65536;
  static constexpr size_t kMostHeldBytes = 256 << 20;
  // A program that is told to end waits for its queue first.
  static constexpr int64_t kMostSeconds = 2;

  Scratch& scratch_;
  int64_t most_cost_;
  int64_t cost_ = 0;
  uint64_t position_ = 0;
  std::vector<Task> tasks_;
  std::vector<Command> commands_;
  std::map<uint64_t, Description> descriptions_;
  Arena arena_;
  std::array<std::vector<std::shared_ptr<Block>>, 2> scratch_blocks_;  // by area, the largest last
  mutable int scans_ = 0;
  mutable Index index_;
  size_t held_bytes_ = 0;
  bool has_host_steps_ = false;
  bool has_launches_ = false;
};

}  // namespace foothill::runtime
