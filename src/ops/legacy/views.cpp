// Legacy operators that copy a view of their input.
#include "ops/legacy/adapter.h"

namespace foothill::ops {
namespace {

void identity(const Adapted& call) { call.out() = call.in("x"); }

}  // namespace

std::vector<Operator> view_adapters() {
  return adapters({
      {"Identity", "x -> y", "a copy, in the stored format of y", identity},
      {"Transpose", "x, ints perm -> y", "Permute(x, perm, y)"},
      {"LessEqual", "x1, x2 -> y", "LeTensor(x1, x2, y)"},
  });
}

}  // namespace foothill::ops
