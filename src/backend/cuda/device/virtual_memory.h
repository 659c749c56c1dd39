// Virtual memory from the driver. It unmaps only what one call has mapped, so each granule is an allocation of its own.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <vector>

#include "backend/backend.h"
#include "backend/cuda/device/context.h"

namespace foothill::cuda {

class DriverVirtualMemory final : public VirtualMemory {
 public:
  DriverVirtualMemory(const Driver& driver, std::function<const Context&(int device)> context_of)
      : driver_(driver), context_of_(std::move(context_of)) {}

  // For each GPU that comes into use. It sees every mapping that the hardware lets it reach, now and later.
  void admit(int device);

  std::byte* reserve(size_t bytes) override;
  void unreserve(std::byte* start, size_t bytes) noexcept override;
  uint64_t allocate_physical(int device, size_t bytes) override;
  void release_physical(int device, uint64_t block, size_t bytes) noexcept override;
  void map(std::byte* start, size_t bytes, uint64_t block) override;
  void unmap(std::byte* start, size_t bytes) noexcept override;
  // The driver shares only what was created to be shared, and would take a file descriptor for each granule.
  Parcel export_physical(uint64_t /*block*/) override { refuse_sharing(); }
  uint64_t import_physical(const Parcel& /*parcel*/) override { refuse_sharing(); }

 private:
  struct Physical {
    int device = 0;
    Context context;
    std::vector<Address> granules{};  // the driver's handles
  };

  [[noreturn]] static void refuse_sharing();
  void grant(std::byte* start, size_t bytes, int owner, int device) const;
  void unmap_granules(std::byte* start, size_t bytes) noexcept;

  const Driver& driver_;
  std::function<const Context&(int)> context_of_;
  std::mutex mutex_;
  std::vector<int> admitted_;
  uint64_t next_block_ = 0;
  std::map<uint64_t, Physical> blocks_;
  std::map<std::byte*, const Physical*> mapped_;  // by granule
};

}  // namespace foothill::cuda
