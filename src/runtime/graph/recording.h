// The work that a capture has stored, and the memory that this work needs.
#pragma once

#include <functional>
#include <set>
#include <vector>

#include "check/access.h"
#include "runtime/memory/allocations.h"
#include "runtime/stream/sorted_batch.h"

namespace foothill::runtime {

// Calls are kept in the order in which they were made, which satisfies every event between the captured streams.
class Recording {
 public:
  explicit Recording(const Processor& processor) : scratch_(processor), batch_(scratch_) {}

  // These keep the live allocations that the work touches in being, and store nothing if they throw.
  void add_call(const std::function<void(Batch&)>& add_tasks, const std::string& description, const Allocations& live);
  void add_transfer(Command command, const Allocations& live);
  void add_launch(Command command, const Allocations& live);
  void keep(ByteRange bytes, const Allocations& live);
  // In check mode: what the latest call does.
  void add_work(check::Work work) { work_.push_back(std::move(work)); }

  // For a replay: the memory that is live now, and that which only this keeps. Null if it has no launch.
  std::shared_ptr<const Reach> reach(Allocations& live) const;

  bool empty() const { return calls_ == 0; }
  const Processor& processor() const { return scratch_.processor(); }
  const Batch& batch() const { return batch_; }
  const std::set<Allocations::Pointer>& memory() const { return memory_; }
  const std::vector<check::Work>& work() const { return work_; }

 private:
  void add_command(Command command);

  Scratch scratch_;
  Batch batch_;
  uint64_t calls_ = 0;
  std::set<Allocations::Pointer> memory_;
  std::vector<check::Work> work_;
};

// The result keeps the whole recording in being, and so the memory that it uses.
std::shared_ptr<const SortedBatch> sort_recording(const std::shared_ptr<const Recording>& recording, bool fuse);

}  // namespace foothill::runtime
