// Operators that combine two halves of a tensor: gated activations, and rotary positions.
#include "lower/values/kinds.h"
#include "ops/card/limits.h"
#include "ops/composite/composite.h"
#include "ops/elementwise/formulas.h"
#include "ops/training/families.h"
#include "ops/training/pairs.h"

namespace foothill::ops {
namespace {

void swiglu(In x, Int64 dim, Out out) {
  kManualLimits.note_if_strided(x);
  kManualLimits.note_if_empty(x);
  const auto [gate, value] = halves(x, dim);
  out = (silu(gate) * value).to(x.type());
}

void glu(In x, Int64 dim, Out out) {
  const auto [value, gate] = halves(x, dim);
  out = (value * sigmoid(gate)).to(x.type());
}

template <bool kSwish>
void glu_backward(In grad, In x, Int64 dim, Out out) {
  const auto [first, second] = halves(x, dim);
  require_shape(grad, first.shape());
  const Val g = grad.to(first.type());
  const Val of_first = kSwish ? silu_gradient(g * second, first) : g * sigmoid(second);
  const Val of_second = kSwish ? g * silu(first) : g * first * sigmoid(second) * sigmoid(-second);
  out = concatenate({of_first.to(x.type()), of_second.to(x.type())}, axis_of(dim, x));
}

void geglu(In self, Int64 dim, Int64 approximate, bool activate_left, Out out, Out out_gelu) {
  auto [gate, value] = halves(self, dim);
  if (!activate_left) std::swap(gate, value);
  const Val gelu = require_between(approximate, 0, 1) == 1 ? gelu_tanh(gate) : gelu_erf(gate);
  out = (gelu * value).to(self.type());
  out_gelu = gelu.to(self.type());
}

void gelu_mul(In input, Text approximate, Out out) {
  require_rank(input, 2, kMaxRank);
  if (approximate.value != "none" && approximate.value != "tanh")
    refuse(R"(approximate is "{}", but it must be "none" or "tanh")", approximate.value);
  kPlugInLimits.note_if_above("the last size of input", input.size(-1), 1024);
  kPlugInLimits.note_if_above("the number of rows of input", count_of(input.shape_with(-1, 1)), 200'000);
  const auto [gate, value] = halves(input, {"", -1});
  out = ((approximate.value == "tanh" ? gelu_tanh(gate) : gelu_erf(gate)) * value).to(input.type());
}

// The axes of a layout's Batch, head Number and Sequence. TND counts as BSND with a batch of 1.
struct RotaryLayout {
  int batch, heads, sequence;

  bool takes(const Val& x, const Val& cos, bool interleaves, bool sums_factors) const {
    const int64_t groups = x.size(batch) * x.size(heads);
    if (cos.size(sequence) != x.size(sequence)) return false;
    if (interleaves) return cos.size(batch) == 1 && cos.size(heads) == 1 && groups < 1000;
    return (cos.size(heads) == 1 || cos.shape() == x.shape()) && std::max(x.size(batch), x.size(heads)) < 1000 &&
           (!sums_factors || groups <= 1024);
  }
};

// A call does not name its layout, so it is within the limits if it is so in any.
void note_rotary_limits(const In& x, const In& cos, Int64 mode, bool sums_factors) {
  kPlugInLimits.note_if_above("the last size of " + x.name(), x.size(-1), 894);
  if (x.soc().chip != Chip::kAscend950) kPlugInLimits.note_if_above(mode.name, mode, kInterleave);
  const bool interleaves = mode == kInterleave;
  const auto fits = [&](RotaryLayout layout) {
    const auto batched = [](const Val& tensor) { return tensor.rank() == 3 ? tensor.unsqueeze(0) : tensor; };
    return layout.takes(batched(x), batched(cos), interleaves, sums_factors);
  };
  constexpr RotaryLayout kBnsd{0, 1, 2}, kBsnd{0, 2, 1}, kSbnd{1, 2, 0};
  if (x.count() == 0 || fits(kBsnd) || (x.rank() == 4 && fits(kSbnd))) return;
  const std::string found = fmt::format("{} and cos has {}", shape_text(x), to_text(cos.shape()));
  if (x.rank() == 3 || !fits(kBnsd)) {
    const char* rule = interleaves ? "cos is shared by all batch entries and heads, and B * N is under 1000"
                                   : "cos is whole or shared by the heads, B and N are under 1000, and for its own "
                                     "gradient B * N is at most 1024";
    kPlugInLimits.note(found, fmt::format("the layout is BNSD, BSND, SBND or TND, {}", rule));
  } else if (!interleaves && x.size(-1) % (32 / size_of(x.type())) != 0) {
    kPlugInLimits.note(found, "BNSD wants rows that are a multiple of 32 bytes (see also modelscope/ms-swift#9329)");
  }
}

// The modes in which pairs are read and written.
std::pair<int64_t, int64_t> checked_modes(const In& x, const In& cos, const In& sin, Int64 mode,
                                          bool sums_factors = false) {
  require_between(mode, kHalf, kInterleaveHalf);
  require_rank(x, 3, 4);
  require_rank(cos, x.rank());
  require_multiple(x, static_cast<int>(x.rank()) - 1, mode == kQuarter ? 4 : 2);
  require_same_shape(sin, cos);
  if (cos.size(-1) != x.size(-1) || broadcast_shape(cos.shape(), x.shape()) != x.shape()) {
    refuse("cos has shape {}, but it must have the last size of x, {}, and broadcast to the others",
           to_text(cos.shape()), to_text(x.shape()));
  }
  note_rotary_limits(x, cos, mode, sums_factors);
  if (mode == kInterleaveHalf) return {kInterleave, kHalf};
  return {mode, mode};
}

void rotary_position_embedding(In x, In cos, In sin, Int64 mode, Out out) {
  const auto [in_mode, out_mode] = checked_modes(x, cos, sin, mode);
  store_turned(pairs_of(out.expect(x.shape(), x.type()), out_mode), pairs_of(x, in_mode), pairs_of(cos, out_mode),
               pairs_of(sin, out_mode));
}

void rotary_position_embedding_v2(In x, In cos, In sin, Int64 mode, OptionalIn rotate, Out out) {
  if (!rotate) return rotary_position_embedding(x, cos, sin, mode, out);
  checked_modes(x, cos, sin, mode);
  if (mode == kInterleaveHalf) refuse_present(rotate->name(), "that together with mode 3");
  require_shape(*rotate, {x.size(-1), x.size(-1)});
  out = (x.widened() * cos.widened() + matmul(x, *rotate, kFloat) * sin.widened()).to(x.type());
}

void rotary_position_embedding_backward(In grad, In cos, In sin, OptionalIn x, Int64 mode, Out x_grad,
                                        OptionalOut cos_grad, OptionalOut sin_grad) {
  const auto [in_mode, out_mode] = checked_modes(grad, cos, sin, mode, x.has_value());
  const auto store_pairs = [&](const Out& out, const Shape& shape, int64_t as, const Val& first, const Val& second) {
    const auto [out_a, out_b] = pairs_of(out.expect(shape, grad.type()), as);
    store(out_a, sum_to(first, out_a.shape()));
    store(out_b, sum_to(second, out_b.shape()));
  };
  const auto [grad_a, grad_b] = pairs_of(grad.widened(), out_mode);
  const auto [cos_a, cos_b] = pairs_of(cos.widened(), out_mode);
  const auto [sin_a, sin_b] = pairs_of(sin.widened(), out_mode);
  store_pairs(x_grad, grad.shape(), in_mode, grad_a * cos_a + grad_b * sin_b, grad_b * cos_b - grad_a * sin_a);
  if (!x) return;
  require_same_shape(*x, grad);
  const auto [a, b] = pairs_of(x->widened(), in_mode);
  if (cos_grad) store_pairs(*cos_grad, cos.shape(), out_mode, grad_a * a, grad_b * b);
  if (sin_grad) store_pairs(*sin_grad, sin.shape(), out_mode, -grad_a * b, grad_b * a);
}

}  // namespace

std::vector<Operator> gates() {
  // The plug-in casts the factors to the type of x first, so no mixture is known to run.
  const auto alike = [](CardRule rule) { return rule.with("cos", rule.types).with("sin", rule.types); };
  const std::vector<CardRule> rotary_types{alike(tested({kFloat16})), alike(tested({kFloat})),
                                           alike(documented({kBFloat16}))};
  constexpr const char* kRotaryLimits =
      "By the plug-in's documents: the layout is BNSD, BSND, SBND or TND, and D is under 896; the factors are whole, "
      "or shared by the heads, or by the batch too; B and N are under 1,000, and for the factors' gradients B * N is "
      "at most 1,024; in mode 1 the factors are shared by both, and B * N is under 1,000; modes 2 and 3 are for Ascend "
      "950; in mode 0, BNSD wants rows of a multiple of 32 bytes (see also modelscope/ms-swift#9329); the factors lie "
      "in [-1, 1], which is not checked.";
  // clang-format off
  return with_guesses({
      {.name = "SwiGlu", .header = "swi_glu", .parameters = {"x", "dim", "out"},
       .body = composite("out = silu(first half of x) * second half of x", swiglu), .computes = kFloats,
       .accepts = {tested({kBFloat16}), manual()},
       .note = "The tensors have one type.",
       .limits = "By the manual, `x` is contiguous and not empty."},
      {.name = "GeGluV3", .header = "geglu",
       .parameters = {"self", "dim", "approximate", "activateLeft", "out", "outGelu"},
       .body = composite("outGelu = gelu(one half of self); out = outGelu * the other half", geglu), .computes = kFloats,
       .accepts = {manual()},
       .note = "`activateLeft` puts the first half through gelu. `approximate` is 0 for erf and 1 for tanh. The tensors "
               "have one type.",
       .guessed = "`outGelu`"},
      {.name = "RotaryPositionEmbedding", .header = guessed("rotary_position_embedding"),
       .parameters = {"x", "cos", "sin", "mode", "out"},
       .body = composite("out = (a, b) * cos + (-b, a) * sin, for each pair (a, b) of x", rotary_position_embedding), .computes = kFloats,
       .accepts = rotary_types,
       .note = "The rank is 3 or 4. Along the last dimension, mode 0 pairs the two halves, 1 neighbours, and 2 the "
               "quarters within each half. Mode 3 reads pairs as 1 does and writes them as 0 does.",
       .limits = kRotaryLimits},
  }, {
      {.name = "GeluMul", .parameters = {"input", "approximate", "out"},
       .body = composite("out = gelu(first half of input) * second half of input, along the last dimension", gelu_mul),
       .computes = kFloats, .accepts = {tested(kFloat16And32), documented(kFloats)},
       .note = "`approximate` is `none` for erf, or `tanh`.",
       .limits = "By the plug-in's documents, `input` has at most 200,000 rows of at most 1,024 elements."},
      {.name = "Glu", .parameters = {"self", "dim", "out"},
       .body = composite("out = first half of self * sigmoid(second half of self)", glu), .computes = kFloatsAndDouble,
       .accepts = {tested(kFloat16And32), documented(kFloatsAndDouble)}},
      {.name = "GluBackward", .parameters = {"gradOut", "self", "dim", "out"},
       .body = composite("out = the gradient of Glu", glu_backward<false>), .computes = kFloatsAndDouble,
       .accepts = {like("Glu")}},
      {.name = "SwiGluGrad", .parameters = {"yGrad", "x", "dim", "out"},
       .body = composite("out = the gradient of SwiGlu", glu_backward<true>), .computes = kFloats,
       .accepts = {tested({kBFloat16}), like("SwiGlu")}},
      {.name = "RotaryPositionEmbeddingV2", .parameters = {"x", "cos", "sin", "mode", "rotate", "out"},
       .body = composite("out = x * cos + (x @ rotate) * sin", rotary_position_embedding_v2), .computes = kFloats,
       .accepts = rotary_types,
       .note = "The rank is 3 or 4. Without `rotate` it is RotaryPositionEmbedding. With it, mode 3 is refused.",
       .limits = kRotaryLimits},
      {.name = "RotaryPositionEmbeddingGrad", .parameters = {"dy", "cos", "sin", "x", "mode", "dxOut", "dcosOut", "dsinOut"},
       .body = composite("dxOut, dcosOut, dsinOut = the gradients of RotaryPositionEmbedding", rotary_position_embedding_backward), .computes = kFloats,
       .accepts = {tested({kFloat16, kFloat}), like("RotaryPositionEmbedding")},
       .note = "The rank is 3 or 4. Without `x`, only `dxOut` is written.",
       .limits = kRotaryLimits},
  });
  // clang-format on
}

}  // namespace foothill::ops
