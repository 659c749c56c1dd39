// The cast between ND and FRACTAL_NZ. The other formats have only the legacy Identity.
#include "ops/composite/composite.h"
#include "ops/moves/families.h"

namespace foothill::ops {
namespace {

void format_cast(In source, Out destination) {
  require_same_type(destination, source);
  require_same_shape(destination, source);
  destination = source;
}

}  // namespace

std::vector<Operator> format_casts() {
  // clang-format off
  return {
      {.name = "NpuFormatCast", .parameters = {maybe_nz("srcTensor"), maybe_nz("dstTensor")},
       .body = composite("dstTensor = srcTensor, each in its own format", format_cast),
       .computes = kFloats | kInt8 | kUInt8 | kInt32,
       .accepts = {tested(kFloats | kInt8 | kInt32), presumed({kUInt8})}, .source = Source::kPlugIn,
       .note = "Between ND and [FRACTAL_NZ](../formats.md). The header also has "
               "`aclnnNpuFormatCastCalculateSizeAndFormat`, which gives the storage shape for `dstTensor`.",
       .missing_on = {Chip::kTraining, Chip::kEdge},
       .also_declares = "aclnnStatus aclnnNpuFormatCastCalculateSizeAndFormat(const aclTensor* srcTensor, int dstFormat,\n"
                        "    int additionalDtype, int64_t** dstShape, uint64_t* dstShapeSize, int* actualFormat)"},
  };
  // clang-format on
}

}  // namespace foothill::ops
