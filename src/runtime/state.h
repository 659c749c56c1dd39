// The runtime's state, and the one lock that guards it and the descriptors. No call waits while it holds the lock.
// The functions of calls/ and observer/ need the lock. The other folders know nothing of it, or of this state.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <vector>

#include "core/handle_table.h"
#include "core/settings.h"
#include "core/threads.h"
#include "runtime/memory/aliases.h"
#include "runtime/memory/allocations.h"
#include "runtime/memory/mapping.h"
#include "runtime/observer/observer.h"
#include "runtime/stream/mailbox.h"
#include "runtime/stream/signals.h"
#include "runtime/stream/stream.h"

namespace foothill::runtime {

struct Export;
class Exports;
struct Graph;
class SharedEvent;
struct TaskGroup;

using CoreLimits = std::array<std::optional<uint32_t>, 2>;  // by aclrtDevResLimitType

struct Device {
  int ordinal = 0;
  void* default_context = nullptr;
  int references = 0;
  std::vector<int> peers{};  // ordinals
  CoreLimits core_limits{};
  std::shared_ptr<BusyTime> busy_time = std::make_shared<BusyTime>();
};

using SystemOptions = std::array<int64_t, 3>;  // by aclSysParamOpt

struct Context {
  int device = 0;
  StreamPointer default_stream;
  SystemOptions options{};
  std::shared_ptr<Stop> stop = std::make_shared<Stop>();
};

// A place in a capture.
struct CapturedPoint {
  std::weak_ptr<Capture> capture;
  check::Clock clock;
};

// What a stream has been given since it began a task group, or an update.
struct OpenGroup {
  std::shared_ptr<Recording> recording;
  std::shared_ptr<TaskGroup> replaced;  // by an update
};

struct Event {
  uint32_t flags = 0;
  bool extended = false;  // from aclrtCreateEventExWithFlag
  Point record{};
  Stamp stamp{};
  std::vector<Point> waits{};
  check::Clock before_waits{};              // in check mode: all that those waits, finished or not, come after
  std::optional<CapturedPoint> captured{};  // in place of `record`, if its latest record was captured
  std::optional<Cell> cell{};               // of an external one: 1 from a record to the next reset
  // These are for one that other processes may have.
  std::shared_ptr<SharedEvent> shared{};
  std::shared_ptr<Export> offer{};
  uint64_t own_record = 0;  // the number that `record` has there
};

struct StreamRecord {
  StreamPointer stream;
  void* context = nullptr;
  void* handle = nullptr;                // null for a default stream, and after aclrtDestroyStreamForce
  bool abandoned = false;                // destroyed by the program, and closed once it is idle
  std::optional<uint64_t> subscriber{};  // the thread that runs its callbacks
  bool has_host_functions = false;
  uint32_t overflow_switch = 0;
  CoreLimits core_limits{};
};

struct PhysicalRecord {
  std::shared_ptr<PhysicalBlock> block;
  std::vector<std::weak_ptr<Allocation>> mappings{};  // through this handle, with those that only a graph keeps
  bool may_be_written = false;                        // as it has been mapped, or shared
  std::vector<std::shared_ptr<Export>> offers{};
};

// A block's key, which this process has exported or imported and not closed.
struct OpenKey {
  std::weak_ptr<Allocation> block;
  std::shared_ptr<Export> offer{};  // null once the block is freed, and in an importer
  int imports = 0;
};

// What lasts from the start of the runtime to aclFinalize.
struct State {
  explicit State(Settings its_settings);

  // Whether submitted work must take the slow path.
  bool is_observed() const { return settings.check || !captures.empty() || !open_groups.empty() || !aliases.empty(); }
  Processor processor(int ordinal) { return {backend, ordinal, &allocations}; }

  Settings settings;
  std::shared_ptr<Backend> backend;
  std::shared_ptr<Signals> signals = std::make_shared<Signals>(backend);
  std::vector<Device> devices;
  std::optional<int> default_device;                 // which a thread gets when it needs one and has set none
  std::map<int, std::shared_ptr<Capture>> captures;  // by the id of each stream that is in one
  Aliases aliases;
  Allocations allocations;
  std::map<int, OpenGroup> open_groups;                            // by the id of the stream
  std::map<uintptr_t, std::shared_ptr<Reservation>> reservations;  // by end
  std::vector<std::weak_ptr<Reservation>> released_reservations;   // which a graph may still keep
  std::map<int, std::shared_ptr<Block>> overflow_flags;            // by ordinal
  std::map<int, StreamRecord> streams;                             // by id
  std::map<uint64_t, std::shared_ptr<Mailbox>> mailboxes;
  std::shared_ptr<Exports> exports;  // from the first one on
  std::map<std::string, OpenKey> keys;
  std::map<uint64_t, std::weak_ptr<PhysicalBlock>> imported_physical;  // by shareable handle
  std::map<int, Point> shared_records;  // in check mode: each stream's latest record of a shared event
};

// These outlast a State, so that its handles stay dead in the next one.
struct Handles {
  HandleTable<Context> contexts{HandleKind::kContext, "context", ACL_ERROR_RT_INVALID_HANDLE};
  HandleTable<StreamPointer> streams{HandleKind::kStream, "stream", ACL_ERROR_RT_INVALID_HANDLE};
  HandleTable<Event> events{HandleKind::kEvent, "event", ACL_ERROR_RT_INVALID_HANDLE};
  HandleTable<PhysicalRecord> physical_blocks{HandleKind::kPhysicalBlock, "physical memory handle",
                                              ACL_ERROR_RT_INVALID_HANDLE};
  // A graph is null while it is being captured.
  HandleTable<std::shared_ptr<const Graph>> graphs{HandleKind::kGraph, "graph", ACL_ERROR_RT_INVALID_HANDLE};
  HandleTable<std::shared_ptr<TaskGroup>> task_groups{HandleKind::kTaskGroup, "task group",
                                                      ACL_ERROR_RT_INVALID_HANDLE};
};

// Starts the runtime if need be. The reference is good until the lock is next released.
State& state();
// Null if the runtime has not started.
State* running();
Handles& handles();
// Takes the lock itself, does not start the runtime, and works after a fork. The text lasts for good.
const char* soc_name();
// Waits for all work and releases everything.
void shut_down();
// Refuses inside a host function.
void require_may_wait();

// Holds the lock for one call of the C interface. Refuses in the child of a fork, and in a signal handler that has
// interrupted another call.
class Entered {
 public:
  // A thread cannot be cancelled in a call. Seeing to that would slow the calls that are `brief` by a tenth, and those
  // reach no cancellation point unless they wait or are observed.
  explicit Entered(const char* call, bool brief = false);
  ~Entered();
  Entered(const Entered&) = delete;
  Entered& operator=(const Entered&) = delete;

 private:
  friend void release_after_call(std::shared_ptr<const void> object) noexcept;

  std::optional<NoCancellation> no_cancellation_;
  std::shared_ptr<const void> released_;
};

// For an object that may be slow to destroy, such as a large block: that happens once the lock has been released.
void release_after_call(std::shared_ptr<const void> object) noexcept;

// Holds the lock for code that may run within a call, as the handler of a fault does.
class Interruption {
 public:
  Interruption();
  ~Interruption();
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;

 private:
  NoCancellation no_cancellation_;
  bool had_lock_;
};

// The name of that call.
const char* current_call();

// Releases the lock for a wait. Other threads may change anything meanwhile.
class Unlocked {
 public:
  Unlocked();
  ~Unlocked();
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;

 private:
  NoCancellation no_cancellation_;
  const char* call_;
};

}  // namespace foothill::runtime
