#include "ops/quantizers/quantization.h"

#include <algorithm>

namespace foothill::ops {
namespace {

int64_t nibbles_in(DType word) { return 2 * size_of(word); }

void require_whole_words(const In& tensor, const Shape& values, DType word) {
  if (values.empty() || values.back() % nibbles_in(word) != 0) {
    refuse("{} holds INT4 values of shape {}, but their last size must be a multiple of {}", tensor.name(),
           to_text(values), nibbles_in(word));
  }
}

// The memory of an INT4 tensor, as INT8.
Val bytes_of_int4(const In& x) {
  require_whole_words(x, x.shape(), kInt8);
  const Shape shape = x.shape_with(-1, x.size(-1) / 2);
  if (x.count() == 0) return scratch(shape, kInt8);
  Node node = *x.node();
  Shape& strides = node.view.strides;
  const auto is_odd = [](int64_t number) { return number % 2 != 0; };
  if (is_odd(node.view.offset) || strides.back() != 1 || std::any_of(strides.begin(), strides.end() - 1, is_odd))
    refuse("{} is INT4, so each of its rows must be contiguous and start on a whole byte", x.name());
  node.type = kInt8;
  node.view.offset /= 2;
  for (int64_t& stride : strides) stride /= 2;
  strides.back() = shape.back() > 1 ? 1 : 0;
  return {make_node(std::move(node)), shape};
}

}  // namespace

Val saturated(const Val& x, DType levels) {
  // The conversion to an integer saturates.
  return levels == kInt4 ? clamp(round(x), -8, 7).to(kInt8) : round(x).to(levels);
}

Val quantized(const Val& x, const Val& scale, const std::optional<Val>& offset, DType levels) {
  const Val scaled = x.to(kFloat) * scale.to(kFloat);
  return saturated(offset ? scaled + offset->to(kFloat) : scaled, levels);
}

Quantized quantized_rows(const Val& x, DType levels) {
  const Val real = x.to(kFloat);
  const Val scales = max(largest(abs(real), {-1}), 0) / highest_level(levels);
  return {saturated(real / scales, levels), scales.squeeze({-1})};
}

void store_quantized(const Out& out, const Val& values) {
  if (out.type() == kInt8) return out = values;
  require_whole_words(out, values.shape(), kInt32);
  out = packed_int4(values, kInt32);
}

Val packed_int4(const Val& values, DType words) {
  const int64_t nibbles = nibbles_in(words);
  // Otherwise the task would hold the values' formula once for each nibble.
  const Val stored = in_memory(values);
  const auto nibble = [&](int64_t i) {
    return stored.slice(-1, i, values.size(-1) / nibbles, nibbles).to(kInt32) & 15;
  };
  Val word = nibble(0);
  for (int i = 1; i < nibbles; ++i) word = word | nibble(i) << 4 * i;
  return word.to(words);
}

Val unpacked_int4(const Val& words) {
  const int64_t nibbles = nibbles_in(words.type());
  // A nibble goes to the top first, so that the shift back spreads its sign.
  const Val values = words.unsqueeze(-1).to(kInt32) << (28 - 4 * positions(nibbles).to(kInt32)) >> 28;
  return values.to(kInt8).reshape(words.shape_with(-1, product(words.size(-1), nibbles)));
}

Val quantized_values(const In& x) {
  if (x.type() == kInt8) return x;
  require_rank(x, 1, kMaxRank);
  return unpacked_int4(x.type() == kInt4 ? bytes_of_int4(x) : Val(x));
}

}  // namespace foothill::ops
