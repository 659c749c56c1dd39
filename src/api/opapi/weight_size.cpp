// The one function of libopapi.so that has a single phase.
#include "aclnnop/aclnn_trans_matmul_weight.h"
#include "api/boundary.h"
#include "api/descriptors.h"
#include "ops/checks.h"

using namespace foothill;
using namespace foothill::api;

aclnnStatus aclnnCalculateMatmulWeightSizeV2(const aclIntArray* tensorShape, aclDataType dataType,
                                             uint64_t* weightTensorSize) {
  return aclnn_call(__func__, [&] {
    aclnn_required(tensorShape, "tensorShape");
    aclnn_required(weightTensorSize, "weightTensorSize");
    lower::Shape shape = descriptors().int_arrays.get(tensorShape, "tensorShape");
    ops::require_between("the length of tensorShape", std::ssize(shape), 2, 6);
    for (const int64_t size : shape) ops::require_between("tensorShape", size, 1, ops::kLargestOption);
    if (dataType != ACL_FLOAT16 && dataType != ACL_INT8 && dataType != ACL_FLOAT) {
      const TypeInfo* info = find_type(dataType);
      ops::refuse("dataType is {}, but it must be one of FLOAT16, INT8, FLOAT",
                  info != nullptr ? std::string(info->name) : std::to_string(dataType));
    }
    if (dataType == ACL_FLOAT) runtime::observer::not_portable("dataType is FLOAT, which the manual does not list");

    // A card pads a weight to whole tiles.
    const auto round_up = [](int64_t& size, int64_t unit) { size = (size + unit - 1) / unit * unit; };
    round_up(shape.end()[-2], 16);
    round_up(shape.back(), dataType == ACL_INT8 ? 32 : 16);
    *weightTensorSize = lower::count_of(shape);
  });
}
