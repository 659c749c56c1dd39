// What a stream has sent to an asynchronous device and not yet seen done. Its batches stay here meanwhile, since they
// say which memory is in use, and hold some of it.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "runtime/stream/batch.h"

namespace foothill::runtime {

class Backlog {
 public:
  struct Entry {
    std::shared_ptr<const Mark> mark;
    uint64_t position = 0;           // of the last call before the mark
    const char* name = "";           // of the first call since the mark before
    std::unique_ptr<Batch> batch{};  // that ends here
  };

  explicit Backlog(Scratch& scratch) : scratch_(scratch) {}

  bool empty() const { return entries_.empty(); }
  // Then the stream should wait for the oldest entry before it sends more.
  bool is_full() const { return entries_.size() >= kMostEntries || held_bytes_ >= kMostHeldBytes; }
  const Entry& oldest() const { return entries_.front(); }
  // The first mark after the call, or null if that has not been sent.
  std::shared_ptr<const Mark> mark_after(uint64_t position) const;
  uint64_t last_conflict(const Footprint& bytes, bool to_write) const;

  void add(Entry entry);
  // For a batch that has been sent, up to `position`, when there is an entry. Leaves an empty one in its place.
  void keep(std::unique_ptr<Batch>& batch, uint64_t position) noexcept;
  void drop_oldest() noexcept;

 private:
  static constexpr size_t kMostEntries = 256;
  static constexpr size_t kMostHeldBytes = 1 << 30;
  static constexpr size_t kMostSpares = 16;

  Scratch& scratch_;
  std::deque<Entry> entries_;
  std::vector<std::unique_ptr<Batch>> spares_;
  size_t held_bytes_ = 0;
};

}  // namespace foothill::runtime
