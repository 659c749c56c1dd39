// The functions of libopapi.so that say how much room a tiled tensor takes. They have a single phase.
#include "aclnnop/aclnn_npu_format_cast.h"
#include "aclnnop/aclnn_trans_matmul_weight.h"
#include "api/boundary.h"
#include "api/descriptors.h"
#include "ops/checks.h"
#include "ops/tiling.h"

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

    const int64_t width = ops::usual_tile_width(ACL_FORMAT_FRACTAL_NZ, find_type(dataType)->type);
    *weightTensorSize = lower::count_of(ops::storage_shape(ACL_FORMAT_FRACTAL_NZ, shape, width).value());
  });
}

// PyTorch's plug-in turns to the legacy Identity for what this refuses, so it takes only the pairs of formats that the
// plug-in's tests show a card to take.
aclnnStatus aclnnNpuFormatCastCalculateSizeAndFormat(const aclTensor* srcTensor, int dstFormat, int additionalDtype,
                                                     int64_t** dstShape, uint64_t* dstShapeSize, int* actualFormat) {
  return aclnn_call(__func__, [&] {
    const Tensor& source = descriptors().tensors.get(aclnn_required(srcTensor, "srcTensor"), "srcTensor");
    aclnn_required(dstShape, "dstShape");
    aclnn_required(dstShapeSize, "dstShapeSize");
    aclnn_required(actualFormat, "actualFormat");
    const TypeSet types = std::ranges::find(ops::catalog(), "NpuFormatCast", &ops::Operator::name)->computes;
    if (!types.has(source.type()))
      ops::refuse("srcTensor is {}, but it must be one of {}", source.info().name, to_text(types));
    ops::require_between("the rank of srcTensor", std::ssize(source.shape()), 2, 6);
    const bool tiles =
        dstFormat == ACL_FORMAT_FRACTAL_NZ && (source.format() == ACL_FORMAT_ND || source.format() == ACL_FORMAT_NCL);
    if (!tiles && (dstFormat != ACL_FORMAT_ND || source.format() != ACL_FORMAT_FRACTAL_NZ)) {
      ops::refuse(
          "srcTensor has format {} and dstFormat is {}, but the cast must be from ND or NCL to FRACTAL_NZ (29), or "
          "from that to ND (2)",
          name_of(source.format()), dstFormat);
    }
    // A row of a tile takes 32 bytes in this type.
    const TypeInfo* sizing = additionalDtype == ACL_DT_UNDEFINED ? &source.info() : find_type(additionalDtype);
    if (sizing == nullptr || sizing->bits < 8 || sizing->bits > 32)
      ops::refuse("additionalDtype is {}, but it must be -1 or an aclDataType of 8 to 32 bits", additionalDtype);

    const lower::Shape shape =
        tiles ? ops::storage_shape(ACL_FORMAT_FRACTAL_NZ, source.shape(), 256 / sizing->bits).value()
              : lower::shape_of(source.shape());
    // The caller frees it with delete[].
    *dstShape = new int64_t[shape.size()];
    std::ranges::copy(shape, *dstShape);
    *dstShapeSize = shape.size();
    *actualFormat = dstFormat;
  });
}
