// Hands the parts of a stream's batches to the back end's queue.
#pragma once

#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>

#include "runtime/stream/batch.h"
#include "schedule/fuse.h"
#include "trace/trace.h"

namespace foothill::runtime {

// Where a stream's work goes on the timeline.
struct Track {
  std::shared_ptr<Trace> trace;
  int stream = 0;
  int device = 0;
};

class Runner {
 public:
  Runner(const Processor& processor, bool fuse, Track track);

  // Any thread may ask.
  bool is_traced() const { return track_.trace->is_on(); }

  // Both leave the work under way.
  void run(const Batch& batch, std::span<const Task> tasks);
  void run(const Batch& batch, const Command& command);
  // Waits for the work, and throws its first failure.
  void finish();
  // In place of finish() on an asynchronous back end: marks the end of the work, and waits for nothing.
  std::shared_ptr<const Mark> mark();

 private:
  void run_command(const Batch& batch, const Command& command);
  void run_call(std::span<const Task> tasks);
  // `waves` were made of `queued`, which are tasks of the batch.
  void run_waves(const Batch& batch, std::span<const Task> queued, const schedule::Waves& waves);
  void replay(const std::shared_ptr<const SortedBatch>& work);
  void run_sections(const SortedBatch& work);
  // A failure waits for finish(), so that the rest of the batch still runs.
  template <class Work>
  void keeping_failure(Work work) noexcept;
  // Waits for the work.
  void drain() noexcept;
  Trace::Time start_of_span() const { return traces_ ? Trace::now() : Trace::Time(); }
  void end_span(Trace::Span span, Trace::Time start);

  std::shared_ptr<Backend> backend_;
  std::unique_ptr<Queue> queue_;
  struct Replays {
    uint64_t count = 0;
    std::function<void()> recorded{};  // by the queue
  };
  std::map<std::weak_ptr<const SortedBatch>, Replays, std::owner_less<>> replays_;
  schedule::JoinedPrograms programs_;
  int64_t grain_;
  bool fuses_;
  std::exception_ptr failure_;
  Track track_;
  const Reach* reach_ = nullptr;              // of the command in hand
  bool traces_ = false;                       // the work in hand, since a profiler may start or stop at any time
  std::optional<Trace::Origin> replayed_by_;  // stands for the origins of a graph's calls
};

// Whether the calling thread is inside a user's host function, where a wait would never end.
bool in_host_step();

}  // namespace foothill::runtime
