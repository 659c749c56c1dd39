// One GPU's primary context, which Foothill shares with any other CUDA code in the process. It is never released:
// making it again would take a later aclInit most of a second.
#pragma once

#include <memory>
#include <utility>

#include "backend/cuda/libraries/driver.h"

namespace foothill::cuda {

class Context {
 public:
  Context(std::shared_ptr<const Driver> driver, int ordinal) : driver_(std::move(driver)) {
    driver_->retain_context(&handle_, driver_->handle_of(ordinal));
  }

  CUctx_st* handle() const { return handle_; }

  // The driver, with the context current until the end of the scope. The thread then has its own context back.
  // If the context cannot be made current, the driver is past use, and the next call reports why.
  class Scope {
   public:
    explicit Scope(const Context& context)
        : driver_(*context.driver_), pushed_(driver_.push_context.attempt(context.handle_) == 0) {}
    ~Scope() {
      CUctx_st* popped = nullptr;
      if (pushed_) driver_.pop_context.attempt(&popped);
    }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

    const Driver* operator->() const { return &driver_; }

   private:
    const Driver& driver_;
    bool pushed_;
  };
  Scope enter() const { return Scope(*this); }

  // Each of these goes back to the driver with its last owner, which may outlive the back end.
  std::shared_ptr<CUstream_st> make_stream() const;
  std::shared_ptr<CUevent_st> make_event(unsigned flags) const;
  std::shared_ptr<std::byte> device_memory(size_t bytes) const;
  std::shared_ptr<std::byte> pinned_memory(size_t bytes) const;
  std::shared_ptr<CUmod_st> load_module(const void* image) const;
  std::shared_ptr<CUgraphExec_st> instantiate(CUgraph_st* graph) const;

 private:
  template <class T, class Release>
  std::shared_ptr<T> owned(T* object, Release release) const;

  std::shared_ptr<const Driver> driver_;
  CUctx_st* handle_ = nullptr;
};

}  // namespace foothill::cuda
