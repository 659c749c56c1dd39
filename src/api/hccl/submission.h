// From a checked call to a step of its stream.
#pragma once

#include <functional>

#include "api/hccl/members.h"
#include "collective/exchange.h"

namespace foothill::api {

// The device memory of one call.
class Buffers {
 public:
  // Refuses what is not all in device memory. `start` may be null if there are no bytes.
  collective::Bytes add(const char* parameter, const void* start, size_t first, size_t bytes, size_t alignment,
                        bool written);
  void append(const Buffers& other);
  // The call only moves what it reads. `own` are the parts that stay on this rank, which check mode can follow.
  void only_move(std::span<const Copy> own);

  const std::vector<check::Access>& accesses() const { return accesses_; }

 private:
  std::vector<check::Access> accesses_;
  std::vector<runtime::Allocations::Pointer> memory_;
};

// `call` has the arguments that all ranks must agree on.
void submit_collective(const Member& member, void* stream, const std::string& call, const Buffers& buffers,
                       std::function<void(const collective::Runner&, collective::Tag)> run);
// Likewise on a stream that has been checked, and without releasing the lock. Returns whether its batch is due.
bool queue_collective(const Member& member, const runtime::StreamPointer& stream, const std::string& call,
                      const Buffers& buffers, std::function<void(const collective::Runner&, collective::Tag)> run);

struct QueuedMessage {
  Member member;
  void* stream;
  std::string call;
  collective::Message message;
  Buffers buffers;
};

// They have one stream, and none waits for another.
void submit_together(std::vector<QueuedMessage> messages);

// Calls work(i) for each i on a thread of its own, and then throws the first failure.
void side_by_side(size_t count, const std::function<void(size_t)>& work);

}  // namespace foothill::api
