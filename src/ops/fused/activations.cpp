// Activations that transformers use, with the arithmetic around them.
#include <cfloat>

#include "ops/card/limits.h"
#include "ops/composite/option_checks.h"
#include "ops/elementwise/formulas.h"
#include "ops/fused/families.h"
#include "ops/rows/softmax.h"
#include "ops/training/pairs.h"

namespace foothill::ops {
namespace {

constexpr double kFastGeluSlope = 1.702;

void fast_gelu(In self, Out out) {
  // -inf times a factor that has gone to 0 would be NaN.
  const Val x = max(self.widened(), -FLT_MAX);
  out = (x * sigmoid(kFastGeluSlope * x)).to(self.type());
}

void fast_gelu_backward(In grad, In self, Out out) {
  require_same_type(self, grad);
  require_same_shape(self, grad);
  out = silu_gradient(grad.widened(), clamp(kFastGeluSlope * self.widened(), -FLT_MAX, FLT_MAX)).to(self.type());
}

void geglu_backward(In grad, In self, In gelu, Int64 dim, Int64 approximate, bool activate_left, Out out) {
  auto [gate, value] = halves(self, dim);
  if (!activate_left) std::swap(gate, value);
  for (const In& half : {grad, gelu}) {
    require_same_type(half, self);
    require_shape(half, gate.shape());
  }
  const auto gelu_backward = require_between(approximate, 0, 1) == 1 ? gelu_tanh_backward : gelu_erf_backward;
  const Val of_gate = gelu_backward(grad.widened() * value, gate).to(self.type());
  const Val of_value = (grad.widened() * gelu.widened()).to(self.type());
  out = concatenate({activate_left ? of_gate : of_value, activate_left ? of_value : of_gate}, axis_of(dim, self));
}

void clipped_swiglu(In x, OptionalIn group_sizes, Int64 dim, Double alpha, Double limit, Double bias, bool interleaved,
                    Out out) {
  const Shape shape = halves(x, dim).first.shape();
  if (x.rank() < 2) kPlugInLimits.note(shape_text(x), "its rank is 2 or more");
  kPlugInLimits.note_if_strided(x);
  const auto axis = static_cast<size_t>(axis_of(dim, x));
  const Val rows = x.reshape({count_of(Dims(x.shape()).first(axis)), count_of(Dims(x.shape()).subspan(axis))});
  const auto [first, second] = pairs_of(rows.widened(), interleaved ? kInterleave : kHalf);
  const Val most = limit.to(kFloat);
  const Val gate = min(first, most);
  Val y = gate * sigmoid(alpha.to(kFloat) * gate) * (clamp(second, -most, most) + bias.to(kFloat));
  if (group_sizes) {
    require_rank(*group_sizes, 1);
    y = where(positions_along(y, 0) < sum(*group_sizes, {0}), y, 0);
  }
  out = y.to(x.type()).reshape(shape);
}

void masked_softmax_with_bias(In x, OptionalIn mask, In bias, Double scale, Int64 precision_mode, Out out) {
  require_rank(x, 2, kMaxRank);
  require_between(precision_mode, 0, 0);
  Val scores = x.widened() * scale.to(kFloat);
  for (const std::optional<In>& term : {mask, std::optional(bias)}) {
    if (!term) continue;
    require_same_type(*term, x);
    // With fewer dimensions it could be meant for the windows or for the heads.
    require_rank(*term, x.rank());
    require_broadcast_to(*term, x.shape());
    scores = scores + term->widened();
  }
  out = softmax_of(scores, {-1}).to(x.type());
}

}  // namespace

std::vector<Operator> fused_activations() {
  // clang-format off
  return known_from(Source::kPlugIn, {
      {.name = "FastGelu", .parameters = {"self", "out"},
       .body = composite("out = self * sigmoid(1.702 * self)", fast_gelu), .computes = kFloats,
       .accepts = {tested({kFloat}), documented(kFloats), documented(kFloat16And32).on({Chip::kTraining, Chip::kInference})}},
      {.name = "FastGeluBackward", .parameters = {"gradOutput", "self", "gradInput"},
       .body = composite("gradInput = the gradient of FastGelu", fast_gelu_backward), .computes = kFloats,
       .accepts = {tested({kFloat}), like("FastGelu")}},
      {.name = "GeGluV3Backward", .parameters = {"gradOutput", "self", "gelu", "dim", "approximate", "activateLeft", "gradInput"},
       .body = composite("gradInput = the gradient of GeGluV3", geglu_backward), .computes = kFloats,
       .accepts = {like("GeGluV3")}, .note = "`gelu` is that operator's `outGelu`. The tensors have one type."},
      {.name = "ClippedSwiglu", .parameters = {"x", {"groupIndex", {kInt64}}, "dim", "alpha", "limit", "bias", "interleaved", "out"},
       .body = composite("a = min(a, limit); out = a * sigmoid(alpha * a) * (clamp(b, -limit, limit) + bias)", clipped_swiglu),
       .computes = kFloats, .accepts = {documented(kFloats)},
       .note = "A row is all of `x` from `dim` on. a and b are its halves, or with `interleaved` its even and odd "
               "elements. `groupIndex` has numbers of rows, and only as many as their sum are computed.",
       .limits = "By the plug-in's documents, `x` is contiguous, and its rank is 2 or more.",
       .guessed = "the rows past the groups are 0", .missing_on = chips_before_a2()},
      {.name = "MaskedSoftmaxWithRelPosBias", .parameters = {"x", "attenMask", "relativePosBias", "scaleValue", "innerPrecisionMode", "out"},
       .body = composite("out = softmax(x * scaleValue + attenMask + relativePosBias)", masked_softmax_with_bias),
       .computes = kFloats, .accepts = {tested({kFloat})},
       .note = "Along the last dimension. The two terms have the type and the rank of `x`, and broadcast to it. "
               "`innerPrecisionMode` is 0.",
       .guessed = "`scaleValue` multiplies `x` alone"},
  });
  // clang-format on
}

}  // namespace foothill::ops
