#include "ops/checks.h"

#include <algorithm>

namespace foothill::ops {
namespace {

TypeSet allowed_types(const Call& call, const Parameter& parameter) {
  const TypeSet listed = listed_types(call.op, parameter);
  return has_bfloat16(call.soc.chip) || parameter.bfloat16_on_any_chip ? listed : listed.without(DType::kBFloat16);
}

[[noreturn]] void refuse_type(const Call& call, size_t p, size_t member, const TypeInfo& found, TypeSet allowed) {
  const Parameter& parameter = call.parameter(p);
  if (listed_types(call.op, parameter).has(found.type)) {
    refuse("{} is {}, but on {} ({}) it must be one of {}", label(parameter, member), found.name, call.soc.name,
           name_of(call.soc.chip), to_text(allowed));
  }
  refuse("{} is {}, but it must be one of {}", label(parameter, member), found.name, to_text(allowed));
}

// TransMatmulWeight leaves the bytes alone, so a weight that it was given is still laid out by its strides.
void check_weight_format(const Parameter& parameter, size_t member, const Tensor& tensor) {
  if (!parameter.takes_nz || tensor.format() != ACL_FORMAT_FRACTAL_NZ) {
    refuse("{} has format {}, but it must be ND or another format that its strides lay out, such as NCHW",
           label(parameter, member), name_of(tensor.format()));
  }
  if (tensor.storage().size() != 1) {
    refuse(
        "{} has format FRACTAL_NZ and the storage shape {}, but Foothill takes that format only with a storage "
        "shape of one dimension, and has no tiled layouts",
        parameter.name, to_text(tensor.storage()));
  }
}

}  // namespace

std::string label(const Parameter& parameter, size_t member) {
  return parameter.is_list() ? fmt::format("{}[{}]", parameter.name, member) : parameter.name;
}

void check_types_and_formats(const Call& call) {
  for (size_t p = 0; p < call.size(); ++p) {
    const Parameter& parameter = call.parameter(p);
    if (!parameter.has_data_type()) continue;
    const TypeSet allowed = allowed_types(call, parameter);
    for (size_t m = 0; m < call[p].tensors.size(); ++m) {
      const Tensor& tensor = *call[p].tensors[m];
      if (!allowed.has(tensor.type())) refuse_type(call, p, m, tensor.info(), allowed);
      if (!tensor.plain()) check_weight_format(parameter, m, tensor);
    }
    for (size_t m = 0; m < call[p].scalars.size(); ++m) {
      const Scalar& scalar = *call[p].scalars[m];
      if (!allowed.has(scalar.type())) refuse_type(call, p, m, *scalar.info, allowed);
    }
  }
}

void check_ranks_and_outputs(const Call& call) {
  for (size_t p = 0; p < call.size(); ++p) {
    for (size_t m = 0; m < call[p].tensors.size(); ++m) {
      const Tensor& tensor = *call[p].tensors[m];
      if (tensor.rank() > kMaxRank) {
        fail(call.op.shape_code, "{} has {} dimensions, but at most {} are allowed", label(call.parameter(p), m),
             tensor.rank(), kMaxRank);
      }
      if (!tensor.contiguous() && call.parameter(p).written && !tensor.distinct()) {
        refuse("{} has shape {} and strides {}, but the elements of an output may not overlap",
               label(call.parameter(p), m), to_text(tensor.shape()), to_text(tensor.strides()));
      }
    }
  }
}

DType checked_data_type(const Call& call, size_t parameter) {
  const auto code = static_cast<int>(call[parameter].integer);
  const TypeInfo* info = find_type(code);
  if (info == nullptr) refuse("{} is {}, which is not an aclDataType", call.parameter(parameter).name, code);
  const TypeSet allowed = allowed_types(call, call.parameter(parameter));
  if (!allowed.has(info->type)) refuse_type(call, parameter, 0, *info, allowed);
  return info->type;
}

void check_one_element(const Call& call, size_t parameter) {
  const Tensor& tensor = call[parameter].tensor();
  if (tensor.count() != 1) {
    refuse("{} has shape {}, but it must hold one element", call.parameter(parameter).name, to_text(tensor.shape()));
  }
}

void check_same_shape(const Call& call, size_t parameter, size_t model, size_t member) {
  const Dims found = call[parameter].tensors[member]->shape();
  const Dims wanted = call[model].tensors[member]->shape();
  if (!std::ranges::equal(found, wanted, [](int64_t a, int64_t b) { return a == b; })) {
    fail(call.op.shape_code, "{} has shape {}, but it must have the shape of {}, {}",
         label(call.parameter(parameter), member), to_text(found), label(call.parameter(model), member),
         to_text(wanted));
  }
}

void check_same_type(const Call& call, size_t parameter, size_t model) {
  const DType found = call[parameter].tensor().type();
  const DType wanted = call[model].tensor().type();
  if (found != wanted) {
    refuse("{} is {}, but it must have the data type of {}, {}", call.parameter(parameter).name, name_of(found),
           call.parameter(model).name, name_of(wanted));
  }
}

void check_castable(DType result, std::string_view output, DType output_type) {
  if (!castable(result, output_type))
    refuse("{} is {}, but the result is {}, which cannot be cast to it", output, name_of(output_type), name_of(result));
}

}  // namespace foothill::ops
