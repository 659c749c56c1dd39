// Legacy random numbers. Seeds and counters stay tensors, so that every draw shares one plan.
#include "ops/legacy/operands.h"

namespace foothill::ops {
namespace {

// Foothill's generator has 64 bits of seed and 64 of offset. The plug-in leaves `high` at 0.
Val folded_words(const Val& high, const Val& low) { return (low.to(kInt64) ^ high.to(kInt64) << 32).reshape({1}); }

Val offset_in(const In& counter) {
  const Val words = shaped(counter, {2});
  return folded_words(words.at(0, 0), words.at(0, 1));
}

void stateless_random(const Adapted& call) {
  require_output_shape(call, "shape");
  require_output_type(call, "dtype");
  require_between(call.integer("alg"), 1, 1);
  call.run(call.name() == "StatelessRandomUniformV2" ? "InplaceUniformTensor" : "InplaceNormalTensor",
           {call["y"], 0.0, 1.0, shaped(call.in("key"), {1}).to(kInt64), offset_in(call.in("counter")), 0});
}

void stateless_bernoulli(const Adapted& call) {
  require_output_shape(call, "shape");
  require_output_type(call, "dtype");
  call.run(call["prob"].scalar ? "InplaceBernoulli" : "InplaceBernoulliTensor",
           {call["y"], call["prob"], call["seed"], call["offset"]});
}

void stateless_randperm(const Adapted& call) {
  require_output_type(call, "dtype");
  call.run("Randperm", {call["n"], call["seed"], call["offset"], call["y"]});
}

void bit_mask(const Adapted& call) {
  const Val seed = folded_words(shaped(call.in("seed1"), {}), shaped(call.in("seed"), {}));
  call.run("DropoutGenMaskV2Tensor",
           {call["shape"], 1 - call.real("keep_prob"), seed, offset_in(call.in("offset")), 0, kFloat, call["y"]});
}

void drop_by_bits(const Adapted& call) {
  call.run("DropoutDoMask",
           {call["x"], call["mask"], 1 - call.real("keep_prob"), shaped(call.out(), call.in("x").shape())});
}

void byte_mask(const Adapted& call) {
  const Ints shape = call.ints("shape");
  for (size_t d = 0; d < shape.size(); ++d) require_between(shape[d], 0);
  require_between("the count of y", call.out().count(), count_of(shape.values), kLargestOption);
  call.run("InplaceBernoulli", {call["y"], call["keep_prob"], call["seed"], call["offset"]});
}

void drop_by_bytes(const Adapted& call) {
  const Val x = real_values(call.in("x"));
  const In mask = call.in("mask");
  require_between("the count of mask", mask.count(), x.count(), kLargestOption);
  const Val kept = mask.flat().slice(0, 0, x.count()).reshape(x.shape());
  give(call.out(), where(kept, x / call.scalar("keep_prob").to(x.type()), 0));
}

}  // namespace

std::vector<Operator> random_adapters() {
  // clang-format off
  return adapters({
      {"StatelessRandomUniformV2", "ints shape, key, counter, int alg -> y; type dtype", "InplaceUniformTensor", stateless_random},
      {"StatelessRandomNormalV2", "ints shape, key, counter, int alg -> y; type dtype", "InplaceNormalTensor", stateless_random},
      {"StatelessBernoulli", "ints shape, prob, number seed, number offset -> y; type dtype", "InplaceBernoulli or InplaceBernoulliTensor", stateless_bernoulli},
      {"StatelessRandperm", "int n, number seed, number offset -> y; type dtype, int layout: 1", "Randperm", stateless_randperm},
      {"MultinomialWithReplacement", "x, number seed, number offset -> y; int numsamples, bool replacement", "Multinomial(x, numsamples, replacement, seed, offset, y)"},
      {"StatelessDropOutGenMask", "ints shape, float keep_prob, seed, seed1, offset -> y", "DropoutGenMaskV2Tensor", bit_mask},
      {"DropOutDoMask", "x, mask, float keep_prob -> y", "DropoutDoMask", drop_by_bits},
      {"DropOutGenMaskV3", "ints shape, float keep_prob -> y; number seed, int seed2: 0, number offset = launches",
       "InplaceBernoulli, with a byte for each element. Each launch draws another mask", byte_mask},
      {"DropOutDoMaskV3", "x, mask, float keep_prob -> y", "mask ? x / keep_prob : 0", drop_by_bytes},
  });
  // clang-format on
}

}  // namespace foothill::ops
