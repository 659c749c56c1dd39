// One GPU's primary context, which Foothill shares with any other CUDA code in the process.
#pragma once

#include <memory>
#include <utility>

#include "backend/cuda/driver.h"

namespace foothill::cuda {

class Context {
 public:
  Context(std::shared_ptr<const Driver> driver, int ordinal) : driver_(std::move(driver)) {
    driver_->device_at(&device_, ordinal);
    driver_->retain_context(&handle_, device_);
  }
  ~Context() { driver_->release_context.attempt(device_); }
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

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

 private:
  std::shared_ptr<const Driver> driver_;
  int device_ = 0;
  CUctx_st* handle_ = nullptr;
};

}  // namespace foothill::cuda
