// From a DType or a Primitive known at run time to code compiled for it.
#pragma once

#include <tuple>
#include <type_traits>
#include <utility>

#include "core/dtype.h"
#include "ir/element/apply.h"

namespace foothill {

template <DType Type>
using ElementOf =
    std::tuple_element_t<static_cast<size_t>(Type),
                         std::tuple<element::Bool, unsigned char, signed char, short, int, element::Int64,
                                    unsigned short, unsigned, element::UInt64, element::Float16, element::BFloat16,
                                    float, double, element::Complex<float>, element::Complex<double>>>;

// The array {make<Enum(0)>(), make<Enum(1)>(), ...}.
template <class Enum, size_t Count, class Make>
constexpr auto tabulate(Make make) {
  return [&]<size_t... I>(std::index_sequence<I...>) {
    return std::array { make.template operator()<static_cast<Enum>(I)>()... };
  }(std::make_index_sequence<Count>());
}

// Calls visit<Enum(0)>(), visit<Enum(1)>(), ...
template <class Enum, size_t Count, class Visit>
constexpr void for_each_value(Visit visit) {
  [&]<size_t... I>(std::index_sequence<I...>) {
    (visit.template operator()<static_cast<Enum>(I)>(), ...);
  }(std::make_index_sequence<Count>());
}

template <class Enum>
constexpr size_t index_of(Enum value) {
  return static_cast<size_t>(value);
}

}  // namespace foothill
