// Calling an operator as real clients do: the descriptors are gone before its work has run.
#pragma once

#include <functional>
#include <type_traits>
#include <vector>

#include "aclnn/acl_meta.h"
#include "support/session.h"
#include "support/view.h"

namespace foothill::test {

struct Scalar {
  Number value;
  aclDataType type = ACL_DOUBLE;
};

using Views = std::vector<View>;
using Scalars = std::vector<Scalar>;

// Turns arguments into what the C functions take, and destroys the descriptors at the end of its life.
class Descriptors {
 public:
  Descriptors() = default;
  ~Descriptors();
  Descriptors(const Descriptors&) = delete;
  Descriptors& operator=(const Descriptors&) = delete;

  aclTensor* operator()(const View& view);
  aclScalar* operator()(const Scalar& scalar);
  aclTensorList* operator()(const Views& views);
  aclScalarList* operator()(const Scalars& scalars);

  // Numbers, data types, null and ready-made handles pass as they are.
  template <class T>
    requires std::is_scalar_v<T>
  T operator()(T value) {
    return value;
  }

 private:
  template <class Handle>
  Handle* own(Handle* handle, aclnnStatus (*destroy)(const Handle*));

  std::vector<std::function<aclnnStatus()>> destroyers_;
};

using PhaseTwo = aclnnStatus (*)(void*, uint64_t, aclOpExecutor*, aclrtStream);

// Runs both phases and does not wait. Returns the first status that is not success.
template <class PhaseOne, class... Arguments>
[[nodiscard]] aclnnStatus call_on(aclrtStream stream, PhaseOne phase_one, PhaseTwo phase_two,
                                  const Arguments&... arguments) {
  Descriptors describe;
  uint64_t size = 0;
  aclOpExecutor* executor = nullptr;
  const aclnnStatus status = phase_one(describe(arguments)..., &size, &executor);
  return status != ACLNN_SUCCESS ? status : phase_two(workspace_for(stream, size), size, executor, stream);
}

template <class PhaseOne, class... Arguments>
[[nodiscard]] aclnnStatus call(PhaseOne phase_one, PhaseTwo phase_two, const Arguments&... arguments) {
  return call_on(shared_stream(), phase_one, phase_two, arguments...);
}

// As call(), but a refusal fails the test.
template <class PhaseOne, class... Arguments>
void enqueue(PhaseOne phase_one, PhaseTwo phase_two, const Arguments&... arguments) {
  require(call(phase_one, phase_two, arguments...), "the operator");
}

}  // namespace foothill::test

// Both functions of an operator, as in enqueue(PHASES(Muls), x, Scalar{2}, out).
#define PHASES(name) aclnn##name##GetWorkspaceSize, aclnn##name
