#include "backend/cpu/instruction_set.h"

#include "backend/cpu/bricks/bricks.h"
#include "backend/cpu/loops.h"

namespace foothill::cpu {
namespace {

template <DType From, DType To>
constexpr Loop conversion() {
  constexpr bool kDirect =
      From == To || From == DType::kFloat || To == DType::kFloat || !(is_half(From) || is_half(To));
  if constexpr (kDirect) {
    return [](void* out, const void* in, const void*, const void*, size_t count) {
      convert_each<ElementOf<To>, ElementOf<From>>(out, in, count);
    };
  }
  return nullptr;
}

template <DType Type, Primitive P>
constexpr Loop application() {
  if constexpr (Type == DType::kFloat && is_transcendental(P) && element::has<float>(P)) {
    // The C library's FLOAT functions can be over 2 units off, and its DOUBLE ones rounded to FLOAT cannot.
    return [](void* out, const void* a, const void* b, const void*, size_t count) {
      const auto* x = static_cast<const float*>(a);
      const auto* y = static_cast<const float*>(arity(P) > 1 ? b : a);
      for (size_t i = 0; i < count; ++i)
        static_cast<float*>(out)[i] = static_cast<float>(element::apply<P, double>(x[i], y[i]));
    };
  } else if constexpr (element::has<ElementOf<Type>>(P)) {
    return [](void* out, const void* a, const void* b, const void* c, size_t count) {
      apply_each<P, ElementOf<Type>>(out, a, b, c, count);
    };
  }
  return nullptr;
}

void run_loops(const Step* steps, const Frame& frame, size_t count) {
  for (size_t i = 0; i < count; i += kLargestBlock) {
    for (const Step* step = steps; step->loop != nullptr; ++step) {
      step->loop(frame.at(step->out, i), frame.at(step->in[0], i), frame.at(step->in[1], i), frame.at(step->in[2], i),
                 kLargestBlock);
    }
  }
}

InstructionSet scalar_instruction_set() {
  return {.convert = tabulate<DType, kTypeCount>([]<DType From>() {
            return tabulate<DType, kTypeCount>([]<DType To>() { return conversion<From, To>(); });
          }),
          .apply = tabulate<DType, kTypeCount>([]<DType Type>() {
            return tabulate<Primitive, kPrimitiveCount>([]<Primitive P>() { return application<Type, P>(); });
          }),
          .run = run_loops};
}

template <Simd Target>
void upgrade(InstructionSet& set, bool supported, Simd limit) {
  if (Target > limit || !supported) return;
  set.simd = Target;
  add_vector_steps<Target>(set);
  add_vector_loops<Target>(set);
  add_float_functions<Target>(set);
  add_quotients<Target>(set);
  add_direct_loops<Target>(set);
  add_wide_rows<Target>(set);
  add_half_conversions<Target>(set);
  add_row_reductions<Target>(set);
}

}  // namespace

void count_up(int64_t* out, int64_t first, int64_t step, int64_t count) { count_each(out, first, step, count); }

InstructionSet best_instruction_set(std::optional<Simd> limit) {
  InstructionSet set = scalar_instruction_set();
  const Simd highest = limit.value_or(Simd::kAmx);
#ifdef __x86_64__
  // Highway could tell, but then its library would be needed at run time.
  __builtin_cpu_init();
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("f16c") &&
                    __builtin_cpu_supports("bmi2");
  const bool avx512 = avx2 && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512bw");
  upgrade<Simd::kAvx2>(set, avx2, highest);
  upgrade<Simd::kAvx512>(set, avx512, highest);
  if (set.simd == Simd::kAvx512 && highest == Simd::kAmx && may_use_amx()) set.simd = Simd::kAmx;
#else
  upgrade<Simd::kNeon>(set, true, highest);
#endif
  return set;
}

}  // namespace foothill::cpu
