// The CUDA back end: its GPUs and their memory.
#include "backend/backend.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <vector>

#include "backend/cuda/device/virtual_memory.h"
#include "backend/cuda/stream/queue.h"
#include "core/error.h"

namespace foothill {
namespace cuda {
namespace {

// A GPU in use.
struct Gpu {
  Gpu(Context its_context, const Nvrtc& nvrtc, Target target, const lt::Api* cublaslt)
      : context(std::move(its_context)),
        kernels(context, nvrtc, target),
        blas(cublaslt != nullptr ? std::make_unique<Blas>(*cublaslt, context) : nullptr) {}

  Context context;
  Kernels kernels;
  std::unique_ptr<const Blas> blas;
  // For the copies and fills that wait for no other queue.
  std::unique_ptr<Queue> direct = make_stream_queue(context, kernels, nullptr);
  std::mutex direct_mutex;
};

class CudaBackend final : public Backend {
 public:
  int device_count() const override { return driver_->devices; }

  std::string describe(int device) const override {
    std::array<char, 256> name{};
    driver_->device_name(name.data(), static_cast<int>(name.size()) - 1, driver_->handle_of(device));
    return fmt::format("{} (sm_{}), driver for CUDA {}.{}, NVRTC {}.{}, {}", name.data(), architecture_of(device),
                       driver_->version / 1000, driver_->version % 1000 / 10, nvrtc_.major, nvrtc_.minor,
                       cublaslt_ ? "cuBLASLt" : "no cuBLASLt");
  }
  std::string identity(int device) const override {
    Uuid uuid{};
    driver_->device_uuid(&uuid, driver_->handle_of(device));
    return fmt::format("the GPU {:02x}", fmt::join(uuid.bytes, ""));
  }

  Memory memory(int device) override {
    Memory memory;
    open(device).context.enter()->memory_info(&memory.free, &memory.total);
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

  VirtualMemory& virtual_memory() override { return virtual_memory_; }
  bool reaches(int device, int peer) const override { return driver_->reaches(device, peer); }

  Parcel export_block(int device, std::byte* start, size_t bytes) override {
    std::unique_lock lock(mutex_);
    const auto padded = padded_blocks_.find(start);
    const std::byte* base = padded != padded_blocks_.end() ? padded->second : start;
    lock.unlock();
    IpcHandle handle{};
    open(device).context.enter()->export_memory(&handle, address_of(base));
    return {{.bytes = bytes, .offset = static_cast<uint64_t>(start - base), .handle = handle.bytes}};
  }

  std::byte* import_block(int device, const Parcel& parcel) override {
    Address base = 0;
    open(device).context.enter()->import_memory(&base, IpcHandle{parcel.label.handle}, kLazyPeerAccess);
    return reinterpret_cast<std::byte*>(base + parcel.label.offset);
  }

  void close_block(int device, std::byte* start, const Parcel::Label& label) noexcept override {
    open(device).context.enter()->close_memory.attempt(address_of(start) - label.offset);
  }

  void register_host(int device, std::byte* start, size_t bytes) override {
    const Context::Scope driver(open(device).context);
    driver->register_host(start, bytes, kPortableMappedRegistration);
    Address on_device = 0;
    if (driver->device_address.attempt(&on_device, start, 0) == 0 && on_device == address_of(start)) return;
    driver->unregister_host.attempt(start);
    fail(ACL_ERROR_FEATURE_UNSUPPORTED, "GPU {} cannot use registered memory at the host's own addresses", device);
  }

  void unregister_host(int device, std::byte* start) noexcept override {
    open(device).context.enter()->unregister_host.attempt(start);
  }

  void copy(int device, const Copy& copy) override {
    do_now(device, [&](Queue& queue) { queue.copy(copy); });
  }

  void fill(int device, const Fill& fill) override {
    do_now(device, [&](Queue& queue) { queue.fill(fill); });
  }

  const char* kernel_target() const override { refuse_user_kernels(); }
  const UserKernel& load_kernel(const std::string& /*path*/, std::string_view /*description*/) override {
    refuse_user_kernels();
  }

  std::unique_ptr<Queue> make_queue(int device) override {
    Gpu& gpu = open(device);
    return make_stream_queue(gpu.context, gpu.kernels, gpu.blas.get());
  }

  bool is_asynchronous() const override { return true; }
  // A launch costs more than planning does, however few its elements.
  int64_t fusion_grain() const override { return 1; }
  int64_t cost_per_second() const override { return int64_t{1} << 37; }

 private:
  std::byte* from_driver(int device, Space space, size_t bytes) {
    const Context::Scope driver(open(device).context);
    bytes = std::max<size_t>(bytes, 1);
    Address on_device = 0;
    void* pinned = nullptr;
    const int status = space == Space::kDevice ? driver->allocate.attempt(&on_device, bytes)
                                               : driver->allocate_pinned.attempt(&pinned, bytes, kPortableAllocation);
    if (means_no_memory(status)) refuse_memory(bytes, space == Space::kDevice ? "device" : "pinned", device);
    if (space == Space::kPinned) {
      driver->allocate_pinned.check(status);
      return static_cast<std::byte*>(pinned);
    }
    driver->allocate.check(status);
    return reinterpret_cast<std::byte*>(on_device);
  }

  void to_driver(int device, Space space, std::byte* start) noexcept {
    const Context::Scope driver(open(device).context);
    if (space == Space::kDevice) {
      driver->free.attempt(address_of(start));
    } else {
      driver->free_pinned.attempt(start);
    }
  }

  int architecture_of(int device) const {
    int major = 0;
    int minor = 0;
    driver_->device_attribute(&major, kCapabilityMajor, driver_->handle_of(device));
    driver_->device_attribute(&minor, kCapabilityMinor, driver_->handle_of(device));
    return major * 10 + minor;
  }

  // A context takes hundreds of MiB, so only the GPUs in use get one.
  Gpu& open(int device) {
    const std::lock_guard lock(mutex_);
    std::unique_ptr<Gpu>& gpu = gpus_.at(device);
    if (gpu) return *gpu;
    auto fresh = std::make_unique<Gpu>(Context(driver_, device), nvrtc_, nvrtc_.target_for(architecture_of(device)),
                                       cublaslt_.get());
    for (int other = 0; other < driver_->devices; ++other) {
      if (!gpus_[other]) continue;
      if (reaches(device, other)) enable_peer(fresh->context, gpus_[other]->context);
      if (reaches(other, device)) enable_peer(gpus_[other]->context, fresh->context);
    }
    virtual_memory_.admit(device);
    return *(gpu = std::move(fresh));
  }

  // The contexts outlive the back end, so an earlier one may have done it.
  static void enable_peer(const Context& context, const Context& peer) {
    const Context::Scope driver(context);
    if (const int status = driver->enable_peer.attempt(peer.handle(), 0); status != kAlreadyPeers)
      driver->enable_peer.check(status);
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
  // Loaded before the runtime registers its exit handler, for the same reason as NVRTC.
  std::unique_ptr<const lt::Api> cublaslt_ = lt::Api::load(driver_->version);
  DriverVirtualMemory virtual_memory_{*driver_, [this](int device) -> const Context& { return open(device).context; }};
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
