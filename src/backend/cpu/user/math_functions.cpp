#include "backend/cpu/user/math_functions.h"

#include <cmath>
#include <map>

#include "ir/dispatch.h"

namespace foothill::cpu {
namespace {

// lgamma itself writes a global.
double log_gamma(double x) {
  int sign = 0;
  return lgamma_r(x, &sign);
}

template <class T, double (*Function)(double)>
void of_one(void* out, const void* a, const void* /*b*/, const void* /*c*/, size_t count) {
  for (size_t i = 0; i < count; ++i) static_cast<T*>(out)[i] = static_cast<T>(Function(static_cast<const T*>(a)[i]));
}

template <class T, T (*Function)(T, T)>
void of_two(void* out, const void* a, const void* b, const void* /*c*/, size_t count) {
  for (size_t i = 0; i < count; ++i)
    static_cast<T*>(out)[i] = Function(static_cast<const T*>(a)[i], static_cast<const T*>(b)[i]);
}

template <class T>
T scaled_by(T x, T exponent) {
  return std::scalbln(x, static_cast<int64_t>(exponent));
}

template <class T>
Loop from_c_library(std::string_view name) {
  static const std::map<std::string_view, Loop> kLoops{
      {"acosh", of_one<T, ::acosh>},
      {"asinh", of_one<T, ::asinh>},
      {"atanh", of_one<T, ::atanh>},
      {"cbrt", of_one<T, ::cbrt>},
      {"exp2", of_one<T, ::exp2>},
      {"exp10", of_one<T, ::exp10>},
      {"j0", of_one<T, ::j0>},
      {"j1", of_one<T, ::j1>},
      {"y0", of_one<T, ::y0>},
      {"y1", of_one<T, ::y1>},
      {"lgamma", of_one<T, log_gamma>},
      {"tgamma", of_one<T, ::tgamma>},
      {"logb", of_one<T, ::logb>},
      {"hypot", of_two<T, std::hypot>},
      {"nextafter", of_two<T, std::nextafter>},
      {"remainder", of_two<T, std::remainder>},
      {"ldexp", of_two<T, scaled_by<T>>},
  };
  const auto found = kLoops.find(name);
  return found != kLoops.end() ? found->second : nullptr;
}

}  // namespace

Loop math_function_named(std::string_view name, const InstructionSet& set) {
  using enum Primitive;
  static const std::map<std::string_view, Primitive> kPrimitives{
      {"exp", kExp},     {"expm1", kExpm1}, {"log", kLog},     {"log2", kLog2}, {"log10", kLog10},
      {"log1p", kLog1p}, {"sin", kSin},     {"cos", kCos},     {"tan", kTan},   {"asin", kAsin},
      {"acos", kAcos},   {"atan", kAtan},   {"sinh", kSinh},   {"cosh", kCosh}, {"tanh", kTanh},
      {"erf", kErf},     {"erfc", kErfc},   {"atan2", kAtan2}, {"pow", kPow},   {"fmod", kFmod}};
  const bool is_double = name.ends_with(".f64");
  if (!is_double && !name.ends_with(".f32")) return nullptr;
  name = name.substr(0, name.rfind('.'));
  if (const auto found = kPrimitives.find(name); found != kPrimitives.end())
    return set.apply[index_of(is_double ? DType::kDouble : DType::kFloat)][index_of(found->second)];
  return is_double ? from_c_library<double>(name) : from_c_library<float>(name);
}

}  // namespace foothill::cpu
