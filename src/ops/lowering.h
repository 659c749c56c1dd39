// The two common ways from a call to its tasks.
#pragma once

#include "ops/plan.h"

namespace foothill::ops {

// Collects the views and arguments of a formula's task, in parameter order.
class Operands {
 public:
  View& add(const View& view) { return views_[view_count_++] = view; }
  void add(const Value& argument) { arguments_[argument_count_++] = argument; }
  void clear() { view_count_ = argument_count_ = 0; }
  std::span<const View> views() const { return std::span(views_).first(view_count_); }
  std::span<const Value> arguments() const { return std::span(arguments_).first(argument_count_); }

 private:
  std::array<View, 6> views_;
  std::array<Value, 4> arguments_;
  size_t view_count_ = 0;
  size_t argument_count_ = 0;
};

// Tensors that broadcast and promote, and one output.
void lower_tensors(const Call& call, Plan& plan);

// Lists of one type, member by member.
void lower_lists(const Call& call, Plan& plan);

// The checks that all foreach operators share, up to the shapes. Returns the first list parameter.
size_t check_lists(const Call& call, Plan& plan);

}  // namespace foothill::ops
