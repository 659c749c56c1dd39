// A small correct call of each operator that tests/oracle has, for tests that need one to start from.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "acl/acl_base.h"

namespace foothill::test {

// The parameter says which fields count.
struct SampleArgument {
  std::vector<int64_t> numbers{};  // a tensor's shape, an array, or one integer
  aclDataType type = ACL_FLOAT;
  double real = 0;
  std::string text{};
  std::vector<std::vector<int64_t>> members{};  // the shapes of a list
  bool null = false;
};

struct Sample {
  std::string op;
  std::vector<SampleArgument> arguments;
};

const std::vector<Sample>& samples();

}  // namespace foothill::test
