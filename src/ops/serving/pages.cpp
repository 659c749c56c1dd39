#include "ops/serving/pages.h"

#include "lower/values/conditional.h"
#include "ops/tiling.h"

namespace foothill::ops {
namespace {

constexpr int64_t kPieceBytes = 32;

// [tokens, A, B]
Val named_by(const Val& pages, const Slots& slots) {
  const auto if_used = [&](const Val& index) { return in_memory(trailed(index * slots.used, 4)); };
  const Val named = pick(pages, {{0, if_used(slots.block)}, {1, if_used(slots.place)}});
  return only_where(trailed(slots.used, 4), named).squeeze({1});
}

}  // namespace

Val tiles_in_place(const Call& call, size_t p) {
  const Tensor& tensor = call[p].tensor();
  if (is_tiled(tensor) && (tensor.rank() < 2 || !tensor.contiguous() ||
                           tensor.shape().back() != tensor.storage().back() || tiled_span(tensor) != tensor.count())) {
    refuse(
        "{} is a cache in FRACTAL_NZ with shape {} and storage shape {}, but it must be one tile wide, with no padding",
        call.parameter(p).name, to_text(tensor.shape()), to_text(tensor.storage()));
  }
  return tensor_of(call[p].first, tensor);
}

Val plain_pages(const In& cache, int64_t heads, int64_t depth) {
  require_rank(cache, 4);
  require_shape(cache, {cache.size(0), cache.size(1), heads, depth});
  return cache;
}

Val nz_pages(const In& cache, int64_t width) {
  require_rank(cache, 4);
  if (product(cache.size(1), cache.size(3)) != width) {
    refuse("{} has shape {}, but in the mode PA_NZ its second and last sizes must multiply to a token's {} elements",
           cache.name(), to_text(cache.shape()), width);
  }
  return cache.move_axis(2, 1);
}

Val disguised_nz_pages(const In& cache, int64_t width) {
  const Val pages = plain_pages(cache, 1, width);
  const int64_t piece = kPieceBytes / size_of(cache.type());
  const std::optional<Val> pieces =
      width % piece == 0 ? pages.view_as({pages.size(0), width / piece, pages.size(1), piece}) : std::nullopt;
  if (!pieces) {
    refuse("{} has shape {}, but in an NZ mode its last size must be a multiple of {}, and each block contiguous",
           cache.name(), to_text(cache.shape()), piece);
  }
  return pieces->move_axis(2, 1);
}

Slots numbered_slots(const Val& numbers, int64_t block_size) {
  const Val number = numbers.flat().to(kInt64);
  return {number / block_size, fmod(number, block_size), number >= 0};
}

void store_in_slots(const Val& pages, const Slots& slots, const Val& tokens) {
  const Val target = named_by(pages, slots);
  store(target, tokens.reshape(target.shape()));
}

Val tokens_in_slots(const Val& pages, const Slots& slots) { return named_by(pages, slots); }

SequencePlaces places_in_sequences(const Val& lengths, int64_t count) {
  const Val ends = stored_copy(scan(Primitive::kAdd, lengths, 0));
  const Val finished = sorted_rank(ends, positions(count), true);
  const Val sequence = min(finished, lengths.count() - 1);
  return {sequence, positions(count) - take(ends - lengths, 0, sequence), finished < lengths.count()};
}

}  // namespace foothill::ops
