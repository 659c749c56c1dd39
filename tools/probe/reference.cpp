#include "reference.h"

#include <deque>

#include "core/error.h"
#include "core/profile.h"
#include "ir/interpreter.h"
#include "ops/planner.h"

namespace foothill::probe {
namespace {

// A call as the planner takes it. It points into the call that it is made of.
class PlannedCall final : TaskSink {
 public:
  PlannedCall(const Call& call, const Soc& soc, bool checking) {
    std::vector<ops::Argument> arguments;
    arguments.reserve(call.arguments.size());
    for (const Argument& argument : call.arguments) arguments.push_back(resolved(argument));
    plan_ = ops::make_plan({*call.op, arguments, soc, checking});
  }

  const lower::Plan& plan() const { return *plan_; }

  // `call` is the one that was planned. False after a fault.
  bool run(Call& call) {
    lower::BoundPlan bound;
    std::vector<Array*> arrays;
    std::vector<const Scalar*> scalars;
    for (size_t p = 0; p < call.arguments.size(); ++p) {
      if (call.op->parameters[p].holds_tensors() && !call.arguments[p].present) arrays.push_back(nullptr);
      for (Array& array : call.arguments[p].tensors) arrays.push_back(&array);
      for (const Scalar& scalar : call.arguments[p].scalars) scalars.push_back(&scalar);
    }
    for (Array* array : arrays) bound.addresses.push_back({array != nullptr ? array->bytes.data() : nullptr});
    bound.set_plan(plan_, scalars);
    int64_t size = 0;
    if (!plan_->resized.empty()) bound.addresses.back().base = &size;
    lower::bind(bound, nullptr, *this);
    for (const lower::Resized& output : plan_->resized) {
      Array& array = *arrays[output.binding];
      array.bytes.resize(array.bytes.size() / std::exchange(array.shape[output.axis], size) * size);
    }
    return !faulted_;
  }

 private:
  ops::Argument resolved(const Argument& argument) {
    std::vector<const Tensor*>& tensors = tensor_lists_.emplace_back();
    for (const Array& array : argument.tensors) {
      tensors.push_back(&tensors_.emplace_back(array.shape, info_of(array.type).code, nullptr, 0, array.format(),
                                               array.storage(), nullptr));
    }
    std::vector<const Scalar*>& scalars = scalar_lists_.emplace_back();
    for (const Scalar& scalar : argument.scalars) scalars.push_back(&scalar);
    return {tensors, scalars, argument.integers, argument.text, argument.integer, argument.present};
  }

  void add(const Task& task) override { faulted_ = interpret(task).has_value() || faulted_; }
  std::byte* scratch(Area /*area*/, size_t bytes) override { return scratch_.emplace_back(bytes).data(); }

  std::deque<Tensor> tensors_;
  std::deque<std::vector<const Tensor*>> tensor_lists_;
  std::deque<std::vector<const Scalar*>> scalar_lists_;
  std::deque<std::vector<std::byte>> scratch_;
  std::shared_ptr<const lower::Plan> plan_;
  bool faulted_ = false;
};

}  // namespace

Soc card_that_runs(const Call& call) {
  Profile profile;
  profile.trials[{call.op->function, call.type}] = {call.op->function, call.type, Outcome::kRan};
  return {"Ascend910B3", Chip::kA2, std::make_shared<const Profile>(std::move(profile))};
}

Answer answer_to(const Call& call, const Soc& soc) {
  try {
    const std::vector<std::string> notes = PlannedCall(call, soc, true).plan().not_portable;
    return {.message = notes.empty() ? "" : notes.front(), .portable = notes.empty()};
  } catch (const Error& refusal) {
    return {refusal.code(), refusal.what()};
  }
}

std::optional<Call> computed(Call call) {
  try {
    if (!PlannedCall(call, card_that_runs(call), false).run(call)) return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
  return call;
}

}  // namespace foothill::probe
