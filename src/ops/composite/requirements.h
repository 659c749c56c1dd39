// The rules that pages state most often. Each refusal names the parameter, the value found and the rule.
#pragma once

#include <initializer_list>

#include "ops/checks.h"
#include "ops/composite/arguments.h"

namespace foothill::ops {

// The most that a size, a step or a padding may be, which keeps sums of them far from overflow.
inline constexpr int64_t kLargestOption = int64_t{1} << 40;

void require_rank(const In& x, size_t least, size_t most);
inline void require_rank(const In& x, size_t rank) { require_rank(x, rank, rank); }
void require_shape(const In& x, const Shape& shape);
void require_same_shape(const In& x, const In& model);
// The shape, which comes from parameter `name`, is that of the last axes of `whole`. Returns those.
Axes require_tail_shape(const std::string& name, Dims shape, const In& whole);
void require_count(const In& x, int64_t count);
// Returns the shape that they and `shape` broadcast to.
Shape require_broadcast(std::initializer_list<In> tensors, Shape shape = {});
void require_broadcast_to(const In& x, const Shape& shape);
// Returns their deduced type.
DType require_promotion(std::initializer_list<In> tensors);
void require_same_type(const In& x, const In& model);
void require_not_empty(const In& x);
void require_length(const Ints& array, std::initializer_list<size_t> lengths);

int64_t require_between(const char* name, int64_t value, int64_t least, int64_t most);
template <Form form>
int64_t require_between(Integer<form> option, int64_t least, int64_t most = kLargestOption) {
  return require_between(option.name, option.value, least, most);
}
void require_divisor(Int64 divisor, std::string_view what, int64_t whole);
// All five values are permissions to lose precision, which Foothill does not take.
inline void require_cube_math_type(Int8 type) { require_between(type, 0, 4); }

// A tensor of rank 0 counts as a vector of one element.
inline Val at_least_vector(const Val& x) { return x.rank() == 0 ? x.reshape({1}) : x; }
// The axis that `dim` names in at_least_vector(x).
int axis_of(Int64 dim, const In& x);
// The axes that these name, each at most once. A tensor of rank 0 has none.
Axes axes_of(const Ints& dims, const In& x);
inline Axes axes_of(Int64 dim, const In& x) { return axes_of(Ints{dim.name, {&dim.value, 1}}, x); }

// An empty array names them all.
Axes named_or_all(const Ints& dims, const In& x);
// For a reduction that has no value without terms.
void require_terms(const In& x, const Axes& axes);

// The value in the output's type, which must be able to hold a result of the deduced type.
Val converted_for(const Out& out, const Val& value, DType deduced);

// For an option that Foothill lacks.
[[noreturn]] void refuse_present(std::string_view parameter, std::string_view feature);
inline void require_absent(const std::optional<In>& x, std::string_view feature) {
  if (x) refuse_present(x->name(), feature);
}

// For check mode, where a page excludes these.
void note_if_strided(const In& x);
void note_if_empty(const In& x);
void note_if_above(std::string_view what, int64_t value, int64_t most);

}  // namespace foothill::ops
