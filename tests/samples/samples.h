// A small correct call of each composite operator, for tests that need one to start from. tests/oracle checks results.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "acl/acl_base.h"

namespace foothill::test {

// What it means follows from the parameter: a tensor's shape, which serves a list of one too, an array, or one number.
struct SampleArgument {
  std::vector<int64_t> numbers{};
  aclDataType type = ACL_FLOAT;
  const char* text = "";
  bool null = false;
};

struct Sample {
  std::string_view op;
  std::vector<SampleArgument> arguments;
};

const std::vector<Sample>& samples();

}  // namespace foothill::test
