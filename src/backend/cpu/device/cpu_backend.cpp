#include <memory>
#include <mutex>

#include "backend/backend.h"
#include "backend/cpu/device/hidden_memory.h"
#include "backend/cpu/device/machine.h"
#include "backend/cpu/device/pages.h"
#include "backend/cpu/device/physical_memory.h"
#include "backend/cpu/device/translation.h"
#include "backend/cpu/engine.h"
#include "backend/cpu/queue.h"
#include "backend/cpu/user/compiled_kernel.h"
#include "core/error.h"

namespace foothill::cpu {
namespace {

class CpuBackend final : public Backend, private VirtualMemory {
 public:
  explicit CpuBackend(const Settings& settings)
      : engine_(settings),
        capacity_(settings.memory ? *settings.memory
                                  : usable_memory() * settings.memory_percent / 100 / settings.devices),
        used_(settings.devices),
        hidden_(settings.check ? std::make_unique<HiddenMemory>(capacity_) : nullptr) {}

  int device_count() const override { return static_cast<int>(used_.size()); }

  std::string describe(int /*device*/) const override {
    return fmt::format("CPU, SIMD {}, threads {}", name_of(engine_.instruction_set().simd), engine_.threads());
  }
  std::string identity(int device) const override { return fmt::format("device {}", device); }

  Memory memory(int device) override {
    const std::lock_guard lock(mutex_);
    return {.free = capacity_ - used_[device], .total = capacity_};
  }

  std::byte* allocate(int device, Space space, size_t bytes) override {
    const std::lock_guard lock(mutex_);
    const size_t charge = space == Space::kDevice ? bytes : 0;
    require_free(device, charge);
    std::byte* start = is_hidden(space) ? hidden_->allocate(bytes, kDeviceAlignment) : allocate_pages(space, bytes);
    if (start == nullptr) fail(ACL_ERROR_RT_MEMORY_ALLOCATION, "out of memory: the system refused {} bytes", bytes);
    used_[device] += charge;
    return start;
  }

  void release(int device, Space space, std::byte* start, size_t bytes) noexcept override {
    translation_.forget(start);
    is_hidden(space) ? hidden_->discard(start, bytes) : release_pages(start, bytes);
    const std::lock_guard lock(mutex_);
    if (is_hidden(space)) hidden_->release(start);
    if (space == Space::kDevice) used_[device] -= bytes;
  }

  std::byte* host_view(std::byte* address) const override { return translation_.real(address); }
  ByteRange hidden_addresses() const override { return hidden_ ? hidden_->addresses() : ByteRange(); }
  void expose(ByteRange bytes, bool exposed) noexcept override { HiddenMemory::expose(bytes, exposed); }

  VirtualMemory& virtual_memory() override { return *this; }

  Parcel export_block(int /*device*/, std::byte* start, size_t bytes) override {
    return {{.bytes = bytes}, translation_.move_to_file(start, bytes)};
  }

  std::byte* import_block(int /*device*/, const Parcel& parcel) override {
    std::byte* start = reserve(addresses_to_import(parcel.label)) + kGranule;
    const size_t length = round_up(parcel.label.bytes + kGuardBytes, page_size());
    try {
      const PageFile file(parcel.file);
      hidden_ ? hidden_->map(start, length, file, 0) : file.map(start, length, 0);
    } catch (...) {
      close_block(0, start, parcel.label);
      throw;
    }
    return start;
  }

  void close_block(int /*device*/, std::byte* start, const Parcel::Label& label) noexcept override {
    unmap(start - kGranule, addresses_to_import(label));
    unreserve(start - kGranule, addresses_to_import(label));
  }

  void copy(int /*device*/, const Copy& copy) override { engine_.copy(translation_.real(copy)); }
  void fill(int /*device*/, const Fill& fill) override { engine_.fill(translation_.real(fill)); }

  const char* kernel_target() const override { return std::data(name_of(engine_.instruction_set().simd)); }
  const UserKernel& load_kernel(const std::string& path, std::string_view description) override {
    return load_compiled_kernel(path, description, engine_.instruction_set());
  }

  std::unique_ptr<Queue> make_queue(int /*device*/) override {
    return translating(cpu::make_queue(engine_, translation_), translation_);
  }
  int64_t fusion_grain() const override { return 16384; }
  int64_t cost_per_second() const override { return static_cast<int64_t>(engine_.threads()) << 31; }

 private:
  bool is_hidden(Space space) const { return hidden_ && space == Space::kDevice; }

  // With a granule before the block, so that no host memory lies near it.
  static size_t addresses_to_import(const Parcel::Label& label) {
    return kGranule + round_up(label.bytes + kGuardBytes, kGranule);
  }

  void require_free(int device, size_t bytes) const {
    if (bytes <= capacity_ - used_[device]) return;
    fail(ACL_ERROR_RT_MEMORY_ALLOCATION,
         "out of memory: {} bytes are wanted, and the device has {} free of {} (FOOTHILL_MEMORY)", bytes,
         capacity_ - used_[device], capacity_);
  }

  std::byte* reserve(size_t bytes) override {
    const std::lock_guard lock(mutex_);
    std::byte* start = hidden_ ? hidden_->allocate(bytes, kGranule) : reserve_pages(bytes);
    if (start == nullptr)
      fail(ACL_ERROR_RT_MEMORY_ALLOCATION, "out of memory: the system refused {} bytes of addresses", bytes);
    return start;
  }

  void unreserve(std::byte* start, size_t bytes) noexcept override {
    const std::lock_guard lock(mutex_);
    hidden_ ? hidden_->release(start) : unreserve_pages(start, bytes);
  }

  uint64_t allocate_physical(int device, size_t bytes) override {
    const std::lock_guard lock(mutex_);
    require_free(device, bytes);
    const uint64_t block = physical_.allocate(bytes);
    used_[device] += bytes;
    return block;
  }

  void release_physical(int device, uint64_t block, size_t bytes) noexcept override {
    const std::lock_guard lock(mutex_);
    if (physical_.release(block)) used_[device] -= bytes;
  }

  void map(std::byte* start, size_t /*bytes*/, uint64_t block) override {
    const std::lock_guard lock(mutex_);
    physical_.map(start, block);
  }

  void unmap(std::byte* start, size_t bytes) noexcept override {
    const std::lock_guard lock(mutex_);
    physical_.unmap(start, bytes);
  }

  Parcel export_physical(uint64_t block) override {
    const std::lock_guard lock(mutex_);
    return physical_.export_block(block);
  }

  uint64_t import_physical(const Parcel& parcel) override {
    const std::lock_guard lock(mutex_);
    return physical_.import_block(parcel);
  }

  Engine engine_;
  std::mutex mutex_;
  size_t capacity_;
  std::vector<size_t> used_;
  std::unique_ptr<HiddenMemory> hidden_;  // in check mode
  Translation translation_{hidden_.get()};
  PhysicalMemory physical_{hidden_.get()};
};

}  // namespace
}  // namespace foothill::cpu

std::unique_ptr<foothill::Backend> foothill::make_cpu_backend(const Settings& settings) {
  return std::make_unique<cpu::CpuBackend>(settings);
}
