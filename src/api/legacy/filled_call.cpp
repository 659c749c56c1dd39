#include "api/legacy/filled_call.h"

#include <algorithm>
#include <bit>

#include "api/legacy/attributes.h"
#include "ops/checks.h"
#include "ops/legacy/signature.h"
#include "runtime/calls/memory.h"

namespace foothill::api {
namespace {

using ops::Form;
using ops::Parameter;
using ops::refuse;

bool takes_input(const Parameter& parameter) {
  return !parameter.is_attribute() && parameter.role != ops::Role::kResult;
}
bool takes_output(const Parameter& parameter) { return parameter.written; }

// Deals the slots to the parameters that take them. A list gets all that the others leave.
class Dealer {
 public:
  Dealer(const ops::Operator& op, std::span<const Slot> slots, bool (*takes)(const Parameter&), const char* count_name)
      : left_(slots) {
    size_t least = 0;
    size_t most = 0;
    bool has_list = false;
    for (const Parameter& parameter : op.parameters) {
      if (!takes(parameter)) continue;
      ++most;
      if (!parameter.optional) least = most;
      has_list = has_list || parameter.is_list();
    }
    if (slots.size() < least || (slots.size() > most && !has_list)) {
      refuse("{} is {}, but it must be {}", count_name, slots.size(),
             has_list        ? fmt::format("at least {}", least)
             : least == most ? fmt::to_string(least)
                             : fmt::format("from {} to {}", least, most));
    }
    in_list_ = std::max(slots.size() + 1, most) - most;
  }

  std::span<const Slot> next(const Parameter& parameter) {
    const std::span<const Slot> dealt = left_.first(std::min(parameter.is_list() ? in_list_ : 1, left_.size()));
    left_ = left_.subspan(dealt.size());
    return dealt;
  }

