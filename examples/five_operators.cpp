// Calls each of the five core operators once, and prints what goes in and what comes out.
#include <cstdio>

#include "aclnnop/aclnn_addcdiv.h"
#include "aclnnop/aclnn_div.h"
#include "aclnnop/aclnn_foreach_add_list_v2.h"
#include "aclnnop/aclnn_foreach_sqrt.h"
#include "aclnnop/aclnn_mul.h"
#include "device.h"

namespace {

void print(const Device& device, const char* label, const TensorList& tensors) {
  std::printf("%-34s", label);
  for (const Tensor& tensor : tensors.members()) {
    const char* separator = " [";
    for (const float value : tensor.read(device)) {
      std::printf("%s%g", separator, value);
      separator = ", ";
    }
    std::printf("]");
  }
  std::printf("\n");
}

void run_tensor_operators(Device& device) {
  const Tensor x({2, 3}, {1, 2, 3, 4, 5, 6});
  const Tensor out(ACL_FLOAT, {2, 3});
  print(device, "x", {x});

  RUN(device, aclnnMuls, x, Scalar(1.5), out);
  print(device, "Muls: x * 1.5", {out});

  RUN(device, aclnnDivs, x, Scalar(4.0), out);
  print(device, "Divs: x / 4", {out});

  // A row and a column, which broadcast to the shape of x.
  const Tensor row({3}, {10, 20, 30});
  const Tensor column({2, 1}, {2, 5});
  print(device, "row", {row});
  print(device, "column", {column});
  RUN(device, aclnnAddcdiv, x, row, column, Scalar(0.5), out);
  print(device, "Addcdiv: x + 0.5 * (row / column)", {out});
}

void run_list_operators(Device& device) {
  const TensorList a{Tensor({3}, {1, 5, 10}), Tensor({2}, {0.25, 100})};
  const TensorList b{Tensor({3}, {4, 10, 27}), Tensor({2}, {1, 22})};
  const TensorList sums{Tensor(ACL_FLOAT, {3}), Tensor(ACL_FLOAT, {2})};
  const TensorList roots{Tensor(ACL_FLOAT, {3}), Tensor(ACL_FLOAT, {2})};
  print(device, "a", a);
  print(device, "b", b);

  // The stream keeps these two in order, with no wait between them.
  RUN(device, aclnnForeachAddListV2, a, b, Scalar(2.0), sums);
  RUN(device, aclnnForeachSqrt, sums, roots);
  print(device, "ForeachAddListV2: a + 2 * b", sums);
  print(device, "ForeachSqrt: sqrt(a + 2 * b)", roots);
}

}  // namespace

int main() {
  Device device;
  run_tensor_operators(device);
  std::printf("\n");
  run_list_operators(device);
}
