#include "backend/cpu/patch_routines.h"

#include "ir/dispatch.h"

namespace foothill::cpu {
namespace {

// Calls visit(line, place, element).
template <class T, class Visit>
void for_each_element(const Patch& patch, Visit visit) {
  for (int64_t line = 0; line < std::ssize(patch.lines); ++line) {
    for (const Stretch& stretch : patch.stretches) {
      T* elements = reinterpret_cast<T*>(patch.start) + patch.lines[line] + stretch.offset;
      for (int64_t i = 0; i < stretch.count; ++i) visit(line, stretch.place + i, elements[i * patch.step]);
    }
  }
}

template <class T>
void gather_plainly(FloatRows to, const Patch& from) {
  for_each_element<T>(from,
                      [&](int64_t line, int64_t place, T x) { to.row(line)[place] = element::convert<float>(x); });
}

template <class T>
void scatter_plainly(const Patch& to, FloatRows from, Shifts shifts) {
  for_each_element<T>(to, [&](int64_t line, int64_t place, T& x) {
    float sum = from.row(line)[place];
    if (shifts.of_lines != nullptr) sum += shifts.of_lines[line];
    if (shifts.of_places != nullptr) sum += shifts.of_places[place];
    x = element::convert<T>(sum);
  });
}

template <class T>
void sum_lines_plainly(float* sums, const float* factors, const Patch& patch, bool adds) {
  for_each_element<T>(patch, [&](int64_t line, int64_t place, T x) {
    sums[place] = (adds || line > 0 ? sums[place] : 0) + factors[line] * element::convert<float>(x);
  });
}

template <class T>
void sum_places_plainly(float* sums, const float* factors, const Patch& patch, bool adds) {
  for_each_element<T>(patch, [&](int64_t line, int64_t place, T x) {
    sums[line] = (adds || place > 0 ? sums[line] : 0) + factors[place] * element::convert<float>(x);
  });
}

template <DType Type, class T = ElementOf<Type>>
constexpr PatchRoutines kPlainPatches{gather_plainly<T>, scatter_plainly<T>, sum_lines_plainly<T>,
                                      sum_places_plainly<T>};

}  // namespace

ByFormat<PatchRoutines> plain_patch_routines() {
  return {kPlainPatches<DType::kFloat>, kPlainPatches<DType::kFloat16>, kPlainPatches<DType::kBFloat16>};
}

}  // namespace foothill::cpu
