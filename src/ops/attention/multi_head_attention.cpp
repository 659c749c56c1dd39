// A whole layer of attention, with its four linear maps. It stands for a chain of separate operators, hands most of
// their results to its gradient, and rounds each to the type of the inputs as they would.
#include <cmath>

#include "lower/values/kinds.h"
#include "ops/attention/families.h"
#include "ops/composite/fields.h"
#include "ops/training/dropout_mask.h"

namespace foothill::ops {
namespace {

// What the two directions share. Tokens are [batch and position, head and feature], and heads are [batch, head,
// position, feature].
struct AttentionLayer {
  In query, key, value;
  In query_weight, key_weight, value_weight, out_weight;
  std::optional<In> kept;
  Int64 heads{}, head_size{}, keys{}, queries{};
  Float keep;
  bool has_float_shares = false;

  DType type() const { return query.type(); }
  DType share_type() const { return has_float_shares ? kFloat : type(); }
  int64_t batch() const { return query.size(0) / queries; }
  Shape head_shape(int64_t length) const { return {batch(), heads, length, head_size}; }
  Shape score_shape() const { return {batch(), heads, queries, keys}; }

  void check() const {
    require_rank(query, 2);
    require_divisor(queries, "the number of rows in query", query.size(0));
    const int64_t width = product(require_between(heads, 1), require_between(head_size, 1));
    require_shape(query, {query.size(0), width});
    for (const In& x : {key, value}) require_shape(x, {product(batch(), require_between(keys, 1)), width});
    for (const In& x : {query_weight, key_weight, value_weight, out_weight}) require_shape(x, {width, width});
  }
  bool drops() const {
    return keep.ask([](const Scalar& given) { return given.real() < 1; });
  }

