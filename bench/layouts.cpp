// A product of FLOAT matrices that are broadcast or sliced, for rows of several lengths.
#include <fmt/format.h>

#include "aclnnop/aclnn_ops_math.h"
#include "groups.h"

namespace foothill::bench {
namespace {

Tensor ones(const Shape& shape) { return {shape, std::vector<float>(shape[0] * shape[1], 1)}; }

void measure_matrix(Device& device, Report& report, int64_t rows, int64_t columns) {
  const Tensor x = ones({rows, columns});
  const Tensor out = ones({rows, columns});
  const auto measure = [&](const char* name, const Shape& factor_shape, int64_t used) {
    const std::string label = fmt::format("{} [{}, {}]", name, rows, columns);
    if (!report.wants(label)) return;
    const Tensor factor = ones(factor_shape);
    const Tensor part = x.slice(1, 0, used);
    const Tensor out_part = out.slice(1, 0, used);
    const Work ours = [&] {
      RUN(device, aclnnMul, part, factor, out_part);
      device.synchronize();
    };
    report.measure(label, Unit::gigabytes_per_second(2.0 * static_cast<double>(part.bytes())), ours,
                   peer::matrix_product(x.shape(), used, factor_shape));
  };
  measure("by a row", {1, columns}, columns);
  measure("by a column", {rows, 1}, columns);
  measure("sliced", {1, 1}, columns * 3 / 4);
}

}  // namespace

void layouts(Device& device, Report& report) {
  for (const int64_t count : {1 << 20, 1 << 24}) {
    for (const int64_t columns : {4, 64, 196, 768, 3136})
      measure_matrix(device, report, report.sized(count) / columns, columns);
  }
}

}  // namespace foothill::bench
