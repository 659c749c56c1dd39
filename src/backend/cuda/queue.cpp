#include "backend/cuda/queue.h"

#include <bit>
#include <cstring>

#include "backend/cuda/launch.h"

namespace foothill::cuda {
namespace {

// Device memory for work on one stream. It waits for the stream before it gives any back.
class Scratch {
 public:
  Scratch(const Context& context, CUstream_st* stream) : context_(context), stream_(stream) {}
  ~Scratch() { release(); }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  std::byte* at_least(size_t bytes) {
    if (bytes > size_) {
      release();
      context_.enter()->allocate(&address_, bytes);
      size_ = bytes;
    }
    return reinterpret_cast<std::byte*>(address_);
  }

 private:
  void release() noexcept {
    if (size_ == 0) return;
    const Context::Scope driver(context_);
    driver->synchronize.attempt(stream_);
    driver->free.attempt(address_);
    size_ = 0;
  }

  const Context& context_;
  CUstream_st* stream_;
  Address address_ = 0;
  size_t size_ = 0;
};

class Stream {
 public:
  explicit Stream(const Context& context) : context_(context) {
    context.enter()->create_stream(&handle_, kNonBlockingStream);
  }
  ~Stream() {
    const Context::Scope driver(context_);
    driver->synchronize.attempt(handle_);
    driver->destroy_stream.attempt(handle_);
  }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  CUstream_st* handle() const { return handle_; }

 private:
  const Context& context_;
  CUstream_st* handle_ = nullptr;
};

class Event final : public Timestamp {
 public:
  explicit Event(std::shared_ptr<const Context> context) : context_(std::move(context)) {
    context_->enter()->create_event(&handle_, 0);
  }
  ~Event() override { context_->enter()->destroy_event.attempt(handle_); }
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;

  CUevent_st* handle() const { return handle_; }

  double milliseconds_since(const Timestamp& earlier) const override {
    float milliseconds = 0;
    context_->enter()->elapsed_time(&milliseconds, static_cast<const Event&>(earlier).handle_, handle_);
    return milliseconds;
  }

 private:
  std::shared_ptr<const Context> context_;  // an event may outlive the back end
  CUevent_st* handle_ = nullptr;
};

enum class MemoryKind : uint8_t { kDevice, kPinned, kPageable };

MemoryKind memory_kind_of(const Context::Scope& driver, const std::byte* pointer) {
  unsigned type = 0;
  const int status = driver->pointer_attribute.attempt(&type, kPointerMemoryType, address_of(pointer));
  if (status == kInvalidValue) return MemoryKind::kPageable;
  driver->pointer_attribute.check(status);
  if (type == kDeviceMemory) return MemoryKind::kDevice;
  return type == kHostMemory ? MemoryKind::kPinned : MemoryKind::kPageable;
}

Copy2D::Side side_of(const std::byte* start, size_t pitch, MemoryKind kind) {
  if (kind == MemoryKind::kDevice) return {.memory_type = kDeviceMemory, .device = address_of(start), .pitch = pitch};
  return {.memory_type = kHostMemory, .host = start, .pitch = pitch};
}

class StreamQueue final : public Queue {
 public:
  StreamQueue(std::shared_ptr<const Context> context, Kernels& kernels)
      : context_(std::move(context)), kernels_(kernels) {}

  void run(std::span<const Task> wave) override {
    const Context::Scope driver(*context_);
    std::exception_ptr failure;
    packer_.pack(wave, [&](const Launch& launch) {
      try {
        send(driver, launch);
      } catch (const Error&) {
        if (!failure) failure = std::current_exception();
      }
    });
    if (failure) std::rethrow_exception(failure);
  }

  void copy(const Copy& copy) override {
    if (copy.width == 0 || copy.rows == 0) return;
    const Context::Scope driver(*context_);
    const MemoryKind from = memory_kind_of(driver, copy.from);
    const MemoryKind to = memory_kind_of(driver, copy.to);
    const bool on_host = from != MemoryKind::kDevice && to != MemoryKind::kDevice;
    // The driver may read pageable memory at the call, before earlier work has written it.
    if (on_host || from == MemoryKind::kPageable) finish();
    if (on_host) return copy_on_host(copy);
    if (!share_bytes(copy.source(), copy.target())) return transfer(driver, copy, from, to);

    Scratch staging(*context_, stream_.handle());
    std::byte* buffer = staging.at_least(copy.width * copy.rows);
    transfer(driver, copy.into(buffer), from, to);
    transfer(driver, copy.out_of(buffer), from, to);
  }

  void fill(const Fill& fill) override {
    if (fill.bytes == 0) return;
    const Context::Scope driver(*context_);
    if (memory_kind_of(driver, fill.to) == MemoryKind::kDevice) {
      driver->fill(address_of(fill.to), fill.value, fill.bytes, stream_.handle());
    } else {
      finish();
      std::memset(fill.to, fill.value, fill.bytes);
    }
  }

  std::unique_ptr<Timestamp> timestamp() override {
    auto event = std::make_unique<Event>(context_);
    context_->enter()->record_event(event->handle(), stream_.handle());
    return event;
  }

  void finish() override { context_->enter()->synchronize(stream_.handle()); }

 private:
  void send(const Context::Scope& driver, const Launch& launch) {
    const Kernel kernel = kernels_.get(*launch.program, launch.variant);
    const auto pass = [&](CUfunc_st* function, unsigned blocks) {
      void* table = launch.table;
      driver->launch(function, blocks, 1, 1, launch.variant.threads(), 1, 1, 0, stream_.handle(), &table, nullptr);
    };
    if (launch.has_second_pass()) {
      launch.table[kPartialsWord] = address_of(partials_.at_least(std::bit_ceil(launch.partial_bytes())));
    }
    pass(kernel.first_pass, launch.blocks);
    if (launch.has_second_pass()) pass(kernel.second_pass, launch.tasks);
  }

  // The two sides share no byte.
  void transfer(const Context::Scope& driver, const Copy& copy, MemoryKind from, MemoryKind to) {
    if (copy.rows > 1) {
      const Copy2D rows{side_of(copy.from, copy.from_pitch, from), side_of(copy.to, copy.to_pitch, to), copy.width,
                        copy.rows};
      const int status = driver->copy_rows.attempt(&rows, stream_.handle());
      // The driver refuses some pitches, those of 2 GiB and more among them.
      if (status != kInvalidValue) return driver->copy_rows.check(status);
    }
    for (size_t row = 0; row < copy.rows; ++row) {
      driver->copy(address_of(copy.to + row * copy.to_pitch), address_of(copy.from + row * copy.from_pitch), copy.width,
                   stream_.handle());
    }
  }

  std::shared_ptr<const Context> context_;
  Kernels& kernels_;
  Stream stream_{*context_};
  Scratch partials_{*context_, stream_.handle()};
  LaunchPacker packer_;
};

}  // namespace

std::unique_ptr<Queue> make_stream_queue(std::shared_ptr<const Context> context, Kernels& kernels) {
  return std::make_unique<StreamQueue>(std::move(context), kernels);
}

}  // namespace foothill::cuda
