// Random numbers. Element i of a call takes the Philox block whose counter holds i and the call's offset.
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

#include "lower/values/kinds.h"
#include "ops/composite/composite.h"
#include "ops/training/dropout_mask.h"
#include "ops/training/families.h"

namespace foothill::ops {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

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

void require_probability(const ScalarIn& p) {
  if (!p.ask([](const Scalar& given) { return given.real() >= 0 && given.real() <= 1; }))
    refuse("{} is {}, but it must be from 0 to 1", p.name(), p.inspect().real());
}

bool is_finite_as(double number, DType type) {
  return std::isfinite(convert(convert(Value::of(number), kDouble, type), type, kDouble).as<double>());
}

// How many whole numbers from 0 the type holds without a gap.
uint64_t whole_numbers_in(DType type) {
  if (!is_integral(type)) return (uint64_t{1} << digits_of(type)) + 1;
  return type == kBool ? 2 : uint64_t{1} << (8 * size_of(type) - (type == kUInt8 ? 0 : 1));
}

// The type of the numbers that are drawn for a tensor of this one. Integers are rounded from them.
DType drawn_type(DType type) { return is_integral(type) ? kDouble : type; }

// Whether the type holds each number from `low` up to `high`, after rounding.
bool holds_uniform(DType type, double low, double high) {
  if (!is_integral(type)) return is_finite_as(low, type) && is_finite_as(high, type);
  const auto end = static_cast<double>(whole_numbers_in(type));
  return low >= (type == kUInt8 ? 0 : -end) && low < end && high <= end;
}

void store_uniform(const Out& out, const Double& from, const Double& to, const Generator& generator) {
  enum Bounds : uint8_t { kOutOfOrder, kOutOfRange, kFarApart, kUsual };
  const DType type = drawn_type(out.type());
  const auto classify = [type, stored = out.type()](const Scalar& low, const Scalar& high) {
    if (!(low.real() <= high.real())) return kOutOfOrder;
    if (!holds_uniform(stored, low.real(), high.real())) return kOutOfRange;
    // The 2 leaves room for the rounding of the bounds.
    return is_finite_as(2 * (high.real() - low.real()), compute_type(type)) ? kUsual : kFarApart;
  };
  const Bounds bounds = from.ask(classify, to);
  if (bounds == kOutOfOrder)
    refuse("from is {}, but it may not be above to, {}", from.inspect().real(), to.inspect().real());
  if (bounds == kOutOfRange) {
    refuse("from and to are {} and {}, but they must be {} {}", from.inspect().real(), to.inspect().real(),
           is_integral(out.type()) ? "in the range of" : "finite in", name_of(out.type()));
  }
  const Val unit = generator.uniform(out.shape(), type);
  const Val low = from.to(unit.type());
  const Val high = to.to(unit.type());
  const Val exact = bounds == kUsual ? low + unit * (high - low) : 2 * (low / 2 + unit * (high / 2 - low / 2));
  const Val drawn = exact.to(type).widened();
  // Rounding may reach the upper bound, which is excluded.
  const Val inside = select(drawn < to.to(type).widened(), drawn, low);
  store(out, is_integral(out.type()) ? floor(inside) : inside);
}

// The bounds are INT64, and `end` is excluded. Their distance may wrap.
void store_integers(const Out& out, const Val& first, const Val& end, const Generator& generator) {
  store(out, fmod(generator.bits(out.shape()).to(kUInt64), (end - first).to(kUInt64)).to(kInt64) + first);
}

int64_t integer_of(const Scalar& number) { return number.value.as<int64_t>(); }

bool holds_all_between(DType type, int64_t least, int64_t most) {
  const auto top = static_cast<int64_t>(whole_numbers_in(type) - 1);
  const int64_t bottom = type == kBool || type == kUInt8 ? 0 : -top - (is_integral(type) ? 1 : 0);
  return least >= bottom && most <= top;
}

// The distance between the whole numbers that a floating type holds around this one.
int64_t spacing_at(int64_t number, DType type) {
  const uint64_t size = number < 0 ? 0 - static_cast<uint64_t>(number) : static_cast<uint64_t>(number);
  return int64_t{1} << std::max(64 - std::countl_zero(size) - digits_of(type), 0);
}

// Rounding to a floating type must not leave the range, so that shrinks to the first and last numbers that the type
// holds.
void store_rounded_integers(const Out& out, int64_t from, int64_t to, const Generator& generator) {
  const DType type = out.type();
  if (from >= to) refuse("from is {}, but it must be below to, {}", from, to);
  const int64_t last = (to - 1) & -spacing_at(to - 1, type);
  if (is_integral(type) || !is_finite_as(static_cast<double>(from), type) ||
      !is_finite_as(static_cast<double>(last), type))
    refuse("from and to are {} and {}, but the numbers between them must be in the range of {}", from, to,
           name_of(type));
  if (last < from) refuse("from and to are {} and {}, but {} holds no number between them", from, to, name_of(type));
  const int64_t spacing = spacing_at(from, type);
  const int64_t first = from + (spacing - (from & (spacing - 1))) % spacing;
  store_integers(out, argument(Value::of(first), kInt64), argument(Value::of(last + 1), kInt64), generator);
}

// INT64: 1 for a row whose weights are finite, not negative and not all 0, and otherwise 0.
Val can_draw_from(const Val& weights) {
  const Val top = largest(select(weights >= 0, weights, kInfinity), {-1});
  return ((top > 0) * (top < kInfinity)).to(kInt64);
}

Val drawn_with_replacement(const Val& weights, int64_t samples, const Generator& generator) {
  const Val running = stored_copy(scan(Primitive::kAdd, weights, -1));
  const Val whole = running.slice(-1, running.size(-1) - 1, 1);
  return sorted_rank(running, stored_copy(generator.uniform(weights.shape_with(-1, samples), kDouble) * whole), true);
}

// Each class waits for a time that is exponential with its weight as the rate, and the first to come are drawn. abs()
// is for a weight of -0.
Val drawn_without_replacement(const Val& weights, int64_t samples, const Generator& generator) {
  return first_in_order(generator.exponential(weights.shape()) / abs(weights), -1, false, samples);
}

void store_samples(const In& weights, Int64 samples, bool replaces, const Generator& generator, const Out& out) {
  require_rank(weights, 1, 2);
  require_terms(weights, {-1 + static_cast<int>(weights.rank())});
  const int64_t classes = weights.size(-1);
  require_between(samples, 1, replaces ? kLargestOption : classes);
  const Val drawn = replaces || samples == 1 ? drawn_with_replacement(weights.to(kDouble), samples, generator)
                                             : drawn_without_replacement(weights.to(kDouble), samples, generator);
  // Bad weights give a class past the last, which is a fault.
  out = take(positions(classes), 0, select(can_draw_from(weights.widened()), drawn, classes));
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
  require_probability(p);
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
    const Val unit = Generator(source...).normal(self.shape(), drawn_type(self.type()));
    const Val drawn = centre.to(unit.type()) + deviation.to(unit.type()) * unit;
    store(self, is_integral(self.type()) ? round(drawn) : drawn);
  }
  static void integers(Out self, Int64Value from, Int64Value to, Source... source) {
    const auto are_all_held = [type = self.type()](const Scalar& first, const Scalar& end) {
      return integer_of(first) < integer_of(end) && holds_all_between(type, integer_of(first), integer_of(end) - 1);
    };
    if (from.ask(are_all_held, to)) return store_integers(self, from.to(kInt64), to.to(kInt64), {source...});
    store_rounded_integers(self, integer_of(from.inspect()), integer_of(to.inspect()), {source...});
  }
  static void any_integers(Out self, Source... source) {
    store_integers(self, zero(kInt64), argument(Value::of(whole_numbers_in(self.type())), kInt64), {source...});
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

// Dropout in place draws with this, and keeps the same elements as with a mask. So the leading 16 bits of each draw are
// those of store_mask(), and the others come from a block at a negative place, which no mask uses.
void bernoulli(Out self, ScalarIn p, Int64Value seed, Int64Value offset) {
  require_probability(p);
  const Generator generator(seed, offset);
  const Val places = positions_in(self.shape());
  const Val leading = 0xFFFF - low_bits(generator.bits_at(places >> 2) >> 16 * (places & 3), 16);
  const Val draw = leading << 37 | low_bits(generator.bits_at(-1 - places), 37);
  store(self, draw.to(kDouble) * 0x1p-53 < p.to(kDouble));
}

void bernoulli_tensor(Out self, In p, Int64Value seed, Int64Value offset) {
  require_broadcast_to(p, self.shape());
  store(self, Generator(seed, offset).uniform(self.shape(), kDouble) < p.to(kDouble));
}

void exponential(Out self, Int64 count, Double rate, Int64Value seed, Int64Value offset) {
  require_count(self, count);
  if (!rate.ask([](const Scalar& given) { return given.real() > 0; }))
    refuse("{} is {}, but it must be above 0", rate.name(), rate.inspect().real());
  store(self, Generator(seed, offset).exponential(self.shape()) / rate.to(kDouble));
}

void randperm(Int64 count, Int64Value seed, Int64Value offset, Out out) {
  if (!holds_all_between(out.type(), 0, require_between(count, 0) - 1))
    refuse("n is {}, but {} does not hold all the numbers below it", count.value, name_of(out.type()));
  out = argsort(Generator(seed, offset).bits({count}), 0, false).to(out.type());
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
  require_probability(p);
  if (p.ask([](const Scalar& given) { return 1 - given.real() == 1; })) return out = self;
  const Val x = is_integral(self.type()) ? self.to(kDouble) : self.widened();
  const Val kept = 1 - p.to(kDouble);
  const Val scale = select(kept, 1 / kept, 0).to(x.type());
  out = where(is_kept(mask, positions_in(x.shape())) * (kept > 0).to(kInt64), x * scale, 0).to(self.type());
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
  const auto draw = [](const char* name, List parameters, const Body& body, std::vector<CardRule> accepts,
                       TypeSet types = kFloatsAndDouble, const char* note = "") {
    return Operator{.name = name,
                    .parameters = std::move(parameters),
                    .body = body,
                    .computes = types,
                    .accepts = std::move(accepts),
                    .note = note};
  };
  constexpr const char* kUniform = "selfRef = uniform numbers, from `from` up to `to`";
  constexpr const char* kNormal = "normal numbers with that mean and standard deviation";
  constexpr const char* kFloored =
      "An integer is a DOUBLE draw rounded down, so between whole bounds each is as likely as another.";
  constexpr const char* kRounded =
      "An integer is a DOUBLE draw rounded to nearest, which saturates. A BOOL says whether that is not 0.";
  constexpr const char* kWhole = "selfRef = uniform whole numbers, from `from` up to `to`";
  constexpr const char* kAnyWhole =
      "selfRef = uniform whole numbers, from 0 to the last that its type holds without a gap";
  constexpr const char* kClasses =
      "out = classes drawn with the weights in each row of self; a row that is all 0, or has a negative, infinite or "
      "NaN weight, fails the stream as an index out of range does";
  constexpr const char* kBadWeights = "a row of weights is all 0, or has a negative, infinite or NaN one";
  constexpr const char* kMask = "each bit of out = 0 with probability prob, in steps of 2^-16";
  constexpr const char* kCoins = "selfRef = 1 with probability prob, and otherwise 0";
  const Parameter classes{"out", {kInt64}};
  const Parameter mask{"out", {kUInt8}};
  const List normal = seeded({"mean", "std"}, {"out"});
  // clang-format off
  return known_from(Source::kPlugIn, {
      draw("InplaceUniform", seeded({"selfRef", "from", "to"}), composite(kUniform, Direct::uniform),
           {tested(kFloats), documented(kFloat16And32 | kIntegers | kDouble)}, kFloatsAndDouble | kIntegers, kFloored),
      draw("InplaceUniformTensor", in_graph({"selfRef", "from", "to"}), composite(kUniform, InGraph::uniform),
           {like("InplaceUniform")}, kFloatsAndDouble | kIntegers, kFloored),
      draw("InplaceNormal", seeded({"selfRef", "mean", "std"}), composite(kNormal, Direct::normal),
           {printed(kRealTypes, "flagos-ai/FlagGems#3267")}, kRealTypes, kRounded),
      draw("InplaceNormalTensor", in_graph({"selfRef", "mean", "std"}), composite(kNormal, InGraph::normal),
           {tested({kFloat16}), like("InplaceNormal")}, kRealTypes, kRounded),
      draw("NormalFloatFloat", normal, composite(kNormal, normal_out<Float, Float>),
           {tested({kFloat}), documented(kFloat16And32)}),
      draw("NormalFloatTensor", normal, composite(kNormal, normal_out<Float, In>),
           {tested(kFloat16And32), like("NormalTensorTensor")}),
      draw("NormalTensorFloat", normal, composite(kNormal, normal_out<In, Float>),
           {tested(kFloat16And32), documented(kFloat16And32)}),
      draw("NormalTensorTensor", normal, composite(kNormal, normal_out<In, In>),
           {tested(kFloat16And32), documented(kFloat16And32)}),
      draw("InplaceRandom", seeded({"selfRef", "from", "to"}), composite(kWhole, Direct::integers),
           {tested(kFloat16And32 | kIntegers | kDouble), documented(kFloats | kIntegersAndBool)}, kRealTypes),
      draw("InplaceRandomTensor", in_graph({"selfRef", "from", "to"}), composite(kWhole, InGraph::integers),
           {like("InplaceRandom")}, kRealTypes),
      draw("InplaceRandomWithoutFromTo", seeded({"selfRef"}), composite(kAnyWhole, Direct::any_integers),
           {like("InplaceRandom")}, kRealTypes),
      draw("InplaceRandomWithoutFromToTensor", in_graph({"selfRef"}), composite(kAnyWhole, InGraph::any_integers),
           {like("InplaceRandom")}, kRealTypes),
      draw("InplaceBernoulli", seeded({"selfRef", {"prob", kFloatsAndDouble}}), composite(kCoins, bernoulli),
           {tested(kRealTypes.without(kBFloat16)), sent({kBFloat16}, "PyTorch's plug-in")}, kRealTypes),
      draw("InplaceBernoulliTensor", seeded({"selfRef", {"prob", kFloatsAndDouble}}), composite(kCoins, bernoulli_tensor),
           {tested(kRealTypes.without(kBFloat16))}, kRealTypes),
      draw("SimThreadExponential", seeded({"selfRef", "count", "lambd"}), composite("selfRef = exponential numbers with the rate lambd", exponential),
           {documented(kFloats)}),
      draw("Randperm", seeded({"n"}, {"out"}), composite("out = the numbers below n, in a random order", randperm),
           {tested(kFloat16And32 | kInt64)}, kFloatsAndDouble | kIntegers),
      {.name = "Multinomial", .parameters = seeded({"self", "numsamples", "replacement"}, {classes}),
       .body = composite(kClasses, Direct::multinomial), .computes = kFloatsAndDouble,
       .accepts = {tested(kFloat16And32), documented(kFloat16And32)}, .fault = kBadWeights},
      {.name = "MultinomialTensor", .parameters = in_graph({"self", "numsamples", "replacement"}, {classes}),
       .body = composite(kClasses, InGraph::multinomial), .computes = kFloatsAndDouble,
       .accepts = {like("Multinomial")}, .fault = kBadWeights},
      {.name = "RReluWithNoise", .parameters = seeded({"self", "noise", real_scalar("lower"), real_scalar("upper"), "training"}, {"out"}),
       .body = composite("noise = self > 0 ? 1 : a number from lower to upper; out = self * noise", rrelu_with_noise),
       .computes = kFloatsAndDouble, .accepts = {tested(kFloat16And32), documented(kFloats)},
       .has_inplace_form = true, .note = "Without `training` it is their mean, and `noise` is left alone."},
      draw("DropoutGenMask", seeded({"shape", "prob"}, {mask}), composite(kMask, dropout_gen_mask),
           {tested({kUInt8}), like("DropoutGenMaskV2")}),
      draw("DropoutGenMaskV2", seeded({"shape", "prob"}, {"probDataType", mask}), composite(kMask, Direct::mask),
           {tested({kUInt8})}),
      draw("DropoutGenMaskV2Tensor", in_graph({"shape", "prob"}, {"probDataType", mask}), composite(kMask, InGraph::mask),
           {tested({kInt64})}),
      draw("DropoutDoMask", {"self", {"mask", {kUInt8}}, "prob", "out"},
           composite("out[i] = bit i % 8 of mask[i / 8] ? self[i] / (1 - prob) : 0", dropout_do_mask),
           {tested(kFloat16And32), documented(kUsualTypes)}, kUsualTypes,
           "An integer is scaled in DOUBLE and then truncated, which saturates."),
  });
  // clang-format on
}

}  // namespace foothill::ops
