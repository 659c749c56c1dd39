// The inexact functions of one FLOAT, each with its reference from the C library in double precision.
#pragma once

#include <string>
#include <vector>

#include "support/call.h"

namespace foothill::test {

struct Function {
  std::string name;
  aclnnStatus (*queue)(aclrtStream, const View& x, const View& out);
  double (*exact)(double);
  // In ULP. It may grow with the size of x, but not fall.
  double (*bound)(double x);
  // For the periodic functions.
  double (*from_sine_and_cosine)(double, double) = nullptr;
};

const std::vector<Function>& swept_functions();

}  // namespace foothill::test
