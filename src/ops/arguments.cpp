#include "ops/arguments.h"

#include "lower/values/effects.h"
#include "ops/checks.h"
#include "ops/tiling.h"

namespace foothill::ops {

std::optional<Val> In::strips() const { return strips_of(place_, *tensor_); }

Val Out::expect(const Shape& shape, DType type) const {
  if (type != this->type()) refuse("{} is {}, but it must be {}", name(), name_of(this->type()), name_of(type));
  if (shape == this->shape()) return *this;
  if (without_ones(shape) != without_ones(this->shape())) require_result_shape(*this, shape);
  note_not_portable(fmt::format("{} has shape {}, but it must have the shape that the inputs give, {}", name(),
                                to_text(this->shape()), to_text(shape)));
  return reshape(shape);
}

Out Out::in_shape(const Shape& shape) const {
  Out out = *this;
  static_cast<Val&>(out) = expect(shape, type());
  return out;
}

void Out::operator=(const Val& value) const { store(expect(value.shape(), value.type()), value); }

void Out::assign(const Val& value) const {
  require_castable(value.type(), name(), type());
  *this = value.to(type());
}

const Out* OutputMask::wanted(size_t i, size_t count, const std::optional<Out>& out) const {
  if (flags.size() != count) refuse("{} has length {}, but its length must be {}", name, flags.size(), count);
  if (flags[i] == 0) return nullptr;
  if (!out) fail(ACLNN_ERR_PARAM_NULLPTR, "{}[{}] is true, but that output is null", name, i);
  return &*out;
}

}  // namespace foothill::ops
