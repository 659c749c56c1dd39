// The lengths of a call's sequences. They change with every token, so they reach its tasks as data, and calls share a
// plan whatever they are.
#pragma once

#include "ops/composite/composite.h"

namespace foothill::ops {

// An aclIntArray whose members serve as scalars.
class Lengths {
 public:
  Lengths() = default;
  Lengths(const Call& call, size_t p);

  // Null if the operator has no such parameter.
  const char* name() const { return call_ != nullptr ? call_->parameter(p_).name : nullptr; }
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  // With at most so many members.
  Lengths first(size_t count) const;
  // Its members are running totals of the lengths.
  Lengths as_totals() const;

  // What `question` says of them, as Ints. The plan then serves the calls that give the same answer. The question is
  // kept for those, so it captures by value.
  template <class Function>
  auto ask(const Function& question) const {
    call_->questions.emplace_back([question, name = name(), first = (*call_)[p_].first, size = size_](CallScalars all) {
      return Value::of(question(Ints{name, values_of(all.subspan(first, size))}));
    });
    return question(Ints{name(), values()});
  }
  // Runs a check that may refuse them, now and for every call that would share the plan.
  template <class Function>
  void require(const Function& check) const {
    check(Ints{name(), values()});
    ask([check](const Ints& members) {
      try {
        check(members);
        return true;
      } catch (const Error&) {
        return false;
      }
    });
  }
  // Asks for all their values, so the plan serves those alone.
  Shape inspect() const;

  // These ask, and so come after the checks.
  // The longest length if it is above `limit`, and otherwise 0.
  int64_t longest_above(int64_t limit) const;
  // A bound on the lengths, of at most `room`, that is the same for all that fit in one task.
  int64_t most_keys(int64_t room) const;

  // As an INT64 vector, after `zeros` zeros.
  Val on_device(int64_t zeros = 0) const;

 private:
  static Shape values_of(CallScalars members);
  Shape values() const { return values_of((*call_)[p_].scalars.first(size_)); }

  const Call* call_ = nullptr;
  size_t p_ = 0;
  size_t size_ = 0;
  bool are_totals_ = false;
};

template <>
struct ParameterType<Lengths> {
  static Parameter declare() {
    Parameter parameter = ParameterType<Ints>::declare();
    parameter.as_scalars = true;
    return parameter;
  }
  static Lengths read(const Call& call, size_t p) { return {call, p}; }
};

// Running totals never fall, and end at `tokens` or before.
void require_totals(const Lengths& totals, int64_t tokens);

// The rows of a tensor that belong to each sequence, as INT64 vectors.
struct RowRanges {
  Val first;
  Val count;
};
RowRanges ranges_of(const Lengths& totals);

}  // namespace foothill::ops
