// The one place that is told what the program does. It passes that on to check mode and the timeline, whichever are on,
// and otherwise does nothing. Its functions need the runtime's lock.
#pragma once

#include <exception>
#include <memory>
#include <optional>
#include <string>

#include "check/access.h"
#include "check/order.h"
#include "core/evidence.h"
#include "runtime/observer/late_copies.h"
#include "runtime/stream/signals.h"
#include "runtime/stream/stream.h"

namespace foothill::check {
struct Site;
}

namespace foothill::runtime {
struct Capture;
struct TaskGroup;
class Allocation;
class Recording;
}  // namespace foothill::runtime

namespace foothill::runtime::observer {

// With the runtime.
void start(const Settings& settings, const Backend& backend, const char* call);
void stop();
// At exit, for a program that may not have stopped the runtime.
void program_ends(bool has_failed);

// For what is costly to find out, and only check mode needs.
bool checks();
// Whether a call's arguments are wanted as text.
bool wants_descriptions();

// Calls.

// The lock has been taken for this acl function.
void entered(const char* call);
void refused(const std::exception_ptr& failure) noexcept;
// Where the program made the call. Null outside check mode.
const check::Site* here();
// The call carries out what was prepared there, perhaps on another thread.
void continues_from(const check::Site* origin);
// Phase two has accepted the executor, and has said what is not portable about it.
void launched(const void* executor, const Proof& proof);

// A stretch of the calling thread's time, which starts with the lock and may end without it.
class HostSpan {
 public:
  explicit HostSpan(const char* category, size_t bytes = 0);
  void end() const;

 private:
  std::shared_ptr<Trace> trace_;
  const char* category_;
  const char* call_;
  size_t bytes_;
  Trace::Time start_;
};

// The profiler, which collects the timeline between each start and stop, and then writes it below the folder. Each
// refuses a call that is out of turn.

void open_profiler(const std::string& folder);
void start_profiler(std::vector<int> devices, bool wants_tasks, bool wants_calls);
// Releases the lock while it writes.
void stop_profiler();
void close_profiler();

// Handles and memory.

void created(const void* handle, const char* noun);
void destroyed(const void* handle);
void allocated(const Allocation& block);
// Only a physical block's first mapping is known to be unwritten.
void mapped(const Allocation& mapping, bool first);
// Of ordinary host memory.
void registered(const Allocation& memory);
// Of pinned memory.
void opens_to_tasks(ByteRange bytes);
// The memory can now be written through another address, or by another process.
void aliased(const Allocation& memory);
// `function` is the user's that makes the call, if a stream is waiting for that.
void freed(const Allocation& allocation, std::optional<check::Tick> function);
// Whether a block that started there is known to have been freed.
bool saw_freed(const void* start);

// Streams, and what orders them.

Track stream_opened(int id, int device);
void stream_closed(const Stream& stream);
check::Clock clock_of(const Stream& stream);
void stream_waits(const Stream& stream, const check::Clock& clock);
// The host has learnt that this much is done.
void host_waited(const check::Clock& clock);
// The work of a device's closed streams, which only a wait for the whole device covers.
check::Clock closed_streams_of(int ordinal);
void host_waited_for_closed_streams(int ordinal, const check::Clock& clock);

// Work. A transfer is a command that copies or fills.

void queued(const Stream& stream, const check::Work& work);
// Comes just before the stream gets the command, which check mode may change so that a copy lands late.
void queues_transfer(Stream& stream, Command& command);
// Comes once the stream has it, and may release the lock. `own` is the stream whose function makes the call, or null.
void queued_transfer(const Stream& stream, const Stream* own);
void queues_replay(Stream& stream, const Recording& recording);
// Of a function of the user's. Null outside check mode, and to be read after host_waited() for what precedes it.
std::shared_ptr<const check::Tick> function_queued(const Stream& stream);
// By the host itself, before the call returns.
void makes_transfer(const Command& command, std::optional<check::Tick> function);
// What the call that has just been stored will do in each replay. A capture's streams may race with each other.
void captured(Capture& capture, check::Tick tick, const check::Work& work);
void stored(Recording& recording, check::Work work);
check::Work work_of_transfer(const Command& command);
// Those that have not landed in these bytes yet, oldest first.
LateCopies::List late_copies_to(const Footprint& bytes);

// Values and task groups.

void cell_created(const void* address);
void queued_value_write(const Stream& stream, const Cell& cell, uint64_t value);
void queues_value_wait(const Stream& stream, const Cell& cell, const Condition& condition);
void queues_group(Stream& stream, const std::shared_ptr<TaskGroup>& group);
// The group's latest recording is to replace it.
void queued_update(Stream& stream, const std::shared_ptr<TaskGroup>& group);

// Users' kernels. `bounds` has the memory behind each argument.

void watch(KernelLaunch& launch, std::vector<ByteRange> bounds, bool is_captured);
check::Work possible_work_of(const KernelLaunch& launch);
// Check mode waits for it to run, unless the program holds it up, and so releases the lock. `own` is as above.
void queued_launch(const StreamPointer& stream, const KernelLaunch& launch, const Stream* own);

// Findings that the runtime makes by itself. With an address, a report shows where its memory was allocated or freed.

void not_portable(const std::string& message, const void* address = nullptr);
void wrong_device(const std::string& message, const void* address);
void collective_failed(const std::string& message, const check::Site* site);
void not_finite(const std::string& message, const check::Site* site);

}  // namespace foothill::runtime::observer
