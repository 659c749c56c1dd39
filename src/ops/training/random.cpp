// Random numbers. Element i of a call takes the Philox block whose counter holds i and the call's offset.
#include <bit>
#include <cmath>
#include <numbers>

#include "lower/values/kinds.h"
#include "ops/composite/composite.h"
#include "ops/training/dropout_mask.h"

namespace foothill::ops {
namespace {

// Of the significand, with the hidden one.
int digits_of(DType type) {
  if (is_half(type)) return type == kFloat16 ? 11 : 8;
  return type == kFloat ? 24 : 53;
}

Val low_bits(const Val& bits, int count) { return bits & (std::ldexp(1, count) - 1); }

class Generator {
 public:
  Generator(const Int64Value& seed, const Int64Value& offset) : seed_(seed.to(kInt64)), offset_(offset.to(kInt64)) {}
  // A graph reads its seed and offset when it is replayed.
  Generator(const In& seed, const In& offset, const Int64Value& more)
      : seed_(only_element(seed)), offset_(only_element(offset) + more.to(kInt64)) {}

  Val bits_at(const Val& places) const { return places.apply(Primitive::kPhilox, {offset_, seed_}); }
  Val bits(const Shape& shape) const { return bits_at(positions_in(shape)); }
  // From 0 up to 1, in DOUBLE if `type` is that and otherwise in FLOAT.
  Val uniform(const Shape& shape, DType type) const {
    const DType wide = type == kDouble ? kDouble : kFloat;
    return low_bits(bits(shape), digits_of(wide)).to(wide) * std::ldexp(1, -digits_of(wide));
  }
  // Above 0.
  Val exponential(const Shape& shape) const { return -log((low_bits(bits(shape), 52).to(kDouble) + 0.5) * 0x1p-52); }
  // By the Box-Muller transform.
  Val normal(const Shape& shape, DType type) const {
    const Val block = bits(shape);
    const Val radius = sqrt(-2 * log((low_bits(block >> 24, 40) + 1).to(compute_type(type)) * 0x1p-40));
    return radius * cos(low_bits(block, 24).to(radius.type()) * (2 * std::numbers::pi * 0x1p-24));
  }

 private:
  static Val only_element(const In& x) {
    require_count(x, 1);
    return x.reshape({}).to(kInt64);
  }

