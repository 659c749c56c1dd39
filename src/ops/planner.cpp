#include "ops/planner.h"

#include <algorithm>

#include "core/float_mode.h"
#include "core/hash.h"
#include "core/profile.h"
#include "lower/plan_cache.h"
#include "lower/planning/scheduler.h"
#include "lower/values/effects.h"
#include "lower/values/saturation.h"
#include "ops/card/judge.h"
#include "ops/tiling.h"
#include "ops/type_sets.h"

namespace foothill::ops {
namespace {

// All that a body can learn of a call without asking about its scalars.
class CallKey {
 public:
  void start(const Call& call) {
    size_ = 0;
    add(reinterpret_cast<uintptr_t>(&call.op));
    const uint64_t profile = call.soc.profile ? call.soc.profile->digest : 0;
    add(profile << 8 | static_cast<uint64_t>(call.soc.chip) << 3 | uint64_t{call.soc.saturates} << 2 |
        uint64_t{call.legacy} << 1 | uint64_t{call.checking});
  }
  void add(uint64_t word) { *grow(1) = word; }
  void add(const Tensor& tensor) {
    const size_t rank = tensor.rank();
    uint64_t* words = grow(1 + 2 * rank);
    const bool odd_nibble = tensor.type() == DType::kInt4 && tensor.offset() % 2 != 0;
    words[0] = uint64_t{static_cast<uint8_t>(tensor.type())} << 40 |
               uint64_t{static_cast<uint8_t>(tensor.format())} << 32 | rank << 1 | uint64_t{odd_nibble};
    for (size_t d = 0; d < rank; ++d) {
      words[1 + 2 * d] = tensor.shape()[d];
      words[2 + 2 * d] = tensor.shape()[d] > 1 ? tensor.strides()[d] : 0;
    }
    if (tensor.plain()) return;
    add(tensor.offset());
    add(tensor.storage().size());
    for (const Dims numbers : {tensor.storage(), tensor.strides()}) std::ranges::copy(numbers, grow(numbers.size()));
  }
  PlanCache::Key words() const { return {words_.data(), size_}; }

 private:
  uint64_t* grow(size_t count) {
    if (size_ + count > words_.size()) words_.resize(2 * (size_ + count));
    return words_.data() + std::exchange(size_, size_ + count);
  }

  std::vector<uint64_t> words_;
  size_t size_ = 0;
};

// Two INT4 elements share a byte.
int64_t bytes_before(const Tensor& tensor, int64_t element) {
  return tensor.type() == DType::kInt4 ? element / 2 : element * size_of(tensor.type());
}

Binding binding_of(const Parameter& parameter, const Tensor& tensor) {
  Binding binding{.alignment = static_cast<uint8_t>(std::max<int64_t>(alignment_of(tensor.type()), 1)),
                  .present = true,
                  .may_be_on_host = parameter.may_be_on_host,
                  .lenient = parameter.lenient};
  if (tensor.span() == 0) return binding;
  // The body refuses one that does not fit its format.
  const int64_t span = is_tiled(tensor) ? tiled_span(tensor).value_or(1) : tensor.span();
  binding.span =
      bytes_before(tensor, tensor.offset() + span - 1) - bytes_before(tensor, tensor.offset()) + size_of(tensor.type());
  binding.layout = is_tiled(tensor) ? mixed(mixed(size_of(tensor.type()), tensor.format()), tensor.storage().back())
                                    : size_of(tensor.type());
  for (size_t d = 0; d < tensor.rank(); ++d) {
    if (tensor.shape()[d] > 1) binding.layout = mixed(mixed(binding.layout, tensor.shape()[d]), tensor.strides()[d]);
  }
  return binding;
}

std::vector<Binding> bindings_of(const Call& call) {
  std::vector<Binding> bindings;
  for (size_t p = 0; p < call.size(); ++p) {
    const Parameter& parameter = call.parameter(p);
    if (!parameter.holds_tensors()) continue;
    const size_t count = call[p].present ? call[p].tensors.size() : 1;
    for (uint32_t m = 0; m < count; ++m) {
      Binding& binding = bindings.emplace_back(
          call[p].present && call[p].scalars.empty() ? binding_of(parameter, *call[p].tensors[m]) : Binding{});
      binding.name = parameter.name;
      binding.member = parameter.is_list() ? m : Binding::kNoMember;
      binding.parameter = static_cast<uint8_t>(p);
    }
  }
  return bindings;
}

// Gives each argument its place among the bindings, or among the scalars.
void number_arguments(const Call& call) {
  size_t tensors = 0;
  size_t scalars = 0;
  for (size_t p = 0; p < call.size(); ++p) {
    Argument& argument = call.arguments[p];
    const bool holds_tensors = call.parameter(p).holds_tensors();
    argument.first = static_cast<uint32_t>(holds_tensors && argument.scalars.empty() ? tensors : scalars);
    if (holds_tensors) tensors += argument.present ? argument.tensors.size() : 1;
    scalars += argument.scalars.size();
  }
}

// DOUBLE and complex numbers are computed on a card's own CPU, which does not saturate.
void saturate_results(const Call& call) {
  end_step();
  // Such an output is written only in part, and holds what was moved.
  if (!Scheduler::current().plan().so_far().resized.empty()) return;
  const std::vector<bool> results = arithmetic_results();
  for (size_t p = 0; p < call.size(); ++p) {
    // A tensor that serves as a scalar is numbered among those, and not among the bindings.
    if (call.parameter(p).lenient || !call[p].scalars.empty()) continue;
    for (size_t m = 0; m < call[p].tensors.size(); ++m) {
      const Tensor& tensor = *call[p].tensors[m];
      if (!results[call[p].first + m] || !kFloats.has(tensor.type()) || !tensor.distinct()) continue;
      saturate(call.tensor(p, m));
      end_step();
    }
  }
}

class Planner {
 public:
  bool find(const Call& call, BoundPlan& bound) {
    take_in(call, bound.addresses);
    const DefaultFloatMode float_mode;
    const std::shared_ptr<const Plan>* found = cache_.find(key_.words(), scalars_);
    if (found != nullptr) bound.set_plan(*found, scalars_);
    return found != nullptr;
  }

