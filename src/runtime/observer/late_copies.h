// In check mode an asynchronous copy to pinned memory goes to a buffer first, and lands as late as is legal. Meanwhile
// the pages of its target are guarded: they lose their access, so that a host that comes too early faults.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "backend/backend.h"
#include "check/order.h"
#include "runtime/stream/stream.h"

namespace foothill::check {
struct Site;
}

namespace foothill::runtime {

struct LateCopy {
  explicit LateCopy(const Copy& copy);

  // Check mode may take more work to be done than is, since it cannot always tell which write ended a wait for a value.
  bool is_filled() const;
  // Any thread may call it once the pages are open. Only the first call that finds the buffer filled acts.
  void land();

  std::vector<std::byte> buffer;
  Copy filling;  // from the source to the buffer
  Copy landing;  // from the buffer to the pinned memory
  check::Tick tick;
  const check::Site* site = nullptr;
  std::weak_ptr<Stream> stream{};
  uint64_t position = 0;  // of `filling` on that
  std::once_flag landed;
  std::atomic<bool> has_landed = false;
  ByteRange guarded{};      // whole pages, or none
  bool is_claimed = false;  // the runtime may touch its pages at any time, so they stay open
};

// The whole pages that hold these bytes.
ByteRange pages_of(ByteRange bytes);

class LateCopies {
 public:
  using List = std::vector<std::shared_ptr<LateCopy>>;

  void add(std::shared_ptr<LateCopy> copy);
  // A program that never waits gets its copies early, rather than have them pile up.
  bool is_full() const { return copies_.size() >= 1024 || bytes_ >= (size_t{1} << 30); }

  // Oldest first.
  const List& all() const { return copies_; }
  List meeting(const Footprint& bytes) const;
  List known_to(int stream, const check::Order& order) const;
  void land_known(const check::Order& order);

  // No queued work may touch the target's pages, and `block`, which holds the target, shares them with nothing.
  void guard(const std::shared_ptr<LateCopy>& copy, ByteRange block);
  // For the runtime, which is about to touch these bytes or land a copy in them. Their pages stay open.
  void claim(ByteRange bytes);
  void unguard_all();
  // Opens the page of a fault. Returns the copy whose target that is, or null if the byte only shares its page.
  std::shared_ptr<LateCopy> let_host_in(const void* address);
  // Closes the pages that were opened for the sake of a guarded target's neighbours.
  void close_again() noexcept;

 private:
  void open(ByteRange pages);

  List copies_;
  size_t bytes_ = 0;
  std::vector<ByteRange> opened_;
};

}  // namespace foothill::runtime
