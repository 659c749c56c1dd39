#include "support/call.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <stdexcept>

namespace foothill::test {
namespace {

template <class Handle>
Handle* created(Handle* handle) {
  if (handle == nullptr) throw std::runtime_error("a descriptor was refused: " + recent_error());
  return handle;
}

aclTensor* create_tensor(const View& view) {
  return created(aclCreateTensor(view.shape.data(), view.shape.size(), view.type, view.strides.data(), view.offset,
                                 view.format, view.shape.data(), view.shape.size(), view.address()));
}

aclScalar* create_scalar(const Scalar& scalar) {
  alignas(double) std::array<std::byte, 2 * sizeof(double)> bytes{};
  store(scalar.type, scalar.value, bytes.data());
  return created(aclCreateScalar(bytes.data(), scalar.type));
}

}  // namespace

template <class Handle>
Handle* Descriptors::own(Handle* handle, aclnnStatus (*destroy)(const Handle*)) {
  destroyers_.emplace_back([handle, destroy] { return destroy(handle); });
  return handle;
}

Descriptors::~Descriptors() {
  for (const auto& destroy : destroyers_) EXPECT_EQ(destroy(), ACLNN_SUCCESS) << recent_error();
}

aclTensor* Descriptors::operator()(const View& view) { return own(create_tensor(view), aclDestroyTensor); }

aclScalar* Descriptors::operator()(const Scalar& scalar) { return own(create_scalar(scalar), aclDestroyScalar); }

aclTensorList* Descriptors::operator()(const Views& views) {
  std::vector<const aclTensor*> members(views.size());
  std::ranges::transform(views, members.begin(), create_tensor);
  return own(created(aclCreateTensorList(members.data(), members.size())), aclDestroyTensorList);
}

aclScalarList* Descriptors::operator()(const Scalars& scalars) {
  std::vector<const aclScalar*> members(scalars.size());
  std::ranges::transform(scalars, members.begin(), create_scalar);
  return own(created(aclCreateScalarList(members.data(), members.size())), aclDestroyScalarList);
}

}  // namespace foothill::test