  void keep(const Call& call, std::shared_ptr<const Plan> plan, BoundPlan& bound) {
    take_in(call, bound.addresses);
    const DefaultFloatMode float_mode;
    bound.set_plan(plan, scalars_);
    cache_.insert(key_.words(), scalars_, call.questions, std::move(plan));
  }

 private:
  void take_in(const Call& call, std::vector<Address>& addresses) {
    key_.start(call);
    scalars_.clear();
    addresses.clear();
    for (size_t p = 0; p < call.size(); ++p) take_in(call.parameter(p), call[p], addresses);
  }

  void take_in(const Parameter& parameter, const Argument& argument, std::vector<Address>& addresses) {
    const size_t length =
        argument.tensors.size() + argument.scalars.size() + argument.integers.size() + argument.text.size();
    key_.add(parameter.is_pointer() ? length << 1 | uint64_t{argument.present} : argument.integer);
    if (parameter.holds_tensors() && !argument.present) addresses.emplace_back();
    for (const Tensor* tensor : argument.tensors) {
      key_.add(*tensor);
      addresses.push_back({tensor->address(), bytes_before(*tensor, tensor->offset())});
    }
    for (const Scalar* scalar : argument.scalars) {
      key_.add(static_cast<uint64_t>(scalar->type()));
      scalars_.push_back(scalar);
    }
    for (const int64_t integer : argument.integers) key_.add(integer);
    for (const char letter : argument.text) key_.add(static_cast<uint8_t>(letter));
  }

  PlanCache cache_;
  CallKey key_;
  std::vector<const Scalar*> scalars_;
};

Planner& planner() {
  // Never destroyed: other threads may still be calling while the process exits.
  static auto& shared = *new Planner;
  return shared;
}

}  // namespace

std::shared_ptr<const Plan> make_plan(const Call& call) {
  number_arguments(call);
  const DefaultFloatMode float_mode;
  Scheduler scheduler(call.op.function.c_str(), bindings_of(call));
  scheduler.plan().set_proof(judge_types(call));
  call.op.body.plan(call);
  if (call.soc.saturates) saturate_results(call);
  return scheduler.finish();
}

bool find_plan(const Call& call, BoundPlan& bound) { return planner().find(call, bound); }

void keep_plan(const Call& call, std::shared_ptr<const Plan> plan, BoundPlan& bound) {
  planner().keep(call, std::move(plan), bound);
}

}  // namespace foothill::ops
