// Reusable executors, and new addresses for their tensors.
#include "aclnn/acl_meta.h"
#include "api/boundary.h"
#include "api/descriptors.h"

using namespace foothill;
using namespace foothill::api;

namespace {

enum class Among : uint8_t { kInputs, kOutputs, kAll };

// The manual gives these calls another code for null than the rest.
template <class T>
T* present(T* pointer, const char* parameter) {
  return required(pointer, parameter, ACLNN_ERR_INNER_NULLPTR);
}

Executor& find(aclOpExecutor* executor) {
  return descriptors().executors.get(present(executor, "executor"), "executor");
}

using Bindings = std::span<const lower::Binding>;

// The bindings of each tensor parameter. One that is updated in place is both an input and an output.
std::vector<Bindings> parameters_of(const Executor& executor, Among among) {
  std::vector<Bindings> found;
  for (size_t p = 0; p < executor.op->parameters.size(); ++p) {
    const ops::Parameter& parameter = executor.op->parameters[p];
    const bool counts =
        among == Among::kAll || (among == Among::kOutputs ? parameter.written : parameter.role != ops::Role::kResult);
    if (!parameter.holds_tensors() || !counts) continue;
    found.emplace_back(std::ranges::equal_range(executor.bound->plan->bindings, p, {},
                                                [](const lower::Binding& b) { return size_t{b.parameter}; }));
  }
  return found;
}

void set_address(Executor& executor, const lower::Binding& binding, void* address) {
  if (!binding.present)
    fail(ACLNN_ERR_PARAM_INVALID, "{} was null in phase one, so it cannot be given an address", binding.label());
  executor.bound->addresses[&binding - executor.bound->plan->bindings.data()].base = address;
}

aclnnStatus set_tensor(const char* call, Among among, aclOpExecutor* executor, size_t index, aclTensor* tensor,
                       void* address) {
  return aclnn_call(call, [&] {
    present(tensor, "tensor");
    Executor& changed = find(executor);
    Tensor& described = descriptors().tensors.get(tensor, "tensor");
    size_t before = 0;
    for (const Bindings members : parameters_of(changed, among)) {
      if (index - before < members.size()) {
        set_address(changed, members[index - before], address);
        return described.set_address(address);
      }
      before += members.size();
    }
    fail(ACLNN_ERR_PARAM_INVALID, "index is {}, but it must be below {}", index, before);
  });
}

aclnnStatus set_member(const char* call, Among among, aclOpExecutor* executor, size_t parameter, size_t member,
                       aclTensorList* tensors, void* address) {
  return aclnn_call(call, [&] {
    present(tensors, "tensors");
    Executor& changed = find(executor);
    const List& list = descriptors().tensor_lists.get(tensors, "tensors");
    const std::vector<Bindings> parameters = parameters_of(changed, among);
    if (parameter >= parameters.size())
      fail(ACLNN_ERR_PARAM_INVALID, "irIndex is {}, but it must be below {}", parameter, parameters.size());
    const size_t members = std::min(parameters[parameter].size(), list.size());
    if (member >= members)
      fail(ACLNN_ERR_PARAM_INVALID, "relativeIndex is {}, but it must be below {}", member, members);
    set_address(changed, parameters[parameter][member], address);
    if (Tensor* described = descriptors().tensors.find(list[member])) described->set_address(address);
  });
}

}  // namespace

aclnnStatus aclSetAclOpExecutorRepeatable(aclOpExecutor* executor) {
  return aclnn_call(__func__, [&] { find(executor).repeatable = true; });
}

aclnnStatus aclDestroyAclOpExecutor(aclOpExecutor* executor) {
  return aclnn_call(__func__, [&] {
    if (executor != nullptr) destroy(descriptors().executors, executor, "executor");
  });
}

aclnnStatus aclSetInputTensorAddr(aclOpExecutor* executor, size_t index, aclTensor* tensor, void* addr) {
  return set_tensor(__func__, Among::kInputs, executor, index, tensor, addr);
}

aclnnStatus aclSetOutputTensorAddr(aclOpExecutor* executor, size_t index, aclTensor* tensor, void* addr) {
  return set_tensor(__func__, Among::kOutputs, executor, index, tensor, addr);
}

aclnnStatus aclSetTensorAddr(aclOpExecutor* executor, size_t index, aclTensor* tensor, void* addr) {
  return set_tensor(__func__, Among::kAll, executor, index, tensor, addr);
}

aclnnStatus aclSetDynamicInputTensorAddr(aclOpExecutor* executor, size_t irIndex, size_t relativeIndex,
                                         aclTensorList* tensors, void* addr) {
  return set_member(__func__, Among::kInputs, executor, irIndex, relativeIndex, tensors, addr);
}

aclnnStatus aclSetDynamicOutputTensorAddr(aclOpExecutor* executor, size_t irIndex, size_t relativeIndex,
                                          aclTensorList* tensors, void* addr) {
  return set_member(__func__, Among::kOutputs, executor, irIndex, relativeIndex, tensors, addr);
}

aclnnStatus aclSetDynamicTensorAddr(aclOpExecutor* executor, size_t irIndex, size_t relativeIndex,
                                    aclTensorList* tensors, void* addr) {
  return set_member(__func__, Among::kAll, executor, irIndex, relativeIndex, tensors, addr);
}
