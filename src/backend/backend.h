// The seam between the runtime and a processor. A back end holds memory and runs programs, and knows no operator.
// Failures are thrown as Errors with an aclrt code.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "acl/error_codes/rt_error_codes.h"
#include "core/copy.h"
#include "core/error.h"
#include "core/open_file.h"
#include "core/settings.h"
#include "ir/task.h"
#include "ir/user_kernel.h"

namespace foothill {

enum class Space : uint8_t { kDevice, kPinned };

// Of device or pinned memory.
struct Fill {
  std::byte* to = nullptr;
  size_t bytes = 0;
  uint8_t value = 0;

  Footprint target() const { return Footprint::of(to, bytes); }
};

// The manual promises 64 bytes, but clients count on more: ggml on 128.
inline constexpr size_t kDeviceAlignment = 512;
// No host memory lies this near a block of device memory, so an address that just misses a block is known for that.
inline constexpr size_t kGuardBytes = 512;
// The unit of virtual memory.
inline constexpr size_t kGranule = 2 << 20;

// What another process of this machine needs in order to reach some memory. Whoever has it can read and write that.
struct Parcel {
  // It travels as plain bytes.
  struct Label {
    uint64_t bytes = 0;
    uint64_t offset = 0;            // of the memory, in what the handle names
    std::array<char, 64> handle{};  // a driver's
  };

  Label label{};
  std::shared_ptr<const OpenFile> file{};  // or null
};

// Addresses and the device memory behind them, each allocated apart. Addresses and sizes are multiples of kGranule.
// Any thread may call it.
class VirtualMemory {
 public:
  virtual std::byte* reserve(size_t bytes) = 0;
  virtual void unreserve(std::byte* start, size_t bytes) noexcept = 0;
  // Returns a number that names the block.
  virtual uint64_t allocate_physical(int device, size_t bytes) = 0;
  virtual void release_physical(int device, uint64_t block, size_t bytes) noexcept = 0;
  // Shows a whole block at reserved addresses, in place of whatever is mapped there.
  virtual void map(std::byte* start, size_t bytes, uint64_t block) = 0;
  // Any granules that are mapped. Their addresses stay reserved.
  virtual void unmap(std::byte* start, size_t bytes) noexcept = 0;
  // As Backend's export_block() and import_block(). An imported block is released like any other.
  virtual Parcel export_physical(uint64_t block) = 0;
  virtual uint64_t import_physical(const Parcel& parcel) = 0;

 protected:
  ~VirtualMemory() = default;
};

class Timestamp {
 public:
  virtual ~Timestamp() = default;
  // Both have been passed, and both are of this back end.
  virtual double milliseconds_since(const Timestamp& earlier) const = 0;
};

// A place in the work of an asynchronous back end's queue. Any thread may call it, and it may outlive the queue.
class Mark {
 public:
  virtual ~Mark() = default;
  // Also if the device has failed, and will never get there.
  virtual bool is_passed() const noexcept = 0;
  virtual void wait() const noexcept = 0;
  // Once it is passed: throws a failure of the queue's work, as finish() would.
  virtual void report() const = 0;
};

// A failure that is known to be one task's, whose name is its subject. Of others only the batch is known.
class TaskError : public Error {
 public:
  using Error::Error;
};

// How a queue reports the fault of a task that has this name.
[[noreturn]] inline void throw_fault(const char* name, Fault fault) {
  throw TaskError(ACL_ERROR_RT_VECTOR_CORE_EXCEPTION,
                  fmt::format("{} found the index {}, but the dimension that it indexes has size {}", name, fault.index,
                              fault.extent),
                  Mistake::kNone, name);
}

// Runs work in order, at once or by the next finish(). One thread uses it at a time, but not always the same one.
// What the calls are given, programs included, need only last until they return.
class Queue {
 public:
  virtual ~Queue() = default;

  // No task of a wave writes a byte that another one touches, so they may run in any order. One that
  // fails does not keep the others from running.
  virtual void run(std::span<const Task> wave) = 0;
  // One after another, as waves of one.
  virtual void run_in_turn(std::span<const Task> tasks) {
    for (const Task& task : tasks) run({&task, 1});
  }
  // Of a kernel that this back end has loaded.
  virtual void launch(const KernelLaunch& launch, const Reach& reach) = 0;
  virtual void copy(const Copy& copy) = 0;
  virtual void fill(const Fill& fill) = 0;
  virtual std::unique_ptr<Timestamp> timestamp() = 0;
  virtual void finish() = 0;

