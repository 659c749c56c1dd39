#include "backend/cuda/stream/queue.h"

#include <atomic>
#include <bit>
#include <cstring>
#include <utility>

#include "acl/error_codes/rt_error_codes.h"
#include "backend/cuda/launch/launch.h"
#include "backend/cuda/stream/faults.h"
#include "backend/cuda/stream/transfers.h"
#include "core/error.h"

namespace foothill::cuda {
namespace {

constexpr size_t kLargestKeptScratch = 64 << 20;

// Kernels, scratch memory and graphs, which have to last until the work that uses them is done.
using InUse = std::vector<std::shared_ptr<const void>>;

class EventTime final : public Timestamp {
 public:
  EventTime(Context context, CUstream_st* stream) : context_(std::move(context)), event_(context_.make_event(0)) {
    context_.enter()->record_event(event_.get(), stream);
  }

  double milliseconds_since(const Timestamp& earlier) const override {
    float milliseconds = 0;
    context_.enter()->elapsed_time(&milliseconds, static_cast<const EventTime&>(earlier).event_.get(), event_.get());
    return milliseconds;
  }

 private:
  Context context_;
  std::shared_ptr<CUevent_st> event_;
};

class EventMark final : public Mark {
 public:
  EventMark(Context context, CUstream_st* stream, std::shared_ptr<Faults> faults, InUse& in_use)
      : context_(std::move(context)), event_(context_.make_event(kUntimedEvent)), faults_(std::move(faults)) {
    context_.enter()->record_event(event(), stream);
    in_use_.swap(in_use);
  }
  ~EventMark() override { EventMark::wait(); }

  CUevent_st* event() const { return event_.get(); }

  bool is_passed() const noexcept override {
    if (status_ == kNotReady) note(context_.enter()->query_event.attempt(event()));
    return status_ != kNotReady;
  }
  void wait() const noexcept override {
    if (status_ == kNotReady) note(context_.enter()->wait_for_event.attempt(event()));
  }
  void report() const override {
    context_.enter()->wait_for_event.check(status_);
    faults_->report();
  }

 private:
  void note(int status) const {
    if (status != kNotReady) status_ = status;
  }

  Context context_;
  std::shared_ptr<CUevent_st> event_;
  std::shared_ptr<Faults> faults_;
  InUse in_use_;
  mutable std::atomic<int> status_ = kNotReady;
};

class StreamQueue final : public Queue {
 public:
  StreamQueue(Context context, Kernels& kernels, const Blas* blas) : context_(std::move(context)), kernels_(kernels) {
    if (blas != nullptr) products_.emplace(*blas);
  }
  ~StreamQueue() override { context_.enter()->synchronize.attempt(stream_.get()); }

  void run(std::span<const Task> wave) override {
    const Context::Scope driver(context_);
    const std::lock_guard lock(faults_->launching());
    std::exception_ptr failure;
    const auto keeping_failure = [&](const auto& work) {
      try {
        work();
      } catch (const Error&) {
        if (!failure) failure = std::current_exception();
      }
    };
    ++waves_;
    packer_.clear();
    for (size_t i = 0; i < wave.size(); ++i) {
      keeping_failure([&] {
        if (!give_to_blas(wave[i])) packer_.add(wave[i], i);
      });
    }
    packer_.pack([&](const Launch& launch) { keeping_failure([&] { send(driver, launch); }); });
    if (failure) std::rethrow_exception(failure);
  }

  void launch(const KernelLaunch& /*launch*/, const Reach& /*reach*/) override { refuse_user_kernels(); }

  void copy(const Copy& copy) override {
    if (copy.width == 0 || copy.rows == 0) return;
    const Context::Scope driver(context_);
    const MemoryKind from = memory_kind_of(driver, copy.from);
    const MemoryKind to = memory_kind_of(driver, copy.to);
    const bool on_host = from != MemoryKind::kDevice && to != MemoryKind::kDevice;
    // The driver may read pageable memory at the call, before earlier work has written it.
    if (on_host || (from == MemoryKind::kPageable && writes_pageable_)) drain();
    if (const auto written = from == MemoryKind::kPageable ? pageable_written_.lock() : nullptr) written->wait();
    if (on_host) return copy_on_host(copy);
    writes_pageable_ = writes_pageable_ || to == MemoryKind::kPageable;
    if (!share_bytes(copy.source(), copy.target())) return transfer(driver, target_, copy, from, to);

    std::byte* buffer = scratch(copy.width * copy.rows);
    transfer(driver, target_, copy.into(buffer), from, to);
    transfer(driver, target_, copy.out_of(buffer), from, to);
  }

  void fill(const Fill& fill) override {
    if (fill.bytes == 0) return;
    const Context::Scope driver(context_);
    if (memory_kind_of(driver, fill.to) == MemoryKind::kDevice) {
      driver->fill(address_of(fill.to), fill.value, fill.bytes, target_);
    } else {
      drain();
      std::memset(fill.to, fill.value, fill.bytes);
    }
  }

