// The refusals that every row of the table shares.
#include <gtest/gtest.h>

#include <set>

#include "operators/model.h"

namespace foothill::test {
namespace {

using enum Role;

class Refusals : public testing::TestWithParam<Operator> {
 protected:
  const Operator& op = GetParam();
  Random random;
  const Arguments good = make_arguments(op, ACL_FLOAT, {{4, 2}, {4, 2}}, Layout::kDense, random);

  // The parameters that have one of some roles.
  std::vector<size_t> where(std::initializer_list<Role> roles) const {
    std::vector<size_t> found;
    for (size_t p = 0; p < good.size(); ++p) {
      if (std::ranges::count(roles, op.parameters[p].role) > 0) found.push_back(p);
    }
    return found;
  }

  std::vector<size_t> tensors() const { return where({kTensor, kMask, kList, kOut, kOutList}); }

  // The good arguments, but for the last tensor of one.
  template <class Change>
  Arguments changed(size_t p, Change change) const {
    Arguments arguments = good;
    change(views_of(arguments[p]).back());
    return arguments;
  }

  Arguments reshaped(size_t p, const Shape& shape) const {
    return changed(p, [&](View& view) { view = dense(view.type, shape); });
  }

  // How a message spells that tensor.
  std::string label(size_t p) const { return op.parameters[p].name + (op.is_foreach() ? "[1]" : ""); }

