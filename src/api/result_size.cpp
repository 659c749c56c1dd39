#include "api/result_size.h"

#include "lower/values/shape.h"
#include "runtime/calls/memory.h"
#include "runtime/calls/transfers.h"

namespace foothill::api {

ResultSize::ResultSize(ResizedOutputs outputs)
    : outputs_(std::move(outputs)), address_(runtime::allocate(Space::kDevice, sizeof(int64_t), 0)) {}

ResultSize::~ResultSize() {
  try {
    if (runtime::running() != nullptr) runtime::release(Space::kDevice, address_, "the size of the result");
  } catch (...) {  // NOLINT(bugprone-empty-catch): the block then goes with the runtime
  }
}

int64_t ResultSize::wait(void* stream) const {
  int64_t size = 0;
  runtime::copy_async({reinterpret_cast<std::byte*>(&size), static_cast<std::byte*>(address_), sizeof size}, false,
                      stream);
  return size;
}

void give_to_descriptors(const ResizedOutputs& outputs, int64_t size) {
  for (const auto& [handle, axis] : outputs) {
    Tensor* tensor = descriptors().tensors.find(handle);
    if (tensor == nullptr || axis >= tensor->rank()) continue;
    lower::Shape shape = lower::shape_of(tensor->shape());
    shape[axis] = size;
    *tensor = {
        shape, tensor->info().code, nullptr, tensor->offset(), tensor->format(), tensor->storage(), tensor->address()};
  }
}

}  // namespace foothill::api
