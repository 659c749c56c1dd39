// In check mode an asynchronous copy to pinned memory goes to a buffer first, and lands as late as is legal. A host
// that reads too early then sees stale data every time.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "backend/backend.h"
#include "check/order.h"

namespace foothill::runtime {

struct LateCopy {
  explicit LateCopy(const Copy& copy);

  // Any thread may call it once the buffer is filled, and only the first call acts.
  void land();

  std::vector<std::byte> buffer;
  Copy filling;  // from the source to the buffer
  Copy landing;  // from the buffer to the pinned memory
  check::Tick tick;
  uint64_t position = 0;  // of `filling` on its stream
  std::once_flag landed;
};

class LateCopies {
 public:
  using List = std::vector<std::shared_ptr<LateCopy>>;

  void add(std::shared_ptr<LateCopy> copy);
  // A program that never waits gets its copies early, rather than have them pile up.
  bool is_full() const { return copies_.size() >= 1024 || bytes_ >= (size_t{1} << 30); }

  // Both oldest first.
  List meeting(const Footprint& bytes) const;
  List known_to(int stream, const check::Order& order) const;
  void land_known(const check::Order& order);

 private:
  List copies_;
  size_t bytes_ = 0;
};

}  // namespace foothill::runtime
