#include "ops/checks.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "lower/values/effects.h"
#include "ops/tiling.h"

namespace foothill::ops {
namespace {

[[noreturn]] void refuse_type(const Parameter& parameter, size_t member, const TypeInfo& found, TypeSet allowed) {
  refuse("{} is {}, but it must be one of {}", label(parameter, member), found.name, to_text(allowed));
}

std::string_view pytorch_name_of(DType type) {
  switch (type) {
    case DType::kBool: return "Bool";
    case DType::kUInt8: return "Byte";
    case DType::kInt8: return "Char";
    case DType::kInt16: return "Short";
    case DType::kInt32: return "Int";
    case DType::kInt64: return "Long";
    case DType::kFloat16: return "Half";
    case DType::kBFloat16: return "BFloat16";
    case DType::kFloat: return "Float";
    case DType::kDouble: return "Double";
    case DType::kComplex64: return "ComplexFloat";
    case DType::kComplex128: return "ComplexDouble";
    default: return name_of(type);
  }
}

}  // namespace

std::string label(const Parameter& parameter, size_t member) {
  return parameter.is_list() ? fmt::format("{}[{}]", parameter.name, member) : parameter.name;
}

void require_members(const Call& call) {
  for (size_t p = 0; p < call.size(); ++p) {
    const Parameter& parameter = call.parameter(p);
    if (parameter.form == Form::kTensorList && !parameter.optional && call[p].tensors.empty())
      refuse("{} has no members, but a list needs at least one", parameter.name);
  }
}

void require_format(const Call& call, size_t parameter, size_t member) {
  const Tensor& tensor = *call[parameter].tensors[member];
  if (tensor.plain()) return;
  const std::string name = label(call.parameter(parameter), member);
  const std::string_view format = name_of(tensor.format());
  if (call.parameter(parameter).takes_nz && tensor.format() == ACL_FORMAT_FRACTAL_NZ) {
    if (!is_tiled(tensor)) return;
  } else if (!call.legacy) {
    refuse("{} has format {}, but it must be ND or another format that its strides lay out, such as NCHW", name,
           format);
  }
  if (is_tiled(tensor) && tiled_span(tensor)) return;
  const std::optional<Shape> usual =
      storage_shape(tensor.format(), tensor.shape(), usual_tile_width(tensor.format(), tensor.type()));
  if (!usual) refuse("{} has format {} and rank {}, which Foothill has no layout for", name, format, tensor.rank());
  refuse(
      "{} has format {}, shape {}, strides {}, offset {} and storage shape {}, but it must be all of a dense tensor "
      "with a storage shape such as {}",
      name, format, to_text(tensor.shape()), to_text(tensor.strides()), tensor.offset(), to_text(tensor.storage()),
      to_text(*usual));
}

void require_types_and_formats(const Call& call) {
  for (size_t p = 0; p < call.size(); ++p) {
    const Parameter& parameter = call.parameter(p);
    if (!parameter.has_data_type()) continue;
    const TypeSet allowed = listed_types(call.op, parameter);
    for (size_t m = 0; m < call[p].tensors.size(); ++m) {
      const Tensor& tensor = *call[p].tensors[m];
      if (!allowed.has(tensor.type())) refuse_type(parameter, m, tensor.info(), allowed);
      require_format(call, p, m);
      if (parameter.wants_nz && tensor.plain() && !call.legacy) {
        note_not_portable(fmt::format("{} has format {}, but this operator is for FRACTAL_NZ", label(parameter, m),
                                      name_of(tensor.format())));
      }
    }
    for (size_t m = 0; m < call[p].scalars.size(); ++m) {
      const Scalar& scalar = *call[p].scalars[m];
      if (!allowed.has(scalar.type())) refuse_type(parameter, m, *scalar.info, allowed);
    }
  }
}

void require_ranks_and_outputs(const Call& call) {
  for (size_t p = 0; p < call.size(); ++p) {
    for (size_t m = 0; m < call[p].tensors.size(); ++m) {
      const Tensor& tensor = *call[p].tensors[m];
      if (tensor.rank() > kMaxRank) {
        fail(call.op.shape_code, "{} has {} dimensions, but at most {} are allowed", label(call.parameter(p), m),
             tensor.rank(), kMaxRank);
      }
      if (!tensor.contiguous() && call.parameter(p).written && !call.parameter(p).filled && !tensor.distinct()) {
        refuse("{} has shape {} and strides {}, but the elements of an output may not overlap",
               label(call.parameter(p), m), to_text(tensor.shape()), to_text(tensor.strides()));
      }
    }
  }
}

void require_as_declared(const Call& call) {
  require_members(call);
  require_types_and_formats(call);
  require_ranks_and_outputs(call);
}

DType require_data_type(const Call& call, size_t parameter) {
  const auto code = static_cast<int>(call[parameter].integer);
  const TypeInfo* info = find_type(code);
  if (info == nullptr) refuse("{} is {}, which is not an aclDataType", call.parameter(parameter).name, code);
  const TypeSet allowed = listed_types(call.op, call.parameter(parameter));
  if (!allowed.has(info->type)) refuse_type(call.parameter(parameter), 0, *info, allowed);
  return info->type;
}

void require_rank(const In& x, size_t least, size_t most) {
  if (x.rank() >= least && x.rank() <= most) return;
  refuse("{} has shape {}, but its rank must be {}", x.name(), to_text(x.shape()),
         least == most ? fmt::to_string(least) : fmt::format("from {} to {}", least, most));
}

void require_shape(const In& x, const Shape& shape) {
  if (x.shape() != shape)
    refuse("{} has shape {}, but it must have the shape {}", x.name(), to_text(x.shape()), to_text(shape));
}

void require_same_shape(const In& x, const In& model, int code) {
  if (x.shape() == model.shape()) return;
  fail(code, "{} has shape {}, but it must have the shape of {}, {}", x.name(), to_text(x.shape()), model.name(),
       to_text(model.shape()));
}

void require_result_shape(const In& out, const Shape& shape) {
  if (out.shape() == shape) return;
  // Programs look for the first words, which are a card's.
  refuse("CheckShape failed: {} has shape {}, but it must have the shape that the inputs give, {}", out.name(),
         to_text(out.shape()), to_text(shape));
}

Axes require_tail_shape(const std::string& name, Dims shape, const In& whole) {
  if (shape.empty() || shape.size() > whole.rank() ||
      !std::ranges::equal(shape, Dims(whole.shape()).last(shape.size()))) {
    refuse("{} gives the shape {}, but it must give one or more of the last sizes of {}, {}", name, to_text(shape),
           whole.name(), to_text(whole.shape()));
  }
  return axes_between(whole.rank() - shape.size(), whole.rank());
}

void require_count(const In& x, int64_t count) {
  if (x.count() == count) return;
  refuse("{} has shape {}, but it must hold {}", x.name(), to_text(x.shape()),
         count == 1 ? "one element" : fmt::format("{} elements", count));
}

Shape require_broadcast(const std::vector<In>& tensors, Shape shape) {
  for (const In& x : tensors) {
    const std::optional<Shape> common = broadcast_shape(shape, x.shape());
    if (!common) {
      refuse("{} has shape {}, which does not broadcast with the {} of the inputs before it", x.name(),
             to_text(x.shape()), to_text(shape));
    }
    shape = *common;
  }
  return shape;
}

void require_broadcast_to(const In& x, const Shape& shape) {
  if (broadcast_shape(x.shape(), shape) != shape)
    refuse("{} has shape {}, but it must broadcast to {}", x.name(), to_text(x.shape()), to_text(shape));
}

DType deduced_type(const std::vector<In>& tensors, const std::vector<ScalarIn>& scalars) {
  DType deduced = tensors.front().type();
  const auto combine = [&](const auto& x, std::optional<DType> common) {
    if (!common) {
      refuse("{} is {}, which has no common data type with the {} of the other inputs", x.name(), name_of(x.type()),
             name_of(deduced));
    }
    deduced = *common;
  };
  for (const In& x : tensors) combine(x, promote(deduced, x.type()));
  for (const ScalarIn& x : scalars) combine(x, promote_with_scalar(deduced, x.type()));
  return deduced;
}

void require_castable(DType result, std::string_view output, DType output_type) {
  if (castable(result, output_type)) return;
  // Programs look for PyTorch's sentence.
  refuse("{} is {}, but the result is {}: result type {} can't be cast to the desired output type {}", output,
         name_of(output_type), name_of(result), pytorch_name_of(result), pytorch_name_of(output_type));
}

void require_same_type(const In& x, const In& model) {
  if (x.type() == model.type()) return;
  refuse("{} is {}, but it must have the data type of {}, {}", x.name(), name_of(x.type()), model.name(),
         name_of(model.type()));
}

void require_not_empty(const In& x) {
  if (x.count() == 0) refuse("{} has shape {}, but it may not be empty", x.name(), to_text(x.shape()));
}

void require_length(const Ints& array, std::initializer_list<size_t> lengths) {
  if (std::ranges::find(lengths, array.size()) != lengths.end()) return;
  std::vector<size_t> distinct(lengths);
  distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
  refuse("{} has length {}, but its length must be {}", array.name, array.size(), fmt::join(distinct, " or "));
}

int64_t require_between(const char* name, int64_t value, int64_t least, int64_t most) {
  if (value >= least && value <= most) return value;
  if (least == most) refuse("{} is {}, but it must be {}", name, value, least);
  if (value < least && most == kLargestOption) refuse("{} is {}, but it must be at least {}", name, value, least);
  refuse("{} is {}, but it must be from {} to {}", name, value, least, most);
}

void require_divisor(Int64 divisor, std::string_view what, int64_t whole) {
  if (whole % require_between(divisor, 1) != 0)
    refuse("{} is {}, but it must divide {}, {}", divisor.name, divisor.value, what, whole);
}

int axis_of(Int64 dim, const In& x) {
  const auto rank = std::max<int64_t>(std::ssize(x.shape()), 1);
  if (dim < -rank || dim >= rank) {
    refuse("{} is {}, but {} has shape {}, so it must be from {} to {}", dim.name, dim.value, x.name(),
           to_text(x.shape()), -rank, rank - 1);
  }
  return static_cast<int>(dim < 0 ? dim + rank : dim.value);
}

Axes axes_of(const Ints& dims, const In& x) {
  Axes axes;
  for (size_t i = 0; i < dims.size(); ++i) {
    const int axis = axis_of(dims[i], x);
    if (std::ranges::find(axes, axis) != axes.end())
      refuse("{} names dimension {} twice, but each may appear once", dims.name, axis);
    axes.push_back(axis);
  }
  return x.rank() > 0 ? axes : Axes();
}

Axes named_or_all(const Ints& dims, const In& x) {
  return dims.size() > 0 ? axes_of(dims, x) : axes_between(0, x.rank());
}

void require_terms(const In& x, const Axes& axes) {
  for (const int axis : axes) {
    if (x.size(axis) == 0)
      refuse("{} has shape {}, but dimension {} may not be empty", x.name(), to_text(x.shape()), axis);
  }
}

Val converted_for(const Out& out, const Val& value, DType deduced) {
  require_castable(deduced, out.name(), out.type());
  // An integer wraps to the deduced type, and a float is rounded just once.
  return (is_integral(deduced) ? value.to(deduced) : value).to(out.type());
}

void refuse_present(std::string_view parameter, std::string_view feature) {
  refuse("{} is not null, but Foothill does not have {}", parameter, feature);
}

}  // namespace foothill::ops