  aclnnStatus shape_code() const {
    const bool tiling = op.name == "ForeachSqrt" || op.name == "ForeachCopy" || op.name == "ForeachZeroInplace";
    return tiling ? ACLNN_ERR_INNER_TILING_ERROR : kInvalid;
  }
};

TEST_P(Refusals, NameANullArgument) {
  for (size_t p = 0; p < good.size(); ++p) {
    if (op.parameters[p].optional || std::holds_alternative<int64_t>(good[p])) continue;
    Arguments arguments = good;
    arguments[p] = nullptr;
    EXPECT_TRUE(refuses(op.name, arguments, ACLNN_ERR_PARAM_NULLPTR, {op.parameters[p].name, "null"}));
  }
}

TEST_P(Refusals, NameATypeOutsideTheList) {
  for (const size_t p : where({kTensor, kList, kOut, kOutList})) {
    const Types& listed = p == op.output() && !op.in_place() ? op.out_types : op.types;
    for (const aclDataType type : kAny + Types{ACL_COMPLEX32}) {
      if (contains(listed, type)) continue;
      Arguments arguments = good;
      for (View& view : views_of(arguments[p])) view.type = type;
      const std::string found = type == ACL_COMPLEX32 ? "COMPLEX32" : name_of(type);
      EXPECT_TRUE(refuses(op.name, arguments, kInvalid, {op.parameters[p].name, "is " + found, "FLOAT16"}));
    }
  }
}

TEST_P(Refusals, NameAPrivateFormat) {
  for (const size_t p : tensors()) {
    const Arguments arguments = changed(p, [](View& view) { view.format = ACL_FORMAT_FRACTAL_NZ; });
    EXPECT_TRUE(refuses(op.name, arguments, kInvalid, {label(p), "FRACTAL_NZ", "ND"}));
  }
}

TEST_P(Refusals, NameARankAboveEight) {
  for (const size_t p : tensors()) {
    EXPECT_TRUE(refuses(op.name, reshaped(p, {1, 1, 1, 1, 1, 1, 1, 4, 2}), shape_code(), {label(p), "9", "8"}));
  }
}

TEST_P(Refusals, NameAnOutputWhoseElementsOverlapUnlessItIsFilled) {
  const std::set<std::string> fills{"InplaceFillScalar", "InplaceZero", "InplaceOne", "ForeachZeroInplace"};
  for (const Shape& strides : {Shape{0, 1}, Shape{1, 1}, Shape{2, 4}}) {
    const Arguments arguments = changed(op.output(), [&](View& view) { view.strides = strides; });
    EXPECT_TRUE(fills.contains(op.name)
                    ? computes(op, arguments)
                    : refuses(op.name, arguments, kInvalid, {label(op.output()), to_text(strides), "overlap"}));
  }
}

// With a second tensor, which may not fit the first.
class ShapeRefusals : public Refusals {};

TEST_P(ShapeRefusals, ShowShapesThatDoNotFit) {
  for (const size_t p : tensors()) {
    // A member of an output list may be larger than its inputs, but not smaller.
    const Shape shape = p == op.output() && op.is_foreach() ? Shape{2, 3} : Shape{4, 3};
    EXPECT_TRUE(refuses(op.name, reshaped(p, shape), shape_code(), {"shape"}));
  }
  EXPECT_TRUE(refuses(op.name, reshaped(op.output(), {4, 1}), shape_code(), {label(op.output()), "[4, 1]"}));
  for (const Shape& empty : {Shape{0}, Shape{0, 2}, Shape{4, 0}})
    EXPECT_TRUE(refuses(op.name, reshaped(op.output(), empty), shape_code(), {"shape", to_text(empty)}));
}

class ListRefusals : public Refusals {};

TEST_P(ListRefusals, NameAMemberOfAnotherType) {
  for (const size_t p : tensors()) {
    const Arguments arguments = changed(p, [](View& view) { view.type = ACL_FLOAT16; });
    EXPECT_TRUE(refuses(op.name, arguments, shape_code(), {label(p), "FLOAT16"}));
  }
}

TEST_P(ListRefusals, NameAListWithNoMembers) {
  for (const size_t p : tensors()) {
    Arguments arguments = good;
    arguments[p] = Views{};
    EXPECT_TRUE(refuses(op.name, arguments, kInvalid, {op.parameters[p].name}));
  }
}

// With a second list, which may differ from the first.
class PairRefusals : public Refusals {};

TEST_P(PairRefusals, NameAListOfAnotherType) {
  const bool converts_floats = op.name == "ForeachCopy";
  for (const size_t p : tensors()) {
    Arguments arguments = good;
    for (View& view : views_of(arguments[p])) view.type = converts_floats ? ACL_INT32 : ACL_BF16;
    EXPECT_TRUE(refuses(op.name, arguments, kInvalid, {op.parameters[p].name, converts_floats ? "INT32" : "BFLOAT16"}));
  }
}

TEST_P(PairRefusals, NameAListOfAnotherLength) {
  const Arguments longer = make_arguments(op, ACL_FLOAT, {{4, 2}, {4, 2}, {4, 2}}, Layout::kDense, random);
  for (const size_t p : where({kList, kOutList, kScalarList, kHeldScalars})) {
    Arguments arguments = good;
    arguments[p] = longer[p];
    EXPECT_TRUE(refuses(op.name, arguments, kInvalid, {op.parameters[p].name, "length", "3"}));
  }
}

auto rows(bool (*wanted)(const Operator&)) {
  std::vector<Operator> chosen;
  std::ranges::copy_if(operator_table(), std::back_inserter(chosen), wanted);
  return testing::ValuesIn(chosen);
}

bool has_lists(const Operator& op) { return op.is_foreach(); }

bool has_two_tensors(const Operator& op) {
  const auto is_tensor = [](const Parameter& parameter) {
    return parameter.role == kTensor || parameter.role == kMask;
  };
  return !op.in_place() || std::ranges::count_if(op.parameters, is_tensor) > 1;
}

bool has_two_lists(const Operator& op) { return has_lists(op) && has_two_tensors(op); }

INSTANTIATE_TEST_SUITE_P(Table, Refusals, testing::ValuesIn(operator_table()), testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Table, ShapeRefusals, rows(has_two_tensors), testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Table, ListRefusals, rows(has_lists), testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Table, PairRefusals, rows(has_two_lists), testing::PrintToStringParamName());

}  // namespace
}  // namespace foothill::test
