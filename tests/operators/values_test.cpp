// Every row of the table against its formula.
#include <dlfcn.h>
#include <gtest/gtest.h>

#include <fstream>
#include <regex>
#include <set>

#include "operators/model.h"
#include "samples/samples.h"

namespace foothill::test {
namespace {

// Integers have no in-place form where the result is floating.
bool takes(const Operator& op, aclDataType type) {
  return !op.in_place() || !is_integral(type) || (op.rule != Rule::kToFloating && op.rule != Rule::kToFloat);
}

// The first two tensors get every pair of special values, and keep their random ones after those.
void put_special_pairs(const Operator& op, const Arguments& arguments, aclDataType type) {
  const Numbers& special = special_values(type);
  size_t run = 1;
  for (size_t p = 0; p < arguments.size() && run <= special.size(); ++p) {
    if (op.parameters[p].role != Role::kTensor && op.parameters[p].role != Role::kList) continue;
    const View& view = views_of(arguments[p])[0];
    Numbers numbers = view.read();
    for (size_t i = 0; i < special.size() * special.size(); ++i) numbers.at(i) = special[i / run % special.size()];
    view.write(numbers);
    run *= special.size();
  }
}

class Results : public testing::TestWithParam<Operator> {
 protected:
  const Operator& op = GetParam();
  Random random;

  std::vector<Shape> some_shapes() { return {random.shape(200), random.shape(20), random.shape(50)}; }
};

TEST_P(Results, AreRightForSpecialValuesOfEachType) {
  for (const aclDataType type : op.types) {
    const Arguments arguments = make_arguments(op, type, {{701}, {}, {3, 5}}, Layout::kDense, random);
    put_special_pairs(op, arguments, type);
    EXPECT_TRUE(takes(op, type) ? computes(op, arguments)
                                : refuses(op.name, arguments, ACLNN_ERR_PARAM_INVALID, {"selfRef"}));
  }
}

TEST_P(Results, AreRightForAnyStridesAndScalars) {
  for (const aclDataType type : op.types) {
    if (!takes(op, type)) continue;
    Arguments arguments = make_arguments(op, type, some_shapes(), Layout::kStrided, random);
    draw_wild_scalars(op, arguments, random);
    EXPECT_TRUE(computes(op, arguments));
  }
}

TEST_P(Results, AreRightForBroadcastInputs) {
  for (const aclDataType type : op.types) {
    if (takes(op, type)) {
      EXPECT_TRUE(computes(op, make_arguments(op, type, some_shapes(), Layout::kBroadcast, random)));
    }
  }
}

TEST_P(Results, AreRightWhenTheOutputIsAnInput) {
  Arguments arguments = make_arguments(op, ACL_FLOAT, some_shapes(), Layout::kStrided, random);
  for (size_t p = 0; p < arguments.size(); ++p) {
    if (op.parameters[p].role != Role::kTensor && op.parameters[p].role != Role::kList) continue;
    Arguments aliased = arguments;
    aliased[op.output()] = arguments[p];
    EXPECT_TRUE(computes(op, aliased));
  }
}

TEST_P(Results, OfEmptyTensorsNeedNoMemory) {
  Arguments arguments = make_arguments(op, ACL_FLOAT, {{2, 0, 3}, {0}}, Layout::kDense, random);
  for (Argument& argument : arguments) {
    for (View& view : views_of(argument)) {
      if (count_of(view.shape) == 0) view.buffer = nullptr;
    }
  }
  EXPECT_TRUE(computes(op, arguments));
}

INSTANTIATE_TEST_SUITE_P(Table, Results, testing::ValuesIn(operator_table()), testing::PrintToStringParamName());

class MixedTypes : public testing::TestWithParam<Operator> {};

TEST_P(MixedTypes, AreDeducedOrRefused) {
  Random random;
  const Operator& op = GetParam();
  for (int round = 0; round < 20; ++round) {
    Arguments arguments = make_arguments(op, ACL_FLOAT, {random.shape(80)}, Layout::kBroadcast, random);
    draw_mixed_types(op, arguments, random);
    EXPECT_TRUE(computes_or_refuses(op, arguments));
  }
}

std::vector<Operator> operators_on_tensors() {
  std::vector<Operator> operators = operator_table();
  std::erase_if(operators, [](const Operator& op) { return op.is_foreach(); });
  return operators;
}

INSTANTIATE_TEST_SUITE_P(Table, MixedTypes, testing::ValuesIn(operators_on_tensors()),
                         testing::PrintToStringParamName());

// The names in the string table of the operator library.
std::set<std::string> exported_operators() {
  Dl_info library{};
  dladdr(dlsym(RTLD_DEFAULT, "aclnnMuls"), &library);
  std::ifstream file(library.dli_fname, std::ios::binary);
  const std::regex phase_one("acl(?:nn)?(\\w+)GetWorkspaceSize");
  // tests/collective has these.
  const std::regex communicates("AllReduce|AllGather|ReduceScatter|AlltoAll|Distribute");
  std::set<std::string> names;
  std::smatch found;
  for (std::string text; std::getline(file, text, '\0');) {
    if (text.starts_with("acl") && std::regex_match(text, found, phase_one) && !std::regex_search(text, communicates))
      names.insert(found[1]);
  }
  return names;
}

TEST(Table, HasEveryExportedOperator) {
  // These are not element-wise, and have test files of their own.
  std::set<std::string> tested{"ForeachNorm", "ForeachNonFiniteCheckAndUnscale", "ApplyAdamWV2"};
  for (const Operator& op : operator_table()) tested.insert(op.name);
  // tests/oracle has the others, and insists on all of them.
  for (const Sample& sample : samples()) tested.emplace(sample.op);
  EXPECT_EQ(exported_operators(), tested);
}

}  // namespace
}  // namespace foothill::test