 private:
  std::span<const Slot> left_;
  size_t in_list_ = 0;
};

// The buffer must hold all of it, and lie where the descriptor says.
Tensor tensor_in(const Slot& slot, const std::string& label) {
  const TensorDesc& desc = slot.desc;
  if (desc.absent()) refuse("{} is absent, but it is required", label);
  const Tensor logical(desc.shape, desc.type, nullptr, 0, desc.format, {}, slot.buffer.data);
  const Tensor stored(desc.stored_shape, desc.type, nullptr, 0, desc.stored_format, {}, slot.buffer.data);
  const bool has_channels_last = desc.format == ACL_FORMAT_NHWC || desc.format == ACL_FORMAT_NDHWC;
  if (!stored.plain() && (desc.on_host || has_channels_last)) {
    refuse("{} is stored as {}, but Foothill has no tiled form of a tensor in {}", label, name_of(stored.format()),
           desc.on_host ? "host memory" : name_of(desc.format));
  }
  const auto bytes = static_cast<size_t>((stored.plain() ? logical : stored).count() * size_of(logical.type()));
  if (bytes > slot.buffer.bytes)
    refuse("{} takes {} bytes, but the size of its buffer is {}", label, bytes, slot.buffer.bytes);
  const auto start = reinterpret_cast<uintptr_t>(slot.buffer.data);
  if (bytes > 0 && desc.on_host && !runtime::in_host_memory(start, bytes))
    refuse("{} is placed on the host, but {} is not host memory", label, slot.buffer.data);
  if (bytes > 0 && !desc.on_host && !runtime::state().allocations.in_device_memory(start, bytes))
    runtime::refuse_outside_device(start, bytes, label, ACL_ERROR_INVALID_PARAM, Mistake::kOutOfBounds);
  return {desc.shape,      desc.type, nullptr, 0, desc.stored_format, stored.plain() ? Dims() : stored.shape(),
          slot.buffer.data};
}

// PyTorch's plug-in gives a view's own address with the shape of its whole storage, which may then overrun the block.
Slot cut_to_its_block(Slot slot) {
  const auto start = reinterpret_cast<uintptr_t>(slot.buffer.data);
  runtime::Allocations& allocations = runtime::state().allocations;
  const runtime::Allocations::Pointer* block = allocations.find(start);
  if (block == nullptr || slot.desc.absent() || allocations.in_device_memory(start, slot.buffer.bytes)) return slot;
  const auto elements = static_cast<int64_t>((*block)->range().end - start) / size_of(find_type(slot.desc.type)->type);
  slot.desc.shape = {std::min(lower::count_of(slot.desc.shape), elements)};
  return slot;
}

// Of a tensor on the host.
Scalar element_of(const Tensor& tensor, int64_t index) {
  const auto* start = static_cast<const std::byte*>(tensor.address());
  return {&tensor.info(), Value::at(start + index * size_of(tensor.type()), tensor.type())};
}

Scalar converted(const Scalar& scalar, DType type) {
  return {&info_of(type), convert(scalar.value, scalar.type(), type)};
}

}  // namespace

FilledCall::FilledCall(const ops::Operator& op, std::span<const Slot> inputs, std::span<const Slot> outputs,
                       const Attributes& attributes) {
  Dealer input_dealer(op, inputs, takes_input, "numInputs");
  Dealer output_dealer(op, outputs, takes_output, "numOutputs");
  require_known_attributes(op, attributes);
  arguments_.reserve(op.parameters.size());
  passed_.reserve(op.parameters.size());
  for (const Parameter& parameter : op.parameters) {
    Passed& passed = passed_.emplace_back();
    if (parameter.is_attribute()) {
      const std::optional<Attribute> value = attribute_for(parameter, attributes);
      arguments_.push_back(value ? of_attribute(parameter, *value) : ops::Argument{.present = false});
      continue;
    }
    const auto read = takes_input(parameter) ? input_dealer.next(parameter) : std::span<const Slot>();
    const auto written = takes_output(parameter) ? output_dealer.next(parameter) : std::span<const Slot>();
    const auto data_of = [](const Slot& slot) { return slot.buffer.data; };
    if (takes_input(parameter) && takes_output(parameter) && !std::ranges::equal(read, written, {}, data_of, data_of))
      refuse("{} is updated in place, so its input and its output must have one buffer", parameter.name);
    if (!written.empty()) passed.pointer = written[0].handle;
    arguments_.push_back(of_slots(parameter, takes_input(parameter) ? read : written));
  }
}

ops::Argument FilledCall::of_slots(const Parameter& parameter, std::span<const Slot> slots) {
  if (slots.empty() || (parameter.optional && slots[0].desc.absent())) return {.present = false};
  if (parameter.constant) return of_constant(parameter, slots[0]);
  auto* members = arena_.allocate<const Tensor*>(slots.size());
  for (size_t m = 0; m < slots.size(); ++m) {
    const std::string name = label(parameter, m);
    if (parameter.written && slots[m].desc.on_host) refuse("{} is placed on the host, but it is an output", name);
    members[m] = &tensors_.emplace_back(is_storage(parameter) ? tensor_in(cut_to_its_block(slots[m]), name)
                                                              : tensor_in(slots[m], name));
  }
  ops::Argument argument{.tensors = {members, slots.size()}};
  const Tensor& first = *members[0];
  if (slots[0].desc.on_host && first.rank() == 0 && first.type() < DType::kInt4 && !parameter.is_list())
    argument.scalars = keep(element_of(first, 0));
  return argument;
}

ops::Argument FilledCall::of_constant(const Parameter& parameter, const Slot& slot) {
  const Tensor tensor = tensor_in(slot, parameter.name);
  if (!slot.desc.on_host)
    refuse("{} is placed on the device, but Foothill takes it only from the host: see aclSetTensorPlaceMent",
           parameter.name);
  const bool takes_reals =
      parameter.is_real() || parameter.form == Form::kFloatArray || parameter.form == Form::kScalar;
  if (tensor.type() >= DType::kInt4 || !(takes_reals || is_integral(tensor.type())))
    refuse("{} is {}, but it must hold {}", parameter.name, tensor.info().name, takes_reals ? "numbers" : "integers");
  const DType wide = takes_reals ? DType::kDouble : DType::kInt64;
  if (parameter.is_array()) {
    const auto count = static_cast<size_t>(tensor.count());
    auto* bits = arena_.allocate<int64_t>(count);
    for (int64_t i = 0; i < tensor.count(); ++i) bits[i] = converted(element_of(tensor, i), wide).value.as<int64_t>();
    return {.integers = {bits, count}};
  }
  if (tensor.count() != 1)
    refuse("{} has shape {}, but it must hold one element", parameter.name, to_text(tensor.shape()));
  const Scalar scalar = element_of(tensor, 0);
  if (parameter.form == Form::kScalar) return {.scalars = keep(scalar)};
  if (parameter.is_number()) return {.scalars = keep(converted(scalar, wide))};
  return {.integer = converted(scalar, wide).value.as<int64_t>()};
}

ops::Argument FilledCall::of_attribute(const Parameter& parameter, const Attribute& value) {
  const int64_t choice = choice_of(parameter, value);
  if (const auto* text = std::get_if<std::string>(&value))
    return {.text = {arena_.copy(text->data(), text->size()), text->size()}, .integer = choice};
  if (const auto* real = std::get_if<float>(&value))
    return {.scalars = keep({&info_of(DType::kDouble), Value::of(double{*real})})};
  if (const auto* flags = std::get_if<std::vector<uint8_t>>(&value)) return {.integers = keep_integers(*flags)};
  if (const auto* integers = std::get_if<std::vector<int64_t>>(&value)) return {.integers = keep_integers(*integers)};
  if (const auto* reals = std::get_if<std::vector<float>>(&value)) return {.integers = keep_integers(*reals)};
  if (const auto* flag = std::get_if<bool>(&value)) return {.integer = *flag ? 1 : 0};
  if (const auto* type = std::get_if<aclDataType>(&value)) return {.integer = *type};
  const int64_t integer = std::get<int64_t>(value);
  if (parameter.is_number()) return {.scalars = keep({&info_of(DType::kInt64), Value::of(integer)})};
  return {.integer = integer};
}

std::span<const Scalar* const> FilledCall::keep(const Scalar& scalar) {
  const Scalar* kept = arena_.copy(&scalar, 1);
  return {arena_.copy(&kept, 1), 1};
}

template <class T>
Dims FilledCall::keep_integers(const std::vector<T>& values) {
  auto* kept = arena_.allocate<int64_t>(values.size());
  if constexpr (std::is_floating_point_v<T>) {
    std::ranges::transform(values, kept, [](double real) { return std::bit_cast<int64_t>(real); });
  } else {
    std::ranges::copy(values, kept);
  }
  return {kept, values.size()};
}

}  // namespace foothill::api
