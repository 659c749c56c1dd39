// Memory that has an address: a block from the back end, a mapping (mapping.h), or what is borrowed (borrowed.h).
#pragma once

#include <unistd.h>

#include <atomic>
#include <memory>
#include <optional>

#include "backend/backend.h"

namespace foothill::runtime {

class Reservation;

// It goes back to the back end when nothing uses it any more, which may be on any thread.
class Allocation {
 public:
  virtual ~Allocation() = default;
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;

  // The back end's number for the device.
  int ordinal() const { return ordinal_; }
  Space space() const { return space_; }
  size_t size() const { return size_; }
  // Without the padding.
  virtual size_t asked() const { return size_; }
  std::byte* start() const { return start_; }
  ByteRange range() const { return ByteRange::of(start_, size_); }
  // Null but for a mapping.
  virtual const Reservation* reservation() const { return nullptr; }
  virtual bool is_block() const { return false; }

  // The copies and fills that threads of the program are making in it by themselves, without the runtime's lock.
  std::atomic<int> host_transfers = 0;

 protected:
  Allocation(int ordinal, Space space, std::byte* start, size_t size)
      : ordinal_(ordinal), space_(space), size_(size), start_(start) {}

 private:
  int ordinal_;
  Space space_;
  size_t size_;
  std::byte* start_;
};

class Block final : public Allocation {
 public:
  // A block with `own_pages` starts on a page, and shares none with other memory.
  Block(const std::shared_ptr<Backend>& backend, int ordinal, Space space, size_t size, size_t asked, bool own_pages)
      : Block(backend, ordinal, space, size, asked, take(*backend, ordinal, space, size, own_pages)) {}
  ~Block() override { backend_->release(ordinal(), space(), taken_.start, taken_.size); }

  size_t asked() const override { return asked_; }
  bool is_block() const override { return true; }

  // From its first export until the program frees it.
  std::optional<Parcel> parcel;

 private:
  struct Taken {
    std::byte* start;
    size_t size;
    size_t skipped;  // before the block
  };

  static Taken take(Backend& backend, int ordinal, Space space, size_t size, bool own_pages) {
    const size_t page = own_pages ? static_cast<size_t>(sysconf(_SC_PAGESIZE)) : 0;
    std::byte* start = backend.allocate(ordinal, space, size + 2 * page);
    return {start, size + 2 * page, own_pages ? -reinterpret_cast<uintptr_t>(start) % page : 0};
  }
  Block(std::shared_ptr<Backend> backend, int ordinal, Space space, size_t size, size_t asked, Taken taken)
      : Allocation(ordinal, space, taken.start + taken.skipped, size),
        backend_(std::move(backend)),
        asked_(asked),
        taken_(taken) {}

  std::shared_ptr<Backend> backend_;
  size_t asked_;
  Taken taken_;
};

}  // namespace foothill::runtime
