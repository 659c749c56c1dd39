// Native sparse attention compresses each window of a sequence's keys or values to one row, by a weighted sum.
#include "ops/sparse_attention/families.h"
#include "ops/sparse_attention/shared.h"

namespace foothill::ops {
namespace {

using namespace sparse;

// What actSeqLenType says of the lengths.
constexpr int64_t kRunningTotals = 0;
constexpr int64_t kPlainLengths = 1;

// As [row of the window, head, 1].
Val window_weights(const In& weight, const In& input, Text layout, Int64 window, Int64 stride) {
  choice_of(layout, {"TND"});
  require_not_empty(input);
  require_same_type(weight, input);
  require_between(stride, 1, kLargestBlock);
  require_shape(weight, {require_between(window, 1, kLargestBlock), input.size(-2)});
  return weight.widened().unsqueeze(-1);
}

// The tokens of every whole window, as [window, row].
Val window_tokens(const Ints& totals, Int64 length_type, int64_t tokens, int64_t window, int64_t stride) {
  require_option(length_type, kRunningTotals);
  std::vector<Val> starts{positions(0)};
  for (const Chunk rows : sequences_from(totals, tokens)) {
    if (rows.count >= window) starts.push_back(positions((rows.count - window) / stride + 1) * stride + rows.first);
  }
  return stored_copy(in_memory(concatenate(std::move(starts), 0)).unsqueeze(1) + positions(window));
}

void nsa_compress(In input, In weight, Ints totals, Text layout, Int64 window, Int64 stride, Int64 length_type,
                  Out out) {
  require_rank(input, 3);
  const Val weights = window_weights(weight, input, layout, window, stride);
  const Val tokens = window_tokens(totals, length_type, input.size(0), window, stride);
  out = sum(take(input, 0, tokens).widened() * weights, {1}).squeeze({1}).to(input.type());
}

void nsa_compress_grad(In grad, In input, In weight, Ints totals, Int64 window, Int64 stride, Int64 length_type,
                       Text layout, Out input_grad, Out weight_grad) {
  require_rank(input, 3);
  const Val weights = window_weights(weight, input, layout, window, stride);
  const Val tokens = window_tokens(totals, length_type, input.size(0), window, stride);
  require_shape(grad, input.shape_with(0, tokens.size(0)));
  const Val spread = grad.widened().unsqueeze(1);
  const Val sums = zeros(input.shape(), kFloat);
  accumulate(take(sums, 0, tokens), spread * weights);
  input_grad = sums.to(input.type());
  weight_grad = sum(take(input, 0, tokens).widened() * spread, {0, 3}).squeeze({0, 3}).to(input.type());
}

void nsa_compress_with_cache(In input, In weight, In slots, Ints lengths, In table, Text layout, Int64 window,
                             Int64 stride, Int64 length_type, Int64 page_size, InOut cache) {
  require_rank(input, 4);
  const Val weights = window_weights(weight, input, layout, window, stride);
  require_option(length_type, kPlainLengths);
  require_option(page_size, input.size(1));
  require_rank(table, 2);
  require_shape(table, {std::ssize(lengths.values), table.size(1)});
  require_shape(slots, {table.size(0)});
  require_rank(cache, 3);
  require_shape(cache, {cache.size(0), input.size(2), input.size(3)});
  require_same_type(cache, input);
  Shape ready;
  Shape starts;
  for (size_t s = 0; s < lengths.size(); ++s) {
    const int64_t start = require_between(lengths[s], 0, product(table.size(1), page_size)) - window;
    if (start < 0 || start % stride != 0) continue;
    ready.push_back(static_cast<int64_t>(s));
    starts.push_back(start);
  }
  if (ready.empty()) return;
  const Val sequences = vector_of(ready);
  const Val places = vector_of(starts).unsqueeze(1) + positions(window);
  const Val columns = places / page_size.value;
  const Val pages = stored_copy(pick(table, {{0, sequences.unsqueeze(1)}, {1, columns}}).to(kInt64));
  const Val rows = stored_copy(places - columns * page_size.value);
  const Val windows = pick(input, {{0, trailed(pages, 4)}, {1, trailed(rows, 4)}});
  const Val compressed = stored_copy(sum(windows.widened() * weights, {1})).squeeze({1});
  store(take(cache, 0, stored_copy(take(slots, 0, sequences).to(kInt64))), compressed);
}

}  // namespace

std::vector<Operator> nsa_compression() {
  // clang-format off
  return from_a2_on({
      {.name = "NsaCompress",
       .parameters = {"input", "weight", "actSeqLen", "layout", "compressBlockSize", "compressStride", "actSeqLenType", "out"},
       .body = composite("out = the sum of weight * input over each whole window of each sequence", nsa_compress),
       .computes = kHalves, .accepts = {presumed(kHalves)},
       .note = "The layout is TND, and the lengths are running totals (`actSeqLenType` 0)."},
      {.name = "NsaCompressGrad",
       .parameters = {"outputGrad", "input", "weight", "actSeqLen", "compressBlockSize", "compressStride", "actSeqLenType", "layout", "inputGrad", "weightGrad"},
       .body = composite("inputGrad, weightGrad = the gradients of that compression", nsa_compress_grad),
       .computes = kHalves, .accepts = {like("NsaCompress")}},
      {.name = "NsaCompressWithCache",
       .parameters = {"input", "weight", {"slotMapping", {kInt32}}, "actSeqLen", {"blockTable", {kInt32}}, "layout", "compressBlockSize", "compressStride", "actSeqLenType", "pageBlockSize", "outputCache"},
       .body = composite("outputCache[slotMapping] = the compressed last window of each sequence that has just completed one", nsa_compress_with_cache),
       .computes = kHalves, .accepts = {like("NsaCompress")},
       .note = "`input` is a paged cache, and the lengths are not totals (`actSeqLenType` 1)."},
  });
  // clang-format on
}

}  // namespace foothill::ops
