// Values that one stream writes and another waits for. Unlike the wait for an event, such a wait may be queued first.
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>

#include "runtime/stream/stream.h"

namespace foothill::runtime {

// The eight bytes that hold a value: device memory of the program's, or host memory of an external event's.
struct Cell {
  std::byte* address = nullptr;
  std::shared_ptr<void> owner{};
  bool is_on_device = false;
};

// Whether a value ends a wait.
using Condition = std::function<bool(uint64_t)>;

// Any thread may call it.
class Signals : public std::enable_shared_from_this<Signals> {
 public:
  explicit Signals(std::shared_ptr<Backend> backend) : backend_(std::move(backend)) {}

  // Both return whether the batch is now due. A write passes the failure of the work before it on to the waits that it
  // ends. A wait fails after `limit`, unless that is 0.
  bool queue_write(const StreamPointer& stream, const Cell& cell, uint64_t value, const char* name);
  bool queue_wait(const StreamPointer& stream, const Cell& cell, const Condition& condition, std::chrono::seconds limit,
                  const char* name);
  // Fails every wait that no queued write can end, so that the streams can end.
  void close();

 private:
  struct QueuedWrite {
    const std::byte* address;
    uint64_t value;
    std::weak_ptr<Stream> stream;
    uint64_t position;
  };
  struct FailedWrite {
    uint64_t value;
    Failure failure;
    std::weak_ptr<void> owner;  // of the cell, whose address may be used again
  };

  uint64_t read(const Cell& cell, int ordinal) const;
  void write(Stream& stream, const Point& place, const Cell& cell, uint64_t value);
  void wait(const Stream& stream, const Cell& cell, const Condition& condition, std::chrono::seconds limit);
  bool is_held(const Cell& cell, int ordinal, const Condition& condition, const Stream* own, int depth);

  const std::shared_ptr<Backend> backend_;
  // No other mutex of the runtime's is taken with either. This one is never held during a copy, since callers take it.
  std::mutex queued_mutex_;
  std::list<QueuedWrite> queued_;
  std::mutex mutex_;
  std::condition_variable written_;
  std::map<const std::byte*, FailedWrite> failed_;  // where the latest write came after a failure
  bool is_closed_ = false;
};

}  // namespace foothill::runtime
