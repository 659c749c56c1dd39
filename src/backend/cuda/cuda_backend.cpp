// The CUDA back end: its GPUs and their memory.
#include "backend/backend.h"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <vector>

#include "acl/error_codes/rt_error_codes.h"
#include "backend/cuda/queue.h"
#include "core/error.h"

namespace foothill {
namespace cuda {
namespace {

// A GPU in use.
struct Gpu {
  Gpu(const std::shared_ptr<const Driver>& driver, int ordinal, const Nvrtc& nvrtc, Target target)
      : context(std::make_shared<Context>(driver, ordinal)), kernels(*context, nvrtc, target) {}

  std::shared_ptr<const Context> context;
  Kernels kernels;
  // For the copies and fills that wait for no other queue.
  std::unique_ptr<Queue> direct = make_stream_queue(context, kernels);
  std::mutex direct_mutex;
};

class CudaBackend final : public Backend {
 public:
  int device_count() const override { return driver_->devices; }

  std::string describe(int device) const override {
    std::array<char, 256> name{};
    driver_->device_name(name.data(), static_cast<int>(name.size()) - 1, handle_of(device));
    return fmt::format("{} (sm_{}), driver for CUDA {}.{}, NVRTC {}.{}", name.data(), architecture_of(device),
                       driver_->version / 1000, driver_->version % 1000 / 10, nvrtc_.major, nvrtc_.minor);
  }

  Memory memory(int device) override {
    Memory memory;
    open(device).context->enter()->memory_info(&memory.free, &memory.total);
    return memory;
  }

  std::byte* allocate(int device, Space space, size_t bytes) override {
    std::byte* start = from_driver(device, space, bytes);
    if (space == Space::kPinned || address_of(start) % kDeviceAlignment == 0) return start;
    // The driver promises only half the alignment. Padding every block would waste whole pages on the large ones.
    to_driver(device, space, start);
    std::map<std::byte*, std::byte*> entry{{nullptr, nullptr}};  // made first, so that nothing fails afterwards
    auto node = entry.extract(entry.begin());
    node.mapped() = from_driver(device, space, bytes + kDeviceAlignment);
    node.key() = node.mapped() + -address_of(node.mapped()) % kDeviceAlignment;
    const std::lock_guard lock(mutex_);
    return padded_blocks_.insert(std::move(node)).position->first;
  }

  void release(int device, Space space, std::byte* start, size_t /*bytes*/) noexcept override {
    std::unique_lock lock(mutex_);
    const auto padded = padded_blocks_.extract(start);
    lock.unlock();
    to_driver(device, space, padded ? padded.mapped() : start);
  }

  VirtualMemory& virtual_memory() override {
    fail(ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "the CUDA back end has no virtual memory; use aclrtMalloc");
  }

  void copy(int device, const Copy& copy) override {
    do_now(device, [&](Queue& queue) { queue.copy(copy); });
  }

  void fill(int device, const Fill& fill) override {
    do_now(device, [&](Queue& queue) { queue.fill(fill); });
  }

  std::unique_ptr<Queue> make_queue(int device) override {
    Gpu& gpu = open(device);
    return make_stream_queue(gpu.context, gpu.kernels);
  }

  // A launch costs more than planning does, however few its elements.
  bool runs(const Program& program) const override { return program.plain; }
  int64_t fusion_grain() const override { return 1; }

 private:
  std::byte* from_driver(int device, Space space, size_t bytes) {
    const Context::Scope driver(*open(device).context);
    bytes = std::max<size_t>(bytes, 1);
    Address on_device = 0;
    void* pinned = nullptr;
    const int status = space == Space::kDevice ? driver->allocate.attempt(&on_device, bytes)
                                               : driver->allocate_pinned.attempt(&pinned, bytes, kPortableAllocation);
    // The driver calls an absurd size invalid.
    if (status == kOutOfMemory || status == kInvalidValue) {
      fail(ACL_ERROR_RT_MEMORY_ALLOCATION, "out of memory: the NVIDIA driver has no {} bytes of {} memory for GPU {}",
           bytes, space == Space::kDevice ? "device" : "pinned", device);
    }
    if (space == Space::kPinned) {
      driver->allocate_pinned.check(status);
      return static_cast<std::byte*>(pinned);
    }
    driver->allocate.check(status);
    return reinterpret_cast<std::byte*>(on_device);
  }

  void to_driver(int device, Space space, std::byte* start) noexcept {
    const Context::Scope driver(*open(device).context);
    if (space == Space::kDevice) {
      driver->free.attempt(address_of(start));
    } else {
      driver->free_pinned.attempt(start);
    }
  }

  int handle_of(int device) const {
    int handle = 0;
    driver_->device_at(&handle, device);
    return handle;
  }

  int architecture_of(int device) const {
    int major = 0;
    int minor = 0;
    driver_->device_attribute(&major, kCapabilityMajor, handle_of(device));
    driver_->device_attribute(&minor, kCapabilityMinor, handle_of(device));
    return major * 10 + minor;
  }

  // A context takes hundreds of MiB, so only the GPUs in use get one.
  Gpu& open(int device) {
    const std::lock_guard lock(mutex_);
    std::unique_ptr<Gpu>& gpu = gpus_.at(device);
    if (gpu) return *gpu;
    gpu = std::make_unique<Gpu>(driver_, device, nvrtc_, nvrtc_.target_for(architecture_of(device)));
    // Where the hardware allows it, a stream may then work on another device's memory.
    for (const std::unique_ptr<Gpu>& other : gpus_) {
      if (!other || other == gpu) continue;
      gpu->context->enter()->enable_peer.attempt(other->context->handle(), 0);
      other->context->enter()->enable_peer.attempt(gpu->context->handle(), 0);
    }
    return *gpu;
  }

  template <class Work>
  void do_now(int device, Work work) {
    Gpu& gpu = open(device);
    const std::lock_guard lock(gpu.direct_mutex);
    work(*gpu.direct);
    gpu.direct->finish();
  }

  std::shared_ptr<const Driver> driver_ = std::make_shared<Driver>();
  Nvrtc nvrtc_{driver_->version};
  std::mutex mutex_;
  std::vector<std::unique_ptr<Gpu>> gpus_{static_cast<size_t>(driver_->devices)};
  std::map<std::byte*, std::byte*> padded_blocks_;  // from the aligned start to the driver's
};

}  // namespace
}  // namespace cuda

std::unique_ptr<Backend> make_cuda_backend(const Settings& /*settings*/) {
  return std::make_unique<cuda::CudaBackend>();
}

}  // namespace foothill
