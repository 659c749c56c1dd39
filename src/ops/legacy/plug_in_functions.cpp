// Adapters for some of the plug-in's own functions.
#include "ops/legacy/adapter.h"

namespace foothill::ops {

std::vector<Operator> plug_in_adapters() {
  const std::string bins =
      "float spatial_scale, int pooled_height, int pooled_width, int sample_num, int roi_end_mode = 1";
  return adapters({
      {"AscendQuantV2", "x, scale, offset? -> y; bool sqrt_mode, text round_mode: round = round, type dst_type",
       "AscendQuant(x, scale, offset, sqrt_mode, round_mode, dst_type, y)"},
      {"ROIAlign", "features, rois -> y; " + bins,
       "ROIAlign(features, rois, spatial_scale, pooled_height, pooled_width, sample_num, roi_end_mode, y)"},
      {"ROIAlignGrad", "dy, rois -> y; ints xdiff_shape, " + bins,
       "ROIAlignBackward(dy, rois, xdiff_shape, pooled_width, pooled_height, spatial_scale, sample_num, roi_end_mode, "
       "y)"},
      {"ScaledMaskedSoftmax", "x, mask -> y; float scale = 1, bool fixed_triu_mask: false = false",
       "ScaledMaskedSoftmax(x, mask, scale, fixed_triu_mask, y)"},
  });
}

}  // namespace foothill::ops
