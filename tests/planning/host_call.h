// A call whose tensors are INT64 views of one array in host memory.
#pragma once

#include <functional>
#include <vector>

#include "ir/interpreter.h"
#include "lower/binding/bind.h"
#include "lower/planning/scheduler.h"

namespace foothill::test {

using Numbers = std::vector<int64_t>;

class HostCall final : TaskSink {
 public:
  explicit HostCall(Numbers contents) : memory(std::move(contents)) {}

  // With no strides it is dense. All tensors come before plan().
  lower::Val tensor(int64_t start, const lower::Shape& shape, const Numbers& strides = {}) {
    const Tensor view(shape, ACL_INT64, strides.empty() ? nullptr : strides.data(), 0, ACL_FORMAT_ND, {}, nullptr);
    const auto binding = static_cast<uint32_t>(bindings_.size());
    bindings_.push_back({.span = view.span() * kElement, .name = "tensor", .member = binding});
    bound_.addresses.push_back({memory.data(), start * kElement});
    return lower::tensor_of(binding, view);
  }

  const lower::Plan& plan(const std::function<void()>& body) {
    lower::Scheduler scheduler("test", bindings_);
    body();
    bound_.set_plan(scheduler.finish(), {});
    return *bound_.plan;
  }

  void run() { lower::bind(bound_, nullptr, *this); }

  Numbers memory;

 private:
  static constexpr int64_t kElement = sizeof(int64_t);

  void add(const Task& task) override { interpret(task); }
  std::byte* scratch(Area /*area*/, size_t bytes) override { return scratch_.emplace_back(bytes).data(); }

  std::vector<lower::Binding> bindings_;
  lower::BoundPlan bound_;
  std::vector<std::vector<std::byte>> scratch_;
};

}  // namespace foothill::test
