#include "ops/chapters.h"

#include "ops/attention/families.h"
#include "ops/communicating/families.h"
#include "ops/detection/families.h"
#include "ops/elementwise/families.h"
#include "ops/experts/families.h"
#include "ops/fused/families.h"
#include "ops/fused_products/families.h"
#include "ops/images/families.h"
#include "ops/linear/families.h"
#include "ops/moves/families.h"
#include "ops/quantizers/families.h"
#include "ops/recurrent/families.h"
#include "ops/rows/families.h"
#include "ops/serving/families.h"
#include "ops/sparse_attention/families.h"
#include "ops/training/families.h"

namespace foothill::ops {

std::span<const Chapter> chapters() {
  static constexpr auto kChapters = std::to_array<Chapter>({
      {"elementwise", "Element-wise operators", kElementwiseFamilies},
      {"foreach", "Foreach operators", kForeachFamilies},
      {"rows", "Reductions, sorting, norms and softmax", kRowFamilies},
      {"moves", "Shapes, padding and indexing", kMoveFamilies},
      {"linear", "Products and factorizations", kLinearFamilies},
      {"fused_products", "Grouped, quantised and fused products", kFusedProductFamilies},
      {"attention", "Attention", kAttentionFamilies},
      {"sparse_attention", "Sparse attention", kSparseAttentionFamilies},
      {"recurrent", "Recurrences and signals", kRecurrentFamilies},
      {"images", "Convolution, pooling and resampling", kImageFamilies},
      {"detection", "Boxes and detection", kDetectionFamilies},
      {"training", "Optimisers, gates, losses and random numbers", kTrainingFamilies},
      {"fused", "Fused norms, activations and losses", kFusedFamilies},
      {"quantizers", "Quantisers", kQuantizerFamilies},
      {"experts", "Mixtures of experts", kExpertFamilies},
      {"serving", "Caches, rotary positions and sampling", kServingFamilies},
      {"communicating", "Operators that communicate", kCommunicatingFamilies},
  });
  return kChapters;
}

}  // namespace foothill::ops
