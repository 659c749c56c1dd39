#include <algorithm>
#include <utility>

#include "ops/checks.h"
#include "ops/lowering.h"
#include "ops/programs.h"

namespace foothill::ops {
namespace {

bool is_list(const Call& call, size_t p) { return call.parameter(p).form == Form::kTensorList; }

void check_lengths(const Call& call, size_t first) {
  const size_t members = call[first].tensors.size();
  if (members == 0) refuse("{} has no members, but a list needs at least one", call.parameter(first).name);
  for (size_t p = 0; p < call.size(); ++p) {
    const Parameter& parameter = call.parameter(p);
    if (parameter.form != Form::kTensorList && parameter.role != Role::kPerMember) continue;
    const size_t found = parameter.form == Form::kTensor ? static_cast<size_t>(call[p].tensor().count())
                                                         : call[p].tensors.size() + call[p].scalars.size();
    if (found != members) {
      refuse("{} has length {}, but it must have the length of {}, {}", parameter.name, found,
             call.parameter(first).name, members);
    }
  }
}

void check_one_type(const Call& call, size_t p) {
  const std::span<const Tensor* const> list = call[p].tensors;
  for (size_t m = 1; m < list.size(); ++m) {
    if (list[m]->type() == list[0]->type()) continue;
    fail(call.op.shape_code, "{} is {}, but {} is {}; a list holds one data type", label(call.parameter(p), m),
         list[m]->info().name, label(call.parameter(p), 0), list[0]->info().name);
  }
}

void check_coefficient_types(const Call& call, size_t p, size_t first) {
  const DType type = call[first].tensor().type();
  const TypeSet allowed = call.parameter(p).types_with(type);
  const auto check = [&](size_t member, DType found) {
    if (allowed.has(found)) return;
    refuse("{} is {}, but with {} of {} it must be one of {}", label(call.parameter(p), member), name_of(found),
           call.parameter(first).name, name_of(type), to_text(allowed));
  };
  if (!call[p].tensors.empty()) check(0, call[p].tensor().type());
  for (size_t m = 0; m < call[p].scalars.size(); ++m) check(m, call[p].scalars[m]->type());
}

void note_mixed_formats(const Call& call, size_t first, Plan& plan) {
  const aclFormat wanted = call[first].tensor().format();
  for (size_t p = 0; p < call.size(); ++p) {
    for (size_t m = 0; is_list(call, p) && m < call[p].tensors.size(); ++m) {
      const aclFormat found = call[p].tensors[m]->format();
      if (found == wanted) continue;
      plan.add_caveat(fmt::format("{} has format {} and {} has {}, but the manual asks for one format",
                                  label(call.parameter(p), m), name_of(found), label(call.parameter(first)),
                                  name_of(wanted)));
      return;
    }
  }
}

// Bytes from the first element of a tensor to element `index` in row-major order.
int64_t offset_of(const Tensor& tensor, int64_t index) {
  int64_t offset = 0;
  for (size_t d = tensor.rank(); d-- > 0; index /= tensor.shape()[d])
    offset += index % tensor.shape()[d] * tensor.strides()[d];
  return offset * size_of(tensor.type());
}

// Copies `count` dense elements to the first elements of `out` in row-major order, which make one box per dimension.
void copy_to_start(Plan& plan, Place source, int64_t count, const View& out) {
  const Tensor& whole = *out.tensor;
  int64_t done = 0;
  int64_t slice = whole.count();
  for (size_t d = 0; d < whole.rank() && done < count; ++d) {
    slice /= whole.shape()[d];
    std::vector<int64_t> shape(whole.shape().begin() + static_cast<ptrdiff_t>(d), whole.shape().end());
    shape[0] = (count - done) / slice;
    const Tensor box(shape, whole.info().code, &whole.strides()[d], 0, ACL_FORMAT_ND, {}, nullptr);
    const std::array views{View{{.offset = source.offset + done * size_of(whole.type())}},
                           View{{out.place.binding, offset_of(whole, done)}, &box}};
    plan.add_task(copy_program(whole.type()), box, views);
    done += box.count();
  }
}

void lower_member(const Call& call, size_t first, size_t member, const Program& program, Operands& operands,
                  Plan& plan) {
  const Tensor& x = *call[first].tensors[member];
  operands.clear();
  View* out = nullptr;
  for (size_t p = 0; p < call.size(); ++p) {
    const Parameter& parameter = call.parameter(p);
    const bool per_member = parameter.role == Role::kPerMember;
    if (parameter.form == Form::kTensorList) {
      View& view = operands.add(plan.view(call, p, member));
      if (parameter.role == Role::kResult) out = &view;
      if (parameter.role != Role::kResult && p != first) check_same_shape(call, p, first, member);
    } else if (parameter.form == Form::kTensor) {
      const int64_t offset = per_member ? offset_of(call[p].tensor(), static_cast<int64_t>(member)) : 0;
      operands.add(View{{plan.place(p).binding, offset}});
    } else if (parameter.is_input()) {
      operands.add(argument_value(*call[p].scalars[per_member ? member : 0], x.type(), call.op.rule));
    }
  }

  View scattered;
  if (out != nullptr) {
    const Tensor& y = *out->tensor;
    if (y.count() < x.count()) {
      fail(call.op.shape_code, "{} has shape {}, but it must have at least the {} elements of {}",
           label(call.op.parameters.back(), member), to_text(y.shape()), x.count(),
           label(call.parameter(first), member));
    }
    if (y.contiguous()) {
      out->tensor = nullptr;
    } else if (!std::ranges::equal(y.shape(), x.shape())) {
      // No one walk serves two shapes with strides, so the result goes through scratch memory.
      scattered = std::exchange(*out, {plan.add_scratch(x.count() * size_of(x.type()))});
    }
  }
  plan.add_task(program, x, operands.views(), operands.arguments());
  if (scattered.tensor != nullptr) copy_to_start(plan, out->place, x.count(), scattered);
}

}  // namespace

size_t check_lists(const Call& call, Plan& plan) {
  size_t first = 0;
  while (!is_list(call, first)) ++first;
  check_lengths(call, first);
  check_types_and_formats(call);
  for (size_t p = 0; p < call.size(); ++p) check_one_type(call, p);
  for (size_t p = 0; p < call.size(); ++p) {
    const Parameter& parameter = call.parameter(p);
    if (is_list(call, p)) check_same_type(call, p, first);
    if (parameter.types_with != nullptr) check_coefficient_types(call, p, first);
    if (parameter.form == Form::kTensor && parameter.role != Role::kPerMember) check_one_element(call, p);
  }
  check_ranks_and_outputs(call);
  if (call.op.check != nullptr) call.op.check(call, plan);
  if (call.wants_caveats) note_mixed_formats(call, first, plan);
  return first;
}

void lower_lists(const Call& call, Plan& plan) {
  const size_t first = check_lists(call, plan);
  const Program& program = formula_program(call, call[first].tensor().type());
  Operands operands;
  for (size_t m = 0; m < call[first].tensors.size(); ++m) lower_member(call, first, m, program, operands, plan);
}

}  // namespace foothill::ops
