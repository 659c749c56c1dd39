#include "ops/attention/lengths.h"

#include <algorithm>

#include "lower/values/kinds.h"

namespace foothill::ops {
namespace {

int64_t longest_of(Dims members, bool are_totals) {
  int64_t longest = 0;
  for (size_t i = 0; i < members.size(); ++i)
    longest = std::max(longest, members[i] - (are_totals && i > 0 ? members[i - 1] : 0));
  return longest;
}

}  // namespace

Lengths::Lengths(const Call& call, size_t p) : call_(&call), p_(p), size_(call[p].scalars.size()) {
  if (call[p].integers.size() > size_ || (size_ > 0 && call[p].first == ArgumentSource::kFixed))
    fail(ACLNN_ERR_INNER, "the members of {} must be scalars of the call itself", name());
}

Shape Lengths::values_of(CallScalars members) {
  Shape values(members.size());
  std::ranges::transform(members, values.begin(), [](const Scalar* member) { return member->value.as<int64_t>(); });
  return values;
}

Lengths Lengths::first(size_t count) const {
  Lengths fewer = *this;
  fewer.size_ = std::min(size_, count);
  return fewer;
}

Lengths Lengths::as_totals() const {
  Lengths totals = *this;
  totals.are_totals_ = true;
  return totals;
}

Shape Lengths::inspect() const {
  for (size_t m = 0; m < size_; ++m)
    call_->questions.emplace_back([place = (*call_)[p_].first + m](CallScalars all) { return all[place]->value; });
  return values();
}

int64_t Lengths::longest_above(int64_t limit) const {
  return ask([limit, are_totals = are_totals_](const Ints& members) {
    const int64_t longest = longest_of(members.values, are_totals);
    return longest > limit ? longest : 0;
  });
}

int64_t Lengths::most_keys(int64_t room) const {
  if (empty() || room <= Sequences::kKeysOfATask) return room;
  const int64_t tasks = ask([are_totals = are_totals_](const Ints& members) {
    return (longest_of(members.values, are_totals) - 1) / Sequences::kKeysOfATask + 1;
  });
  return std::min(room, tasks * Sequences::kKeysOfATask);
}

Val Lengths::on_device(int64_t zeros) const {
  const auto member = [&](int64_t m) { return call_->scalar(p_, static_cast<size_t>(m), kInt64, kInt64); };
  if (size_ == 1 && zeros == 0) return member(0).reshape({1});
  // The stores join, so a task takes as many as it has operands.
  Val vector = scratch({zeros + static_cast<int64_t>(size_)}, kInt64);
  for (int64_t i = 0; i < vector.count(); ++i)
    store(vector.at(0, i), i < zeros ? constant(0, kInt64) : member(i - zeros));
  return vector;
}

void require_totals(const Lengths& totals, int64_t tokens) {
  totals.require([tokens](const Ints& members) {
    for (size_t i = 0; i < members.size(); ++i) require_between(members[i], i > 0 ? members.values[i - 1] : 0, tokens);
  });
}

RowRanges ranges_of(const Lengths& totals) {
  if (totals.size() == 1) return {constant(0, kInt64).reshape({1}), totals.on_device()};
  const Val edges = totals.on_device(1);
  const Val first = edges.slice(0, 0, edges.count() - 1);
  return {first, edges.slice(0, 1, first.count()) - first};
}

}  // namespace foothill::ops