  // The rest are for an asynchronous back end.
  virtual std::shared_ptr<const Mark> mark() { return nullptr; }
  // Later work waits for the mark, and the caller does not.
  virtual void follow(const Mark& /*mark*/) {}
  // Keeps the work that `give_work` gives this queue instead of running it, and returns a function that queues all of
  // it at once. That is empty if the work cannot be kept, and lasts no longer than the queue.
  virtual std::function<void()> record(const std::function<void()>& /*give_work*/) { return {}; }
};

// Any thread may call it. It outlives its queues and its allocations.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual int device_count() const = 0;
  // One line for `foothill info`.
  virtual std::string describe(int device) const = 0;
  // What every process of this machine calls the device, whichever others it sees.
  virtual std::string identity(int device) const = 0;

  struct Memory {
    size_t free = 0;
    size_t total = 0;
  };
  virtual Memory memory(int device) = 0;

  // Aligned to kDeviceAlignment, or pinned memory to 64 bytes. Fails with ACL_ERROR_RT_MEMORY_ALLOCATION.
  virtual std::byte* allocate(int device, Space space, size_t bytes) = 0;
  virtual void release(int device, Space space, std::byte* start, size_t bytes) noexcept = 0;
  // Where a thread of the host can reach device memory, or null if it has to copy.
  virtual std::byte* host_view(std::byte* /*address*/) const { return nullptr; }
  // In check mode: device addresses at which the host faults, unless expose() has let it in.
  virtual ByteRange hidden_addresses() const { return {}; }
  virtual void expose(ByteRange /*bytes*/, bool /*exposed*/) noexcept {}
  virtual VirtualMemory& virtual_memory() = 0;
  // Whether the hardware lets tasks on one device use another's memory. Copies always can.
  virtual bool reaches(int /*device*/, int /*peer*/) const { return true; }

  // Lets other processes reach a whole block of device memory, which keeps its address and contents. At most once for
  // each block. Unless the back end is asynchronous, nothing may touch the block meanwhile.
  virtual Parcel export_block(int device, std::byte* start, size_t bytes) = 0;
  // The block's address in this process. It does not count against this device's memory.
  virtual std::byte* import_block(int device, const Parcel& parcel) = 0;
  virtual void close_block(int device, std::byte* start, const Parcel::Label& label) noexcept = 0;

  // Makes the program's own memory serve as pinned memory does. Tasks can reach both, at the host's addresses.
  virtual void register_host(int /*device*/, std::byte* /*start*/, size_t /*bytes*/) {}
  virtual void unregister_host(int /*device*/, std::byte* /*start*/) noexcept {}

  // These wait for no queue, and are done when they return.
  virtual void copy(int device, const Copy& copy) = 0;
  virtual void fill(int device, const Fill& fill) = 0;

  // Users' kernels: the instruction set to compile them for, and one that has been. Both refuse if it runs none.
  virtual const char* kernel_target() const = 0;
  virtual const UserKernel& load_kernel(const std::string& path, std::string_view description) = 0;

  virtual std::unique_ptr<Queue> make_queue(int device) = 0;
  // Whether a queue only sends work to a processor that runs it apart from the host's threads.
  virtual bool is_asynchronous() const { return false; }

  // Fusion repays its planning when tasks have at least this many elements on average.
  virtual int64_t fusion_grain() const = 0;
  // Roughly how much of cost_of() a device gets through in a second.
  virtual int64_t cost_per_second() const = 0;
};

// Each names what is missing if it cannot start.
std::unique_ptr<Backend> make_cpu_backend(const Settings& settings);
std::unique_ptr<Backend> make_cuda_backend(const Settings& settings);

inline std::unique_ptr<Backend> make_backend(const Settings& settings) {
  return settings.backend == BackendKind::kCuda ? make_cuda_backend(settings) : make_cpu_backend(settings);
}

// These start no back end, so a child that is forked afterwards can still start one.
int count_cuda_devices();
inline int count_devices(const Settings& settings) {
  return settings.backend == BackendKind::kCuda ? count_cuda_devices() : settings.devices;
}

}  // namespace foothill