  Val heads_of(const Val& tokens, int64_t length) const {
    return tokens.reshape({batch(), length, heads, head_size}).move_axis(1, 2);
  }
  Val tokens_of(const Val& x) const { return x.move_axis(1, 2).reshape({batch() * x.size(2), query.size(1)}); }
  Val scaled(const Val& x) const {
    return (x.widened() * argument(1 / std::sqrt(static_cast<double>(head_size.value)), kFloat)).to(type());
  }
  Val dropped(const Val& x, const Val& bits) const {
    if (!drops()) return x;
    return where(is_kept(bits, positions_in(x.shape())), x.widened() * (1 / keep.to(kFloat)), 0).to(type());
  }
};

struct AttentionLayerForward : AttentionLayer {
  In mask;
  std::optional<In> query_bias, key_bias, value_bias, out_bias;
  Int64Value draw;
  Out out, kept_out, query_heads, key_heads, value_heads, shares, dropped_shares, context;
};

Val linear_map(const Val& x, const In& weight, OptionalIn bias) {
  const Val columns = transposed(weight).to(x.type());
  if (!bias) return matmul(x, columns, x.type());
  require_count(*bias, weight.size(0));
  return in_memory((matmul(x, columns, kFloat) + bias->flat().widened()).to(x.type()));
}

// Those that the caller gives, or else new ones.
Val dropout_bits(const AttentionLayerForward& layer) {
  const int64_t count = count_of(layer.score_shape());
  const int64_t bytes = (count + 7) / 8;
  if (!layer.drops()) return constant(255, kInt32).to(kUInt8).broadcast({bytes});
  if (layer.kept) {
    require_dropout_bits(*layer.kept, count);
    return layer.kept->flat().slice(0, 0, bytes);
  }
  const Val draws = positions_in({bytes, 8}).apply(Primitive::kPhilox, {layer.draw.to(kInt64), constant(0, kInt64)});
  const Val is_set = (draws & 0xffffff).to(kFloat) * 0x1p-24 < layer.keep.to(kFloat);
  return in_memory(sum(is_set.to(kInt64) << positions(8), {1}).squeeze({1}).to(kUInt8));
}

void multi_head_attention(const AttentionLayerForward& layer) {
  layer.check();
  require_broadcast_to(layer.mask, layer.score_shape());
  const DType type = layer.type();
  const Val q = layer.heads_of(in_memory(layer.scaled(linear_map(layer.query, layer.query_weight, layer.query_bias))),
                               layer.queries);
  const Val k = layer.heads_of(linear_map(layer.key, layer.key_weight, layer.key_bias), layer.keys);
  const Val v = layer.heads_of(linear_map(layer.value, layer.value_weight, layer.value_bias), layer.keys);
  const Val scores = (matmul(q, transposed(k), type).widened() + layer.mask.widened()).to(type).widened();
  const Val powers = exp(scores - largest(scores, {-1}));
  const Val shares = in_memory((powers * (1 / sum(powers, {-1}))).to(layer.share_type()));
  const Val bits = dropout_bits(layer);
  const Val dropped = in_memory(layer.dropped(shares.to(type), bits));
  const Val context = layer.tokens_of(matmul(dropped, v, type));
  layer.out = linear_map(context, layer.out_weight, layer.out_bias);
  layer.kept_out = bits;
  layer.query_heads = q;
  layer.key_heads = k;
  layer.value_heads = v;
  layer.shares = shares;
  layer.dropped_shares = dropped;
  layer.context = context;
}

struct AttentionLayerBackward : AttentionLayer {
  In query_heads, key_heads, value_heads, shares, dropped_shares, context, grad;
  Out query_weight_grad, key_weight_grad, value_weight_grad, out_weight_grad, query_grad, key_grad, value_grad;
  Out query_bias_grad, key_bias_grad, value_bias_grad, out_bias_grad;
};

// Stores the gradients of the weight and the bias, and returns that of x.
Val linear_map_backward(const Val& grad, const In& x, const In& weight, const Out& weight_grad, const Out& bias_grad) {
  const Val g = in_memory(grad);
  weight_grad = matmul(transposed(g), x, weight_grad.type());
  bias_grad.assign(sum(g.widened(), {0}));
  return matmul(g, weight.to(x.type()), x.type());
}

void multi_head_attention_backward(const AttentionLayerBackward& layer) {
  layer.check();
  require_shape(layer.query_heads, layer.head_shape(layer.queries));
  for (const In& x : {layer.key_heads, layer.value_heads}) require_shape(x, layer.head_shape(layer.keys));
  for (const In& x : {layer.shares, layer.dropped_shares}) require_shape(x, layer.score_shape());
  for (const In& x : {layer.context, layer.grad}) require_same_shape(x, layer.query);
  if (layer.drops() && !layer.kept) refuse("dropout_mask_input is absent, but keep_prob is below 1");
  if (layer.drops()) require_dropout_bits(*layer.kept, layer.shares.count());

  const DType type = layer.type();
  const Val by_context = layer.heads_of(
      linear_map_backward(layer.grad, layer.context, layer.out_weight, layer.out_weight_grad, layer.out_bias_grad),
      layer.queries);
  const Val by_dropped = matmul(by_context, transposed(layer.value_heads), type);
  const Val by_shares = (layer.kept ? layer.dropped(by_dropped, *layer.kept) : by_dropped).widened();
  const Val shares = layer.shares.widened();
  const Val by_scores = in_memory((shares * (by_shares - sum(by_shares * shares, {-1}))).to(type));
  layer.query_grad =
      linear_map_backward(layer.tokens_of(layer.scaled(matmul(by_scores, layer.key_heads, type))), layer.query,
                          layer.query_weight, layer.query_weight_grad, layer.query_bias_grad);
  layer.key_grad = linear_map_backward(layer.tokens_of(matmul(transposed(by_scores), layer.query_heads, type)),
                                       layer.key, layer.key_weight, layer.key_weight_grad, layer.key_bias_grad);
  layer.value_grad =
      linear_map_backward(layer.tokens_of(matmul(transposed(layer.dropped_shares), by_context, type)), layer.value,
                          layer.value_weight, layer.value_weight_grad, layer.value_bias_grad);
}

}  // namespace

std::vector<Operator> attention_layers() {
  using F = AttentionLayerForward;
  using B = AttentionLayerBackward;
  const auto with_shared = []<class A>(Fields<A> fields) {
    fields.insert(fields.begin(), {{&A::query, "query"},
                                   {&A::key, "key"},
                                   {&A::value, "value"},
                                   {&A::query_weight, "query_weight", kFloat16And32},
                                   {&A::key_weight, "key_weight", kFloat16And32},
                                   {&A::value_weight, "value_weight", kFloat16And32}});
    fields.insert(fields.end(), {{&A::kept, "dropout_mask_input", {kUInt8}},
                                 {&A::heads, "attn_head_num"},
                                 {&A::head_size, "attn_dim_per_head"},
                                 {&A::keys, "src_len"},
                                 {&A::queries, "tgt_len"},
                                 {&A::keep, "keep_prob"},
                                 {&A::has_float_shares, "softmax_use_float"}});
    return fields;
  };
  Field<F> draw(&F::draw, "offset");
  draw.parameter.fallback = "launches";
  // clang-format off
  const Fields<F> forward = with_shared(Fields<F>{
      {&F::mask, "attn_mask"}, {&F::out_weight, "out_proj_weight", kFloat16And32}, {&F::query_bias, "query_bias", kFloat16And32}, {&F::key_bias, "key_bias", kFloat16And32},
      {&F::value_bias, "value_bias", kFloat16And32}, {&F::out_bias, "out_proj_bias", kFloat16And32}, draw, {&F::out, "y"}, {&F::kept_out, "dropout_mask", {kUInt8}},
      {&F::query_heads, "query_res"}, {&F::key_heads, "key_res"}, {&F::value_heads, "value_res"},
      {&F::shares, "attn_scores", kFloat16And32}, {&F::dropped_shares, "attn_res"}, {&F::context, "context"}});
  const Fields<B> backward = with_shared(Fields<B>{
      {&B::out_weight, "out_proj_weight", kFloat16And32}, {&B::query_heads, "query_res"}, {&B::key_heads, "key_res"}, {&B::value_heads, "value_res"},
      {&B::shares, "attn_scores", kFloat16And32}, {&B::dropped_shares, "attn_res"}, {&B::context, "context"}, {&B::grad, "y_grad"},
      {&B::query_weight_grad, "query_weight_grad", kFloat16And32}, {&B::key_weight_grad, "key_weight_grad", kFloat16And32}, {&B::value_weight_grad, "value_weight_grad", kFloat16And32},
      {&B::out_weight_grad, "out_proj_weight_grad", kFloat16And32}, {&B::query_grad, "query_grad"}, {&B::key_grad, "key_grad"}, {&B::value_grad, "value_grad"},
      {&B::query_bias_grad, "query_bias_grad", kFloat16And32}, {&B::key_bias_grad, "key_bias_grad", kFloat16And32}, {&B::value_bias_grad, "value_bias_grad", kFloat16And32},
      {&B::out_bias_grad, "out_proj_bias_grad", kFloat16And32}});
  return legacy_only({
      {.name = "MultiHeadAttention",
       .body = composite("y = linear(dropout(softmax(q @ k.T / sqrt(attn_dim_per_head) + attn_mask)) @ v), where q, k and v are linear maps",
                         multi_head_attention, forward),
       .computes = {kFloat16}, .accepts = {tested({kFloat16}), documented({kFloat16})},
       .note = "Each step rounds to FLOAT16, as a separate operator would, and so does a FLOAT weight. Without `dropout_mask_input`, each call draws a new mask."},
      {.name = "MultiHeadAttentionGrad", .body = composite("the gradients of MultiHeadAttention", multi_head_attention_backward, backward),
       .computes = {kFloat16}, .accepts = {tested({kFloat16})}, .tuning = "bias_grad_mask"},
  });
  // clang-format on
}

}  // namespace foothill::ops
