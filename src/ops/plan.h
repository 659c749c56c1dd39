// A plan: the tasks of one call, waiting for their addresses. It is what an executor holds.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "ir/layout.h"
#include "ops/operator.h"

namespace foothill::ops {

// One tensor of the call.
struct Binding {
  void* address = nullptr;
  int64_t offset = 0;  // in bytes, to the first element
  int64_t span = 0;    // in bytes; 0 for an empty or absent tensor
  uint32_t member = 0;
  uint8_t parameter = 0;
  uint8_t alignment = 1;
  bool present = false;

  uintptr_t start() const { return reinterpret_cast<uintptr_t>(address) + static_cast<uintptr_t>(offset); }
};

// Where an operand of a task starts: some bytes into a binding, or into the call's scratch memory.
struct Place {
  static constexpr uint32_t kScratch = UINT32_MAX;
  uint32_t binding = kScratch;
  int64_t offset = 0;
};

// An operand of a task to be.
struct View {
  Place place;
  const Tensor* tensor = nullptr;  // broadcast to the task's shape; null: laid out densely in that shape
};

struct PlannedTask {
  Task task;  // without addresses
  const Place* places = nullptr;
};

class Plan {
 public:
  // Forgets the last call but keeps its memory, and takes a binding for every tensor of this one.
  void start(const Call& call);

  const Operator& op() const { return *op_; }
  std::span<Binding> bindings() { return bindings_; }
  std::span<const Binding> bindings() const { return bindings_; }
  std::span<const PlannedTask> tasks() const { return tasks_; }
  int64_t scratch_bytes() const { return scratch_bytes_; }
  // What Foothill computes although the vendor's page excludes it.
  const std::vector<std::string>& caveats() const { return caveats_; }
  std::string label(const Binding& binding) const {
    return ops::label(op_->parameters[binding.parameter], binding.member);
  }

  Place place(size_t parameter, size_t member = 0) const {
    return {first_binding_[parameter] + static_cast<uint32_t>(member)};
  }
  View view(const Call& call, size_t parameter, size_t member = 0) const {
    return {place(parameter, member), call[parameter].tensors[member]};
  }
  Place add_scratch(int64_t bytes);
  void add_caveat(std::string text) { caveats_.push_back(std::move(text)); }

  // Runs `program` over the shape of `domain`, with a view for each operand. Does nothing if `domain` is empty.
  void add_task(const Program& program, const Tensor& domain, std::span<const View> views,
                std::span<const Value> arguments = {});

 private:
  void lay_out_strided(Task& task, const Tensor& domain, std::span<const View> views);

  const Operator* op_ = nullptr;
  std::vector<Binding> bindings_;
  std::array<uint32_t, kMaxParameters> first_binding_{};
  std::vector<PlannedTask> tasks_;
  Arena arena_;
  int64_t scratch_bytes_ = 0;
  std::vector<std::string> caveats_;
};

}  // namespace foothill::ops
