// Calls a C function whose parameters are known only at run time.
//
// On x86-64 and AArch64, Linux passes the first eight floating arguments in registers of their own, and all the others
// in order, in 8-byte registers and stack slots that the caller cleans up. So one prototype serves for every operator.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <tuple>

#if !defined(__x86_64__) && !defined(__aarch64__)
#error "Foothill runs on x86-64 and AArch64"
#endif

namespace foothill::probe {

class CArguments {
 public:
  void add_integer(int64_t integer) { integers_.at(integer_count_++) = integer; }
  void add_pointer(const void* pointer) { add_integer(reinterpret_cast<intptr_t>(pointer)); }
  void add_double(double real) { reals_.at(real_count_++) = real; }
  // It takes the low half of its register.
  void add_float(float real) { add_double(std::bit_cast<double>(uint64_t{std::bit_cast<uint32_t>(real)})); }

  int call(void* function) const {
    const auto with = [=](auto... all) { return reinterpret_cast<int (*)(decltype(all)...)>(function)(all...); };
    return std::apply(
        [&](auto... reals) { return std::apply([&](auto... rest) { return with(reals..., rest...); }, integers_); },
        reals_);
  }

 private:
  std::array<double, 8> reals_{};
  std::array<int64_t, 64> integers_{};
  size_t real_count_ = 0;
  size_t integer_count_ = 0;
};

}  // namespace foothill::probe
