#include "ops/legacy/operands.h"

namespace foothill::ops {

Val shaped(const In& x, const Shape& shape) {
  if (without_ones(x.shape()) != without_ones(shape)) require_shape(x, shape);
  return x.reshape(shape);
}

void give(const Out& out, const Val& value) { store(shaped(out, value.shape()), value); }

Val output_as_copy(const Out& out, const In& x) {
  require_same_type(out, x);
  give(out, x);
  end_step();
  return out.reshape(x.shape());
}

Val real_values(const In& x, std::optional<DType> type) {
  if (!kFloatsAndDouble.has(x.type()))
    refuse("{} is {}, but it must be one of {}", x.name(), name_of(x.type()), to_text(kFloatsAndDouble));
  return type ? x.to(*type) : x.widened();
}

void require_output_type(const Adapted& call, std::string_view attribute) {
  const DType named = call.get<Type>(attribute).value;
  if (named != call.out().type())
    refuse("{} is {}, but y is {}", attribute, name_of(named), name_of(call.out().type()));
}

void require_output_shape(const Adapted& call, std::string_view constant) {
  shaped(call.out(), shape_of(call.ints(constant).values));
}

}  // namespace foothill::ops
