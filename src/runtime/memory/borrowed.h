// Memory that belongs to someone else: to another process, or to the program itself.
#pragma once

#include "runtime/memory/allocation.h"

namespace foothill::runtime {

class ImportedBlock final : public Allocation {
 public:
  ImportedBlock(std::shared_ptr<Backend> backend, int ordinal, const Parcel& parcel)
      : Allocation(ordinal, Space::kDevice, backend->import_block(ordinal, parcel), parcel.label.bytes),
        backend_(std::move(backend)),
        label_(parcel.label) {}
  ~ImportedBlock() override { backend_->close_block(ordinal(), start(), label_); }

 private:
  std::shared_ptr<Backend> backend_;
  Parcel::Label label_;
};

// Ordinary host memory, while it serves as pinned memory.
class RegisteredMemory final : public Allocation {
 public:
  RegisteredMemory(std::shared_ptr<Backend> backend, int ordinal, std::byte* start, size_t size)
      : Allocation(ordinal, Space::kPinned, start, size), backend_(std::move(backend)) {
    backend_->register_host(ordinal, start, size);
  }
  ~RegisteredMemory() override { backend_->unregister_host(ordinal(), start()); }

 private:
  std::shared_ptr<Backend> backend_;
};

}  // namespace foothill::runtime
