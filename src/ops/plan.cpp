#include "ops/plan.h"

#include "core/error.h"

namespace foothill::ops {
namespace {

Strides broadcast_strides(const Tensor& tensor, size_t rank) {
  Strides strides{};
  for (size_t d = 0; d < tensor.rank(); ++d) {
    strides[rank - tensor.rank() + d] = tensor.shape()[d] == 1 ? 0 : tensor.strides()[d];
  }
  return strides;
}

Strides dense_strides(Dims shape) {
  Strides strides{};
  int64_t step = 1;
  for (size_t d = shape.size(); d-- > 0; step *= shape[d]) strides[d] = step;
  return strides;
}

}  // namespace

void Plan::start(const Call& call) {
  op_ = &call.op;
  bindings_.clear();
  tasks_.clear();
  arena_.clear();
  caveats_.clear();
  scratch_bytes_ = 0;
  for (size_t p = 0; p < call.size(); ++p) {
    if (!call.parameter(p).holds_tensors()) continue;
    first_binding_[p] = static_cast<uint32_t>(bindings_.size());
    const auto parameter = static_cast<uint8_t>(p);
    if (!call[p].present()) bindings_.push_back({.parameter = parameter});
    uint32_t member = 0;
    for (const Tensor* tensor : call[p].tensors) {
      const int64_t size = size_of(tensor->type());
      Binding& binding = bindings_.emplace_back();
      binding.address = tensor->address();
      binding.offset = tensor->offset() * size;
      binding.span = tensor->span() * size;
      binding.member = member++;
      binding.parameter = parameter;
      binding.alignment = static_cast<uint8_t>(alignment_of(tensor->type()));
      binding.present = true;
    }
  }
}

Place Plan::add_scratch(int64_t bytes) {
  const Place place{.offset = scratch_bytes_};
  if (bytes > INT64_MAX - 8 - scratch_bytes_)
    fail(ACLNN_ERR_PARAM_INVALID, "the call needs over 2^63 bytes of scratch memory");
  scratch_bytes_ += (bytes + 7) / 8 * 8;
  return place;
}

void Plan::add_task(const Program& program, const Tensor& domain, std::span<const View> views,
                    std::span<const Value> arguments) {
  if (domain.count() == 0) return;
  auto* places = arena_.allocate<Place>(views.size());
  bool dense = true;
  for (size_t i = 0; i < views.size(); ++i) {
    const Tensor* tensor = views[i].tensor;
    places[i] = views[i].place;
    dense = dense && (tensor == nullptr || (tensor->contiguous() && tensor->count() == domain.count()));
  }
  PlannedTask& planned = tasks_.emplace_back();
  planned.places = places;
  planned.task.program = &program;
  planned.task.name = op_->function.c_str();
  planned.task.count = domain.count();
  planned.task.arguments = arena_.copy(arguments.data(), arguments.size());
  if (!dense) lay_out_strided(planned.task, domain, views);
}

void Plan::lay_out_strided(Task& task, const Tensor& domain, std::span<const View> views) {
  std::array<Strides, kMaxOperands> strides{};
  size_t leader = 0;
  for (size_t i = 0; i < views.size(); ++i) {
    if (task.operand(i).single()) continue;
    const Tensor* tensor = views[i].tensor;
    strides[i] = tensor != nullptr ? broadcast_strides(*tensor, domain.rank()) : dense_strides(domain.shape());
    if (task.operand(i).written) leader = i;
  }
  lay_out(task, domain.shape(), std::span(strides).first(views.size()), leader, arena_);
}

}  // namespace foothill::ops
