// Captured work that may be replaced while replays of it are queued.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "core/footprint.h"

namespace foothill::runtime {

class SortedBatch;

// Any thread may call it.
class ReplaceableWork {
 public:
  using Version = std::shared_ptr<const SortedBatch>;

  explicit ReplaceableWork(const Version& first) : current_(first), versions_{first} {}

  Version current() const;
  // When a replacement is queued, and when its stream gets there.
  void expect(const Version& next);
  void replace(Version next);
  // Whether any version that a replay is running, or may come to run, is in the way of the access.
  bool conflicts(const Footprint& bytes, bool to_write) const;

 private:
  mutable std::mutex mutex_;
  Version current_;
  std::vector<std::weak_ptr<const SortedBatch>> versions_;
};

}  // namespace foothill::runtime
