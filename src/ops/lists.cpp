#include "ops/lists.h"

#include <cctype>

#include "lower/values/effects.h"
#include "ops/checks.h"

namespace foothill::ops {
namespace {

bool is_tensor_list(const Call& call, size_t p) { return call.parameter(p).form == Form::kTensorList; }

void check_lengths(const Call& call, size_t first) {
  const size_t members = call[first].tensors.size();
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

void check_types_with_list(const Call& call, size_t p, size_t first) {
  const DType type = call[first].tensor().type();
  const TypeSet allowed = call.parameter(p).types_with(type);
  const auto check = [&](size_t member, DType found) {
    if (allowed.has(found)) return;
    refuse("{} is {}, but with {} of {} it must be one of {}", label(call.parameter(p), member), name_of(found),
           call.parameter(first).name, name_of(type), to_text(allowed));
  };
  if (!call[p].tensors.empty()) check(0, call[p].tensor().type());
  for (size_t m = 0; m < call[p].scalars.size(); ++m) check(m, call[p].scalar_type(m));
}

// PyTorch's plug-in names a format after each tensor's rank, and cards run its lists of mixed ranks.
aclFormat chosen_format(const Tensor& tensor) {
  const aclFormat format = tensor.format();
  const size_t rank = tensor.rank();
  const bool follows_from_rank = (format == ACL_FORMAT_NCL && rank == 3) || (format == ACL_FORMAT_NCHW && rank == 4) ||
                                 (format == ACL_FORMAT_NCDHW && rank == 5);
  return follows_from_rank ? ACL_FORMAT_ND : format;
}

void note_mixed_formats(const Call& call, size_t first) {
  const aclFormat wanted = call[first].tensor().format();
  for (size_t p = 0; p < call.size(); ++p) {
    for (size_t m = 0; is_tensor_list(call, p) && m < call[p].tensors.size(); ++m) {
      const aclFormat found = call[p].tensors[m]->format();
      if (found == wanted || chosen_format(*call[p].tensors[m]) == chosen_format(call[first].tensor())) continue;
      note_not_portable(fmt::format("{} has format {} and {} has {}, but the manual asks for one format",
                                    label(call.parameter(p), m), name_of(found), label(call.parameter(first)),
                                    name_of(wanted)));
      return;
    }
  }
}

}  // namespace

TypeSet wide_scalar_types(DType list) {
  using enum DType;
  return list == kInt32 ? TypeSet{kInt64} : TypeSet{kFloat, kDouble, kInt64};
}

size_t first_list(const Call& call) {
  size_t first = 0;
  while (!is_tensor_list(call, first)) ++first;
  return first;
}

void check_lists(const Call& call) {
  const size_t first = first_list(call);
  require_members(call);
  check_lengths(call, first);
  require_types_and_formats(call);
  for (size_t p = 0; p < call.size(); ++p) check_one_type(call, p);
  for (size_t p = 0; p < call.size(); ++p) {
    const Parameter& parameter = call.parameter(p);
    if (parameter.types_with != nullptr) {
      check_types_with_list(call, p, first);
    } else if (is_tensor_list(call, p)) {
      require_same_type(In(call, p), In(call, first));
    }
    if (parameter.form == Form::kTensor && parameter.role != Role::kPerMember) require_count(In(call, p), 1);
  }
  require_ranks_and_outputs(call);
  note_mixed_formats(call, first);
}

Header foreach_header(const std::string& name, bool guessed) {
  Header header{"foreach", guessed};
  for (const char letter : name) {
    if (std::isupper(letter) != 0) header.name += '_';
    header.name += static_cast<char>(std::tolower(letter));
  }
  return header;
}

void note_strided_lists(const Call& call) {
  for (size_t p = 0; p < call.size(); ++p) {
    for (size_t m = 0; m < call[p].tensors.size(); ++m) {
      const Tensor& member = *call[p].tensors[m];
      if (member.contiguous() && member.count() > 0) continue;
      note_not_portable(fmt::format("{} is {}, which the manual excludes for this operator",
                                    label(call.parameter(p), m), member.count() == 0 ? "empty" : "not contiguous"));
      return;
    }
  }
}

void note_long_list(const Call& call, size_t most) {
  if (call[0].tensors.size() > most) {
    note_not_portable(fmt::format("{} has {} members, but the manual allows at most {}", call.parameter(0).name,
                                  call[0].tensors.size(), most));
  }
}

}  // namespace foothill::ops
