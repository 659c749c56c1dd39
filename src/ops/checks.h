// The checks of arguments that operators share. Each refusal names the parameter, the value found and the rule.
#pragma once

#include <initializer_list>

#include "core/error.h"
#include "ops/arguments.h"

namespace foothill::ops {

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  fail(ACLNN_ERR_PARAM_INVALID, format, std::forward<Args>(args)...);
}

// These follow from the operator's record, and every body starts with them.
// A list that may not be null has a member.
void require_members(const Call& call);
// The parameter takes the tensor's format, and a tiled one fits its storage shape.
void require_format(const Call& call, size_t parameter, size_t member);
// That of every tensor, and every tensor and scalar has a listed type.
void require_types_and_formats(const Call& call);
// Every tensor has at most kMaxRank dimensions, and an output has distinct elements unless it is filled.
void require_ranks_and_outputs(const Call& call);
// All three.
void require_as_declared(const Call& call);
// The value of an aclDataType parameter, which is a listed type.
DType require_data_type(const Call& call, size_t parameter);

// The most that a size, a step or a padding may be, which keeps sums of them far from overflow.
inline constexpr int64_t kLargestOption = int64_t{1} << 40;

void require_rank(const In& x, size_t least, size_t most);
inline void require_rank(const In& x, size_t rank) { require_rank(x, rank, rank); }
void require_shape(const In& x, const Shape& shape);
void require_same_shape(const In& x, const In& model, int code = ACLNN_ERR_PARAM_INVALID);
// Of an output, whose shape follows from the inputs.
void require_result_shape(const In& out, const Shape& shape);
// The shape, which comes from parameter `name`, is that of the last axes of `whole`. Returns those.
Axes require_tail_shape(const std::string& name, Dims shape, const In& whole);
void require_count(const In& x, int64_t count);
// Returns the shape that they and `shape` broadcast to.
Shape require_broadcast(const std::vector<In>& tensors, Shape shape = {});
void require_broadcast_to(const In& x, const Shape& shape);
// The type that one or more tensors, and then the scalars, combine to. Refuses those that have none in common.
DType deduced_type(const std::vector<In>& tensors, const std::vector<ScalarIn>& scalars = {});
void require_castable(DType result, std::string_view output, DType output_type);
void require_same_type(const In& x, const In& model);
void require_not_empty(const In& x);
void require_length(const Ints& array, std::initializer_list<size_t> lengths);

int64_t require_between(const char* name, int64_t value, int64_t least, int64_t most);
template <Form form>
int64_t require_between(Integer<form> option, int64_t least, int64_t most = kLargestOption) {
  return require_between(option.name, option.value, least, most);
}
void require_divisor(Int64 divisor, std::string_view what, int64_t whole);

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

}  // namespace foothill::ops