  Val seed_;
  Val offset_;
};

double checked_probability(const ScalarIn& p) {
  const double value = p.inspect().real();
  if (std::isnan(value) || value < 0 || value > 1) refuse("{} is {}, but it must be from 0 to 1", p.name(), value);
  return value;
}

void store_uniform(const Out& out, const Double& from, const Double& to, const Generator& generator) {
  if (!(from.inspect().real() <= to.inspect().real()))
    refuse("from is {}, but it may not be above to, {}", from.inspect().real(), to.inspect().real());
  const Val unit = generator.uniform(out.shape(), out.type());
  const Val low = from.to(unit.type());
  const Val drawn = (low + unit * (to.to(unit.type()) - low)).to(out.type()).widened();
  // Rounding may reach the upper bound, which is excluded.
  store(out, select(drawn < to.to(out.type()).widened(), drawn, low));
}

void store_integers(const Out& out, int64_t from, uint64_t span, const Generator& generator) {
  const Val drawn = fmod(generator.bits(out.shape()).to(kUInt64), argument(Value::of(span), kUInt64));
  store(out, drawn.to(kInt64) + from);
}

// How many whole numbers from 0 the type holds without a gap.
uint64_t whole_numbers_in(DType type) {
  if (!is_integral(type)) return (uint64_t{1} << digits_of(type)) + 1;
  return type == kBool ? 2 : uint64_t{1} << (8 * size_of(type) - (type == kUInt8 ? 0 : 1));
}

void store_samples(const In& weights, Int64 samples, bool replaces, const Generator& generator, const Out& out) {
  require_rank(weights, 1, 2);
  require_terms(weights, {-1 + static_cast<int>(weights.rank())});
  const int64_t classes = weights.size(-1);
  require_between(samples, 1, replaces ? kLargestOption : classes);
  if (!replaces && samples > 1) {
    // Each class waits for a time that is exponential with its weight as the rate, and the first to come are drawn.
    const Val waits = generator.exponential(weights.shape()) / weights.to(kDouble);
    return out = first_in_order(waits, -1, false, samples);
  }
  const Val running = stored_copy(scan(Primitive::kAdd, weights.to(kDouble), -1));
  const Val points =
      stored_copy(generator.uniform(weights.shape_with(-1, samples), kDouble) * running.slice(-1, classes - 1, 1));
  // Weights without a positive sum give a class past the last, which is a fault.
  out = take(positions(classes), 0, sorted_rank(running, points, true));
}

// One block gives 16 bits to each of four elements.
void store_mask(const Out& mask, int64_t count, const Val& probability, const Generator& generator) {
  require_dropout_bits(mask, count);
  const Val least = round(probability.to(kDouble) * 0x1p16).to(kInt64);
  Val byte = zero(kInt64);
  for (int half = 0; half < 2; ++half) {
    const Val block = generator.bits_at(2 * positions_in(mask.shape()) + half);
    for (int k = 0; k < 4; ++k) byte = byte | (low_bits(block >> 16 * k, 16) >= least) << (4 * half + k);
  }
  store(mask, byte);
}

void store_mask_for(const Ints& shape, const Double& p, DType type, const Generator& generator, const Out& out) {
  checked_probability(p);
  for (size_t d = 0; d < shape.size(); ++d) require_between(shape[d], 0);
  store_mask(out, count_of(shape.values), p.to(type), generator);
}

// `Source` is what a Generator is made of.
template <class... Source>
struct Draw {
  static void uniform(Out self, Double from, Double to, Source... source) {
    store_uniform(self, from, to, {source...});
  }
  static void normal(Out self, Float centre, Float deviation, Source... source) {
    const Val unit = Generator(source...).normal(self.shape(), self.type());
    store(self, centre.to(unit.type()) + deviation.to(unit.type()) * unit);
  }
  static void integers(Out self, Int64 from, Int64 to, Source... source) {
    if (from >= to) refuse("from is {}, but it must be below to, {}", from.value, to.value);
    store_integers(self, from, static_cast<uint64_t>(to.value) - static_cast<uint64_t>(from.value), {source...});
  }
  static void any_integers(Out self, Source... source) {
    store_integers(self, 0, whole_numbers_in(self.type()), {source...});
  }
  static void multinomial(In self, Int64 samples, bool replaces, Source... source, Out out) {
    store_samples(self, samples, replaces, {source...}, out);
  }
  static void mask(Ints shape, Double p, Source... source, Type rounding, Out out) {
    store_mask_for(shape, p, rounding.value, {source...}, out);
  }
};

Val spread_over(const Out& out, const In& x) {
  require_broadcast_to(x, out.shape());
  return x.to(compute_type(out.type()));
}
Val spread_over(const Out& out, const ScalarIn& x) { return x.to(compute_type(out.type())); }

template <class Centre, class Deviation>
void normal_out(Centre centre, Deviation deviation, Int64Value seed, Int64Value offset, Out out) {
  store(out, spread_over(out, centre) +
                 spread_over(out, deviation) * Generator(seed, offset).normal(out.shape(), out.type()));
}

void bernoulli(Out self, ScalarIn p, Int64Value seed, Int64Value offset) {
  checked_probability(p);
  store(self, Generator(seed, offset).uniform(self.shape(), kDouble) < p.to(kDouble));
}

void bernoulli_tensor(Out self, In p, Int64Value seed, Int64Value offset) {
  require_broadcast_to(p, self.shape());
  store(self, Generator(seed, offset).uniform(self.shape(), kDouble) < p.to(kDouble));
}

void exponential(Out self, Int64 count, Double rate, Int64Value seed, Int64Value offset) {
  require_count(self, count);
  if (!(rate.inspect().real() > 0)) refuse("{} is {}, but it must be above 0", rate.name(), rate.inspect().real());
  store(self, Generator(seed, offset).exponential(self.shape()) / rate.to(kDouble));
}

void randperm(Int64 count, Int64Value seed, Int64Value offset, Out out) {
  out = argsort(Generator(seed, offset).bits({require_between(count, 0)}), 0, false).to(out.type());
}

void rrelu_with_noise(In self, Out noise, ScalarIn lower, ScalarIn upper, bool training, Int64Value seed,
                      Int64Value offset, Out out) {
  const Val x = self.widened();
  const Val share = training ? Generator(seed, offset).uniform(x.shape(), x.type()) : x.number(0.5);
  const Val slope = select(x > 0, 1, lower.to(x.type()) + share * (upper.to(x.type()) - lower.to(x.type())));
  if (training) noise = slope.to(self.type());
  out = (x * slope).to(self.type());
}

void dropout_gen_mask(Ints shape, Double p, Int64Value seed, Int64Value offset, Out out) {
  store_mask_for(shape, p, kDouble, {seed, offset}, out);
}

void store_dropped(const In& self, const Val& mask, const Double& p, const Out& out) {
  const double kept = 1 - checked_probability(p);
  if (kept == 1) return out = self;
  const Val x = self.widened();
  const Val scale = argument(kept > 0 ? 1 / kept : 0, x.type());
  out = where(is_kept(mask, positions_in(x.shape())) * int64_t{kept > 0}, x * scale, 0).to(self.type());
}

void dropout_do_mask(In self, In mask, Double p, Out out) {
  require_dropout_bits(mask, self.count());
  store_dropped(self, mask, p, out);
}

}  // namespace

std::vector<Operator> random_numbers() {
  using Direct = Draw<Int64Value, Int64Value>;
  using InGraph = Draw<In, In, Int64Value>;
  using List = std::vector<Parameter>;
  const auto seeded = [](List before, const List& after = {}) {
    before.insert(before.end(), {"seed", "offset"});
    before.insert(before.end(), after.begin(), after.end());
    return before;
  };
  const auto in_graph = [](List before, const List& after = {}) {
    before.insert(before.end(), {Parameter("seedTensor", {kInt64}), Parameter("offsetTensor", {kInt64}), "offset"});
    before.insert(before.end(), after.begin(), after.end());
    return before;
  };
  const auto draw = [](const char* name, List parameters, const Body& body, TypeSet types = kFloatsAndDouble) {
    return Operator{.name = name, .parameters = std::move(parameters), .body = body, .types = types};
  };
  constexpr const char* kUniform = "selfRef = uniform numbers, from `from` up to `to`";
  constexpr const char* kNormal = "normal numbers with that mean and standard deviation";
  constexpr const char* kWhole = "selfRef = uniform whole numbers, from `from` up to `to`";
  constexpr const char* kAnyWhole =
      "selfRef = uniform whole numbers, from 0 to the last that its type holds without a gap";
  constexpr const char* kClasses = "out = classes drawn with the weights in each row of self";
  constexpr const char* kMask = "each bit of out = 0 with probability prob, in steps of 2^-16";
  constexpr const char* kCoins = "selfRef = 1 with probability prob, and otherwise 0";
  const Parameter classes{"out", {kInt64}};
  const Parameter mask{"out", {kUInt8}};
  const List normal = seeded({"mean", "std"}, {"out"});
  // clang-format off
  return known_from(Evidence::kPlugIn, {
      draw("InplaceUniform", seeded({"selfRef", "from", "to"}), composite(kUniform, Direct::uniform)),
      draw("InplaceUniformTensor", in_graph({"selfRef", "from", "to"}), composite(kUniform, InGraph::uniform)),
      draw("InplaceNormal", seeded({"selfRef", "mean", "std"}), composite(kNormal, Direct::normal)),
      draw("InplaceNormalTensor", in_graph({"selfRef", "mean", "std"}), composite(kNormal, InGraph::normal)),
      draw("NormalFloatFloat", normal, composite(kNormal, normal_out<Float, Float>)),
      draw("NormalFloatTensor", normal, composite(kNormal, normal_out<Float, In>)),
      draw("NormalTensorFloat", normal, composite(kNormal, normal_out<In, Float>)),
      draw("NormalTensorTensor", normal, composite(kNormal, normal_out<In, In>)),
      draw("InplaceRandom", seeded({"selfRef", "from", "to"}), composite(kWhole, Direct::integers), kRealTypes),
      draw("InplaceRandomTensor", in_graph({"selfRef", "from", "to"}), composite(kWhole, InGraph::integers), kRealTypes),
      draw("InplaceRandomWithoutFromTo", seeded({"selfRef"}), composite(kAnyWhole, Direct::any_integers), kRealTypes),
      draw("InplaceRandomWithoutFromToTensor", in_graph({"selfRef"}), composite(kAnyWhole, InGraph::any_integers), kRealTypes),
      draw("InplaceBernoulli", seeded({"selfRef", {"prob", kFloatsAndDouble}}), composite(kCoins, bernoulli), kRealTypes),
      draw("InplaceBernoulliTensor", seeded({"selfRef", {"prob", kFloatsAndDouble}}), composite(kCoins, bernoulli_tensor), kRealTypes),
      draw("SimThreadExponential", seeded({"selfRef", "count", "lambd"}), composite("selfRef = exponential numbers with the rate lambd", exponential)),
      draw("Randperm", seeded({"n"}, {"out"}), composite("out = the numbers below n, in a random order", randperm), kFloatsAndDouble | kIntegers),
      draw("Multinomial", seeded({"self", "numsamples", "replacement"}, {classes}), composite(kClasses, Direct::multinomial)),
      draw("MultinomialTensor", in_graph({"self", "numsamples", "replacement"}, {classes}), composite(kClasses, InGraph::multinomial)),
      {.name = "RReluWithNoise", .parameters = seeded({"self", "noise", real_scalar("lower"), real_scalar("upper"), "training"}, {"out"}),
       .body = composite("noise = self > 0 ? 1 : a number from lower to upper; out = self * noise", rrelu_with_noise),
       .types = kFloatsAndDouble, .has_inplace_form = true, .note = "Without `training` it is their mean, and `noise` is left alone."},
      draw("DropoutGenMask", seeded({"shape", "prob"}, {mask}), composite(kMask, dropout_gen_mask)),
      draw("DropoutGenMaskV2", seeded({"shape", "prob"}, {"probDataType", mask}), composite(kMask, Direct::mask)),
      draw("DropoutGenMaskV2Tensor", in_graph({"shape", "prob"}, {"probDataType", mask}), composite(kMask, InGraph::mask)),
      draw("DropoutDoMask", {"self", {"mask", {kUInt8}}, "prob", "out"},
           composite("out[i] = bit i % 8 of mask[i / 8] ? self[i] / (1 - prob) : 0", dropout_do_mask)),
  });
  // clang-format on
}

}  // namespace foothill::ops
