// Margins around the last dimensions. Arrays of paddings have the two for the last dimension first.
#include <algorithm>

#include "ops/composite/composite.h"
#include "ops/moves/families.h"

namespace foothill::ops {
namespace {

void constant_pad_nd(In self, Ints amounts, ScalarIn value, Out out) {
  if (amounts.size() % 2 != 0 || amounts.size() > 2 * self.rank())
    refuse("pad has length {}, but its length must be even and at most twice the rank of self, {}", amounts.size(),
           self.rank());
  std::vector<Padding> paddings(amounts.size() / 2);
  for (size_t i = 0; i < paddings.size(); ++i) {
    const int64_t size = require_between("a padded size of self", self.shape()[self.rank() - 1 - i], 0, kLargestOption);
    const int64_t before = require_between(amounts[2 * i], -size);
    paddings[paddings.size() - 1 - i] = {before,
                                         require_between(amounts[2 * i + 1], -size - std::min<int64_t>(before, 0))};
  }
  out = pad(self, paddings, value.to(self.type()));
}

enum class Edge : uint8_t { kReflected, kReplicated };

// For each padded axis, where each position of the result comes from.
std::vector<Index> edge_sources(const In& self, const Ints& padding, Edge edge, size_t axes) {
  require_rank(self, axes + 1, axes + 2);
  require_length(padding, {2 * axes});
  std::vector<Index> sources;
  for (size_t i = 0; i < axes; ++i) {
    const int axis = -1 - static_cast<int>(i);
    const int64_t last = require_between("a padded size of self", self.size(axis), 1, kLargestOption) - 1;
    const int64_t most = edge == Edge::kReflected ? last : kLargestOption;
    const int64_t before = require_between(padding[2 * i], -kLargestOption, most);
    const int64_t after = require_between(padding[2 * i + 1], -last - before, most);
    const Val place = trailed(positions(before + last + 1 + after), i + 1) - before;
    sources.push_back({axis, edge == Edge::kReflected ? last - abs(last - abs(place)) : clamp(place, 0, last)});
  }
  return sources;
}

template <Edge kEdge, size_t kAxes>
void edge_pad(In self, Ints padding, Out out) {
  out = pick(self, edge_sources(self, padding, kEdge, kAxes));
}

void store_edge_gradient(const In& grad, const In& self, const std::vector<Index>& sources, const Out& out) {
  const Val sums = zeros(self.shape(), compute_type(grad.type()));
  const Val padded = pick(sums, sources);
  require_shape(grad, padded.shape());
  accumulate(padded, grad.widened());
  out = sums.to(grad.type());
}

template <Edge kEdge, size_t kAxes>
void edge_pad_backward(In grad, In self, Ints padding, Out out) {
  store_edge_gradient(grad, self, edge_sources(self, padding, kEdge, kAxes), out);
}

}  // namespace

std::vector<Operator> pads() {
  using enum Edge;
  constexpr const char* kMirrored = "out = self, mirrored at its edges, which are not repeated";
  constexpr const char* kExtended = "out = self, with its edges repeated";
  const auto forward = [](const char* name, const char* text, auto* function, const std::vector<CardRule>& accepts) {
    return Operator{.name = name,
                    .parameters = {"self", "padding", "out"},
                    .body = composite(text, function),
                    .computes = kUsualTypes,
                    .accepts = accepts};
  };
  const auto backward = [](const char* name, auto* function, const std::vector<CardRule>& accepts) {
    return Operator{.name = name,
                    .parameters = {"gradOutput", "self", "padding", "gradInput"},
                    .body = composite("gradInput = the gradient of that padding", function),
                    .computes = kFloatsAndDouble,
                    .accepts = accepts};
  };
  // clang-format off
  return with_guesses({
      {.name = "ConstantPadNd", .header = "constant_pad_nd", .parameters = {"self", "pad", "value", "out"},
       .body = composite("out = self, with margins of value", constant_pad_nd), .computes = kEveryType,
       .accepts = {tested(kFloat16And32 | kInt8 | kInt32), manual()},
       .note = "`pad` has the margins before and after each dimension, the last dimension first.",
       .guessed = "a negative margin crops"},
      {.name = "ReflectionPad1d", .header = "reflection_pad1d", .parameters = {"self", "padding", "out"},
       .body = composite(kMirrored, edge_pad<kReflected, 1>), .computes = kUsualTypes,
       .accepts = {tested(kFloat16And32 | kComplex64), manual(kRealTypes), presumed({kComplex128})},
       .note = "The rank is 2 or 3. The two paddings are below the last size.", .guessed = "a negative padding crops"},
  }, {
      forward("ReflectionPad2d", kMirrored, edge_pad<kReflected, 2>,
              {tested(kFloat16And32), documented(kFloat16And32 | kDouble)}),
      forward("ReflectionPad3d", kMirrored, edge_pad<kReflected, 3>,
              {tested({kFloat}), documented(kFloat16And32 | kDouble)}),
      forward("ReplicationPad1d", kExtended, edge_pad<kReplicated, 1>,
              // A model in transformers pads its positions so, but it was not seen on a card.
              {tested(kFloat16And32), documented(kFloat16And32 | kComplexTypes | kDouble), presumed({kInt64})}),
      forward("ReplicationPad2d", kExtended, edge_pad<kReplicated, 2>,
              {tested(kFloat16And32), documented(kFloat16And32 | kComplexTypes | kDouble)}),
      forward("ReplicationPad3d", kExtended, edge_pad<kReplicated, 3>,
              {tested({kFloat}), documented(kFloat16And32 | kDouble)}),
      backward("ReflectionPad1dBackward", edge_pad_backward<kReflected, 1>,
               {tested(kFloat16And32), like("ReflectionPad1d")}),
      backward("ReflectionPad2dBackward", edge_pad_backward<kReflected, 2>,
               {tested(kFloat16And32), like("ReflectionPad2d")}),
      backward("ReflectionPad3dBackward", edge_pad_backward<kReflected, 3>,
               {tested({kFloat}), like("ReflectionPad3d")}),
      backward("ReplicationPad1dBackward", edge_pad_backward<kReplicated, 1>,
               {tested(kFloat16And32), like("ReplicationPad1d")}),
      backward("ReplicationPad2dBackward", edge_pad_backward<kReplicated, 2>,
               {tested(kFloat16And32), like("ReplicationPad2d")}),
      backward("ReplicationPad3dBackward", edge_pad_backward<kReplicated, 3>,
               {tested({kFloat}), like("ReplicationPad3d")}),
  });
  // clang-format on
}

}  // namespace foothill::ops
