// Reductions in FLOAT registers, for the target that FOOTHILL_TARGET names. They keep to the order that
// ir/program.h gives.
#include <algorithm>
#include <limits>

#include "backend/cpu/vector/floats.h"
#include "ir/dispatch.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu {
namespace {

using namespace HWY_NAMESPACE;

template <DType Type>
struct StoredTerms {
  const std::byte* a;
  const std::byte* unused = nullptr;

  HWY_INLINE V vector(int64_t i) const { return read<format_of(Type)>(a + i * size_of(Type), 0); }
  float one(int64_t i) const { return element::convert<float>(reinterpret_cast<const ElementOf<Type>*>(a)[i]); }
};
using FloatTerms = StoredTerms<DType::kFloat>;

struct Products {
  const std::byte* a;
  const std::byte* b;

  HWY_INLINE V vector(int64_t i) const { return hn::Mul(FloatTerms{a}.vector(i), FloatTerms{b}.vector(i)); }
  float one(int64_t i) const { return FloatTerms{a}.one(i) * FloatTerms{b}.one(i); }
};

template <Primitive P, class Terms>
float reduce_run(const std::byte* a, const std::byte* b, int64_t count) {
  const Terms terms{a, b};
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  constexpr float kIdentity = P == Primitive::kAdd ? 0 : (P == Primitive::kMin ? kInfinity : -kInfinity);
  constexpr int64_t kWidth = kLanes;
  constexpr int64_t kVectors = kReductionLanes / kWidth;
  V lanes[kVectors];
#pragma GCC unroll 32
  for (V& vector : lanes) vector = hn::Set(kFloats, kIdentity);
  int64_t done = 0;
  for (; done + kReductionLanes <= count; done += kReductionLanes) {
#pragma GCC unroll 32
    for (int64_t v = 0; v < kVectors; ++v) lanes[v] = compute<P>(lanes[v], terms.vector(done + v * kWidth));
  }

  std::array<float, kWidth> last;
  last.fill(kIdentity);
  for (int64_t i = count / kWidth * kWidth; i < count; ++i) last[i % kWidth] = terms.one(i);
#pragma GCC unroll 32
  for (int64_t v = 0; v < kVectors; ++v) {
    const int64_t i = done + v * kWidth;
    if (i >= count) break;
    lanes[v] = compute<P>(lanes[v], i + kWidth <= count ? terms.vector(i) : hn::LoadU(kFloats, last.data()));
  }

#pragma GCC unroll 8
  for (int64_t half = kVectors / 2; half > 0; half /= 2) {
#pragma GCC unroll 16
    for (int64_t v = 0; v < half; ++v) lanes[v] = compute<P>(lanes[v], lanes[v + half]);
  }
  hn::StoreU(lanes[0], kFloats, last.data());
  for (int64_t half = kWidth / 2; half > 0; half /= 2) {
    for (int64_t i = 0; i < half; ++i) last[i] = element::apply<P>(last[i], last[i + half]);
  }
  return last[0];
}

// The processor's own minimum or maximum is right in any order, unless it is 0 or a term is NaN. A sum shows the NaN.
template <Primitive P>
float find_extreme(const std::byte* a, const std::byte* b, int64_t count) {
  const FloatTerms terms{a};
  constexpr int64_t kVectors = 4;
  constexpr int64_t kStep = kVectors * int64_t{kLanes};
  if (count < kStep) return reduce_run<P, FloatTerms>(a, b, count);
  const auto better = [](V x, V y) HWY_ATTR { return P == Primitive::kMin ? hn::Min(x, y) : hn::Max(x, y); };
  V best = terms.vector(0);
  V sum = hn::Zero(kFloats);
  for (int64_t i = 0; i < count; i += kStep) {
    V x[kVectors];
#pragma GCC unroll 4
    for (int64_t v = 0; v < kVectors; ++v) x[v] = terms.vector(std::min(i, count - kStep) + v * int64_t{kLanes});
    best = better(best, better(better(x[0], x[1]), better(x[2], x[3])));
    sum = hn::Add(sum, hn::Add(hn::Add(x[0], x[1]), hn::Add(x[2], x[3])));
  }
  const float extreme =
      hn::GetLane(P == Primitive::kMin ? hn::MinOfLanes(kFloats, best) : hn::MaxOfLanes(kFloats, best));
  return extreme != 0 && hn::AllFalse(kFloats, hn::IsNaN(sum)) ? extreme : reduce_run<P, FloatTerms>(a, b, count);
}

template <DType Type, int64_t Rows>
void add_rows(float* sums, const std::byte* terms, int64_t pitch, int64_t columns) {
  int64_t c = 0;
  for (; c + int64_t{kLanes} <= columns; c += kLanes) {
    V sum = hn::LoadU(kFloats, sums + c);
#pragma GCC unroll 8
    for (int64_t r = 0; r < Rows; ++r) sum = hn::Add(sum, StoredTerms<Type>{terms + r * pitch}.vector(c));
    hn::StoreU(sum, kFloats, sums + c);
  }
  for (; c < columns; ++c) {
    for (int64_t r = 0; r < Rows; ++r) sums[c] += StoredTerms<Type>{terms + r * pitch}.one(c);
  }
}

template <DType Type>
void sum_columns(float* sums, const std::byte* terms, int64_t pitch, int64_t rows, int64_t columns) {
  constexpr int64_t kRowsAtOnce = 4;
  std::fill_n(sums, columns, 0.0F);
  int64_t r = 0;
  for (; r + kRowsAtOnce <= rows; r += kRowsAtOnce)
    add_rows<Type, kRowsAtOnce>(sums, terms + r * pitch, pitch, columns);
  for (; r < rows; ++r) add_rows<Type, 1>(sums, terms + r * pitch, pitch, columns);
}

template <DType Type>
void add_sums_of(InstructionSet& set) {
  set.reduce_row[index_of(Primitive::kAdd)][index_of(format_of(Type))] = reduce_run<Primitive::kAdd, StoredTerms<Type>>;
  set.sum_columns[index_of(format_of(Type))] = sum_columns<Type>;
}

}  // namespace
}  // namespace foothill::cpu
HWY_AFTER_NAMESPACE();

namespace foothill::cpu {

template <>
void add_row_reductions<Simd::FOOTHILL_TARGET>(InstructionSet& set) {
  using enum Primitive;
  add_sums_of<DType::kFloat>(set);
  add_sums_of<DType::kFloat16>(set);
  add_sums_of<DType::kBFloat16>(set);
  set.sum_products = reduce_run<kAdd, Products>;
  set.reduce_row[index_of(kMin)][index_of(Format::kFloat)] = find_extreme<kMin>;
  set.reduce_row[index_of(kMax)][index_of(Format::kFloat)] = find_extreme<kMax>;
}

}  // namespace foothill::cpu