  std::unique_ptr<Timestamp> timestamp() override { return std::make_unique<EventTime>(context_, target_); }

  std::shared_ptr<const Mark> mark() override {
    auto mark = std::make_shared<const EventMark>(context_, target_, faults_, in_use_);
    if (std::exchange(writes_pageable_, false)) pageable_written_ = mark;
    return mark;
  }

  void follow(const Mark& mark) override {
    context_.enter()->follow_event(target_, static_cast<const EventMark&>(mark).event(), 0);
  }

  std::function<void()> record(const std::function<void()>& give_work) override {
    auto used = std::make_shared<InUse>();
    in_use_.swap(*used);
    std::shared_ptr<CUgraphExec_st> instance;
    try {
      instance = capture(give_work);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the work then runs by itself, and fails there
    }
    in_use_.swap(*used);
    if (!instance) return {};
    used->push_back(instance);
    return [this, used, launched = instance.get()] {
      in_use_.push_back(used);
      const std::lock_guard lock(faults_->launching());
      context_.enter()->launch_graph(launched, target_);
    };
  }

  void finish() override {
    drain();
    faults_->report();
  }

 private:
  void drain() {
    if (target_ != stream_.get()) fail(ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "a CUDA graph cannot wait for the host");
    context_.enter()->synchronize(target_);
    in_use_.clear();
    writes_pageable_ = false;
  }

  // On a stream of its own, since other threads may wait for the queue's meanwhile.
  std::shared_ptr<CUgraphExec_st> capture(const std::function<void()>& give_work) {
    const Context::Scope driver(context_);
    const std::shared_ptr<CUstream_st> capturing = context_.make_stream();
    driver->begin_capture(capturing.get(), kRelaxedCapture);
    target_ = capturing.get();
    std::exception_ptr failure;
    try {
      give_work();
    } catch (...) {
      failure = std::current_exception();
    }
    target_ = stream_.get();
    CUgraph_st* captured = nullptr;
    driver->end_capture(capturing.get(), &captured);
    const auto destroy = [&](CUgraph_st* done) { driver->destroy_graph.attempt(done); };
    const std::unique_ptr<CUgraph_st, decltype(destroy)> graph(captured, destroy);
    if (failure) std::rethrow_exception(failure);
    return context_.instantiate(captured);
  }

  // Work on one stream runs in turn, so all of it can use the same bytes.
  std::byte* scratch(size_t bytes) {
    if (bytes == 0) return nullptr;
    if (bytes > scratch_bytes_ && bytes <= kLargestKeptScratch) {
      scratch_ = context_.device_memory(std::bit_ceil(bytes));
      scratch_bytes_ = std::bit_ceil(bytes);
    }
    const std::shared_ptr<std::byte> block = bytes <= scratch_bytes_ ? scratch_ : context_.device_memory(bytes);
    in_use_.push_back(block);
    return block.get();
  }

  bool give_to_blas(const Task& task) {
    return task.program->kind == Kind::kContract && products_ &&
           products_->run(task, target_, [&](size_t bytes) { return scratch(bytes); });
  }

  void send(const Context::Scope& driver, const Launch& launch) {
    const Kernel kernel = kernels_.get(*launch.program, launch.variant);
    in_use_.push_back(kernel);
    launch.table[kScratchWord] = address_of(scratch(launch.scratch_bytes));
    launch.table[kFaultWord] = faults_->address();
    launch.table[kWaveWord] = waves_;
    for (const auto& [number, blocks] : launch.passes) {
      launch.table[kPassWord] = number;
      void* table = launch.table;
      driver->launch(kernel.get(), blocks, 1, 1, launch.variant.threads(), 1, 1, 0, target_, &table, nullptr);
    }
  }

  Context context_;
  Kernels& kernels_;
  std::shared_ptr<CUstream_st> stream_ = context_.make_stream();
  CUstream_st* target_ = stream_.get();  // or the one that is capturing
  std::shared_ptr<Faults> faults_ = std::make_shared<Faults>(context_, stream_);
  std::optional<BlasProducts> products_;
  LaunchPacker packer_;
  std::shared_ptr<std::byte> scratch_;
  size_t scratch_bytes_ = 0;
  InUse in_use_;  // since the last mark
  Word waves_ = 0;
  bool writes_pageable_ = false;                // since the last mark or wait
  std::weak_ptr<const Mark> pageable_written_;  // the mark after such a write. It has been passed if it is gone.
};

}  // namespace

std::unique_ptr<Queue> make_stream_queue(const Context& context, Kernels& kernels, const Blas* blas) {
  return std::make_unique<StreamQueue>(context, kernels, blas);
}

}  // namespace foothill::cuda
