// The three parts of virtual memory: a reservation of addresses, a physical block, and a mapping of one into the other.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "runtime/memory/allocation.h"

namespace foothill::runtime {

class PhysicalBlock {
 public:
  PhysicalBlock(std::shared_ptr<Backend> backend, int ordinal, size_t size);
  // Another process's.
  PhysicalBlock(std::shared_ptr<Backend> backend, int ordinal, const Parcel& parcel);
  ~PhysicalBlock();
  PhysicalBlock(const PhysicalBlock&) = delete;
  PhysicalBlock& operator=(const PhysicalBlock&) = delete;

  int ordinal() const { return ordinal_; }
  size_t size() const { return size_; }
  uint64_t id() const { return id_; }

  // Through any of its handles, with those that only a graph keeps.
  std::vector<std::weak_ptr<Allocation>> mappings;

 private:
  std::shared_ptr<Backend> backend_;
  int ordinal_;
  size_t size_;
  uint64_t id_;
};

// A graph keeps a mapping in being after the program has unmapped it, and the program may then map another block over
// it. So each granule counts the mappings that cover it, and shows the latest block until the last of them ends.
// Any thread may call it.
class Reservation {
 public:
  Reservation(std::shared_ptr<Backend> backend, size_t size);
  ~Reservation();
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;

  std::byte* start() const { return start_; }
  ByteRange range() const { return ByteRange::of(start_, size_); }

  void cover(std::byte* start, const std::shared_ptr<PhysicalBlock>& block);
  void uncover(std::byte* start, size_t size) noexcept;

 private:
  struct Granule {
    std::shared_ptr<PhysicalBlock> block{};
    int mappings = 0;
  };

  std::shared_ptr<Backend> backend_;
  size_t size_;
  std::byte* start_;
  std::mutex mutex_;
  std::map<std::byte*, Granule> granules_;
};

// Of a whole physical block.
class Mapping final : public Allocation {
 public:
  Mapping(std::shared_ptr<Reservation> reservation, std::byte* start, const std::shared_ptr<PhysicalBlock>& block)
      : Allocation(block->ordinal(), Space::kDevice, start, block->size()), reservation_(std::move(reservation)) {
    reservation_->cover(start, block);
  }
  ~Mapping() override { reservation_->uncover(start(), size()); }

  const Reservation* reservation() const override { return reservation_.get(); }

 private:
  std::shared_ptr<Reservation> reservation_;
};

}  // namespace foothill::runtime
