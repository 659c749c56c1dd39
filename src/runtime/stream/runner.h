// Takes the parts of a stream's batches through fusion to the back end.
#pragma once

#include <memory>
#include <span>

#include "runtime/stream/batch.h"
#include "schedule/fuse.h"
#include "trace/trace.h"

namespace foothill::runtime {

class Runner {
 public:
  Runner(const Processor& processor, bool fuse, std::shared_ptr<Trace> trace, int track);

  // The tasks of a batch's first call, as soon as it is made. If the stream's last batches had nothing to fuse, there
  // is no point in waiting for more, so they may start now.
  void preview(std::span<const Task> tasks) noexcept;
  // Both leave the work under way.
  void run(const Batch& batch, std::span<const Task> tasks);
  void run(const Command& command);
  void finish() { queue_->finish(); }

 private:
  void run_call(std::span<const Task> tasks);
  // Returns the number of passes that the tasks became.
  size_t run_fused(const Batch& batch, std::span<const Task> tasks);
  void trace_tasks(const Batch& batch, std::span<const Task> queued, std::span<const Task> passes, Trace::Time start);

  std::shared_ptr<Backend> backend_;
  std::unique_ptr<Queue> queue_;
  schedule::JoinedPrograms programs_;
  bool fuse_;
  int64_t grain_;
  int fruitless_ = 0;  // plans in a row that left each task in a wave of its own
  int batches_to_skip_ = 0;
  int nothing_to_fuse_ = 0;  // batches in a row
  bool first_has_started_ = false;
  std::shared_ptr<Trace> trace_;
  int track_;
};

// Whether the calling thread is inside a user's host function, where a wait would never end.
bool in_host_step();

}  // namespace foothill::runtime
