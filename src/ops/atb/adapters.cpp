// Each ATB operator is an adapter, as a legacy one is: a card's rules for aclnn operators say nothing of it.
#include "ops/atb/families.h"
#include "ops/legacy/operands.h"
#include "ops/serving/pages.h"
#include "ops/serving/rotation.h"

namespace foothill::ops {
namespace {

void require_type_among(const In& x, TypeSet types) {
  if (!types.has(x.type())) refuse("{} is {}, but it must be one of {}", x.name(), name_of(x.type()), to_text(types));
}

void accumulate_product(const Adapted& call) {
  const In x = call.in("x"), weight = call.in("weight"), sum = call.in("C");
  require_same_type(weight, x);
  require_type_among(sum, {kFloat});
  for (const In& matrix : {x, weight}) require_rank(matrix, 2);
  require_shape(weight, weight.shape_with(0, x.size(0)));
  require_shape(sum, {x.size(1), weight.size(1)});
  call.run("InplaceAddmm", {sum, transposed(x), weight, 1.0, 1.0, kAnyCubeMath});
}

void write_to_cache(const Adapted& call, const char* tokens_name, const char* cache_name, bool is_nz) {
  const In tokens = call.in(tokens_name), slots = call.in("slots");
  const auto cache = call.get<CacheOf<InOut>>(cache_name);
  require_type_among(slots, kIndexTypes);
  require_same_type(cache, tokens);
  require_rank(tokens, 3);
  require_shape(slots, {tokens.size(0)});
  if ((cache.format() == ACL_FORMAT_FRACTAL_NZ) != is_nz)
    refuse("{} is in {}, but the caches must be all in ND, or a pair in FRACTAL_NZ", cache_name,
           name_of(cache.format()));
  const Val pages =
      is_nz ? nz_pages(cache, tokens.size(1) * tokens.size(2)) : plain_pages(cache, tokens.size(1), tokens.size(2));
  store_in_slots(pages, numbered_slots(slots, pages.size(1)), tokens);
}

void cache_keys(const Adapted& call) { write_to_cache(call, "key", "keyCache", false); }

template <bool kIsNz>
void cache_keys_and_values(const Adapted& call) {
  write_to_cache(call, "key", "keyCache", kIsNz);
  write_to_cache(call, "value", "valueCache", kIsNz);
}

// [tokens, heads, depth]
Val heads_of(const In& x, int64_t tokens, int64_t depth) {
  require_type_among(x, kFloats);
  require_rank(x, 2, 3);
  require_shape(x, x.shape_with(0, tokens));
  if (x.rank() == 2) {
    require_multiple(x, 1, depth);
    return x.split(1, x.size(1) / depth, depth);
  }
  require_shape(x, x.shape_with(2, depth));
  return x;
}

// Each token has its own row of factors, so the lengths of the sequences change nothing.
void rotate_queries_and_keys(const Adapted& call) {
  const In cos = call.in("cos"), sin = call.in("sin");
  require_type_among(cos, kFloats);
  require_same_type(sin, cos);
  require_rank(cos, 2);
  require_rotary_factors(cos, sin, cos.shape());
  const int64_t depth = require_between("the last size of cos", cos.size(1), 2, kLargestOption);
  const int64_t coefficient = call.integer("rotaryCoeff");
  if (coefficient != 2 && coefficient != depth) {
    refuse(
        "rotaryCoeff is {}, but Foothill has only 2, which pairs halves, and the last size of cos, {}, which pairs "
        "neighbours",
        coefficient, depth);
  }
  const RotaryMode mode = coefficient == 2 ? kHalf : kInterleave;
  for (const char* name : {"query", "key"}) {
    const Pairs pairs = pairs_of(heads_of(call.in(name), cos.size(0), depth), mode);
    store_turned(pairs, pairs, pairs_of(cos.unsqueeze(1), mode), pairs_of(sin.unsqueeze(1), mode));
  }
}

// `computes` and `accepts` are about the first tensor. The strongest rule comes first.
Operator atb_operator(const Adapter& adapter, TypeSet computes, std::vector<CardRule> accepts) {
  Operator op = adapters({adapter}).front();
  op.function = op.name;
  op.computes = computes;
  op.accepts = std::move(accepts);
  return op;
}

Operator cache_write(const char* signature, void (*function)(const Adapted&)) {
  return atb_operator({"atb::ReshapeAndCache", signature, "ScatterPaCache for each cache", function}, kFloats | kInt8,
                      {tested({kFloat16, kInt8}), sent(kHalves, "vllm-ascend")});
}

}  // namespace

const AtbOperators& atb_operators() {
  constexpr const char* kBothCaches = "key, value, keyCache, valueCache, slots -> keyCache, valueCache";
  // Never destroyed: queued tasks point to the names.
  static const auto& all = *new AtbOperators{
      .linear = atb_operator({"atb::Linear", "x, weight, C -> C", "C += x.T @ weight", accumulate_product}, kHalves,
                             {tested({kFloat16})}),
      .cache_keys = cache_write("key, keyCache, slots -> keyCache", cache_keys),
      .cache_keys_and_values = cache_write(kBothCaches, cache_keys_and_values<false>),
      .cache_keys_and_values_in_nz = cache_write(kBothCaches, cache_keys_and_values<true>),
      .rope = atb_operator({"atb::Rope", "query, key, cos, sin, seqLens -> query, key; int rotaryCoeff",
                            "RotaryPositionEmbedding of query and of key, in place", rotate_queries_and_keys},
                           kFloats, {tested({kFloat16}), sent(kHalves, "vllm-ascend")}),
  };
  return all;
}

}  // namespace foothill::ops
