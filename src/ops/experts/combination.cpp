// The end of a layer of experts: their rows, weighed and summed for each token, with biases and residuals.
#include "ops/composite/fields.h"
#include "ops/composite/option_checks.h"
#include "ops/experts/families.h"
#include "ops/experts/routes.h"

namespace foothill::ops {
namespace {

struct Combination {
  In rows;
  In places;
  std::optional<In> first_residual;
  std::optional<In> second_residual;
  std::optional<In> bias;
  std::optional<In> weights;
  std::optional<In> experts;
  Int64 mode{"dropPadMode", 0};
  std::optional<Ints> first_reserved;
  std::optional<Ints> second_reserved;
  std::optional<Ints> third_reserved;
  Int64 k{"k", 1};
  Out out;
};

// [T, k]
Val places_of_pairs(const Combination& given, bool by_token) {
  const In& places = given.places;
  require_rank(places, 1);
  if (given.weights) {
    require_rank(*given.weights, 2);
    require_count(places, given.weights->count());
  } else {
    require_between(given.k, 1);
    require_divisor(given.k, "the size of " + places.name(), places.count());
  }
  const int64_t k = given.weights ? given.weights->size(1) : given.k.value;
  const int64_t tokens = given.weights ? given.weights->size(0) : places.count() / k;
  return by_token ? places.reshape({tokens, k}) : transposed(places.reshape({k, tokens}));
}

void finalize_routing(const Combination& given) {
  for (OptionalInts reserved : {given.first_reserved, given.second_reserved, given.third_reserved}) {
    if (reserved) refuse_present(reserved->name, "a meaning for it");
  }
  const In& rows = given.rows;
  const int64_t mode = require_between(given.mode, 0, 3);
  const bool is_padded = mode % 2 == 1;
  require_rank(rows, is_padded ? 3 : 2);
  const int64_t width = rows.size(-1);
  const Val places = places_of_pairs(given, mode >= 2);
  const Val matrix = rows.reshape({is_padded ? product(rows.size(0), rows.size(1)) : rows.size(0), width});

  Val terms = rows_or_zeros(matrix, places, not_equal(places, -1));
  if (given.experts) require_shape(*given.experts, places.shape());
  if (given.bias) {
    require_same_type(*given.bias, rows);
    require_rank(*given.bias, 2);
    require_shape(*given.bias, {given.bias->size(0), width});
    terms = terms + take(*given.bias, 0, needed_by("bias", given.experts, "expertIdx")).widened();
  }
  Val result = sum_over_choices(given.weights ? terms * given.weights->widened().unsqueeze(-1) : terms);
  if (given.second_residual) needed_by("x2", given.first_residual, "x1");
  for (OptionalIn residual : {given.first_residual, given.second_residual}) {
    if (!residual) continue;
    require_same_type(*residual, rows);
    require_shape(*residual, result.shape());
    result = result + residual->widened();
  }
  given.out = result.to(rows.type());
}

}  // namespace

std::vector<Operator> expert_combination() {
  using C = Combination;
  const Fields<C> places{{&C::places, "expandedRowIdx", {kInt32}}};
  const Fields<C> others{{&C::rows, "expandedX"}, {&C::first_residual, "x1"}, {&C::second_residual, "x2"},
                         {&C::bias, "bias"},      {&C::weights, "scales"},    {&C::experts, "expertIdx", {kInt32}},
                         {&C::out, "out"}};
  const auto v1 = with_fields_before("expertIdx", others, places);
  const auto v2 = with_fields_before<C>("out", with_fields_before("x1", others, places), {{&C::mode, "dropPadMode"}});
  Fields<C> unknown;
  for (const char* name : {"reserved1", "reserved2", "reserved3", "reserved4"})
    unknown.emplace_back(name, "a meaning for it");
  const auto v4 = with_fields_before<C>("out", with_fields_before("dropPadMode", v2, unknown),
                                        {{&C::first_reserved, "reserved5"},
                                         {&C::second_reserved, "reserved6"},
                                         {&C::third_reserved, "reserved7"},
                                         {&C::k, "k"}});
  constexpr const char* kSum =
      "out[t] = x1[t] + x2[t] + sum(scales[t, j] * (expandedX[the row of t and j] + bias[expertIdx[t, j]])) over j";
  // clang-format off
  return known_from(Source::kPlugIn, {
      {.name = "MoeFinalizeRouting", .body = composite(kSum, finalize_routing, v1), .computes = kFloats,
       .accepts = {documented(kFloats)},
       .note = "It is MoeFinalizeRoutingV2 with a `dropPadMode` of 0.",
       .missing_on = chips_before_a2()},
      {.name = "MoeFinalizeRoutingV2", .body = composite(kSum, finalize_routing, v2), .computes = kFloats,
       .accepts = {tested({kFloat}), documented(kFloats)},
       .note = "Of T tokens, the row is `expandedRowIdx[j * T + t]` in modes 0 and 1, and `expandedRowIdx[t * k + j]` in modes 2 and 3. "
               "Row -1 is zeros. In modes 1 and 3, `expandedX` is [experts, capacity, H]. Without `scales`, k is 1.",
       .missing_on = chips_before_a2()},
      {.name = "MoeFinalizeRoutingV4", .body = composite(kSum, finalize_routing, v4), .computes = kFloats,
       .accepts = {like("MoeFinalizeRoutingV2")},
       .note = "It is MoeFinalizeRoutingV2, but without `scales` each token has `k` rows. The reserved parameters are null in every "
               "known call, and must be.",
       .missing_on = chips_before_a2()},
  });
  // clang-format on
}

}  // namespace foothill::ops
