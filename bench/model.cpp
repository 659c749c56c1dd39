// The parts of a model in the sizes that a GPU is judged by. bench/gpu/pytorch.py has PyTorch's side of each.
#include <fmt/format.h>

#include "aclnnop/aclnn_batch_matmul.h"
#include "aclnnop/aclnn_mm.h"
#include "aclnnop/aclnn_ops_math.h"
#include "aclnnop/aclnn_rms_norm.h"
#include "aclnnop/aclnn_silu.h"
#include "aclnnop/aclnn_softmax.h"
#include "data.h"
#include "groups.h"

namespace foothill::bench {
namespace {

constexpr int64_t kWidth = 4096;
constexpr int64_t kHidden = 11008;
constexpr int64_t kHeads = 32;
constexpr int64_t kCachedKeys = 1024;
constexpr double kEpsilon = 1e-5;
constexpr int8_t kKeepType = 0;

void row_norms(Device& device, Report& report, aclDataType type, const char* type_name) {
  Source source(device);
  const int64_t width = report.sized(kWidth);
  const int64_t mebibytes = report.sized(256);
  const int64_t rows = (mebibytes << 20) / width / static_cast<int64_t>(aclDataTypeSize(type));
  const Tensor x = source.vector(rows * width, type).reshaped({rows, width});
  const Tensor gamma = source.vector(width, type);
  const Tensor out(type, x.shape());
  const Tensor scales(ACL_FLOAT, {rows, 1});
  const Unit unit = Unit::gigabytes_per_second(2.0 * static_cast<double>(x.bytes()));
  report.measure(fmt::format("RmsNorm {} {} MiB", type_name, mebibytes), unit, [&] {
    RUN(device, aclnnRmsNorm, x, gamma, kEpsilon, out, scales);
    device.synchronize();
  });
  report.measure(fmt::format("Softmax {} {} MiB", type_name, mebibytes), unit, [&] {
    RUN(device, aclnnSoftmax, x, int64_t{1}, out);
    device.synchronize();
  });
}

void large_product(Device& device, Report& report, aclDataType type, const char* type_name) {
  Source source(device);
  const int64_t width = report.sized(kWidth);
  const auto matrix = [&] { return source.vector(width * width, type).reshaped({width, width}); };
  const Tensor a = matrix(), b = matrix(), out = matrix();
  report.measure(fmt::format("Mm {} of side {}", type_name, width), Unit::milliseconds(), [&] {
    RUN(device, aclnnMm, a, b, out, kKeepType);
    device.synchronize();
  });
}

// One token through a layer with the sizes of Llama 7B, in BFLOAT16.
void decoder_layer(Device& device, Report& report) {
  const int64_t width = report.sized(kWidth), hidden = report.sized(kHidden), head_size = width / kHeads;
  Source source(device, {-0.02, 0.02});
  const auto make = [&](int64_t batch, int64_t rows, int64_t columns) {
    return source.vector(batch * rows * columns, ACL_BF16)
        .reshaped(batch > 1 ? Shape{batch, rows, columns} : Shape{rows, columns});
  };
  const Tensor x = make(1, 1, width), gamma = source.vector(width, ACL_BF16), scale(ACL_FLOAT, {1, 1});
  const Tensor to_query = make(1, width, width), from_heads = make(1, width, width);
  const Tensor keys = make(kHeads, head_size, kCachedKeys), values = make(kHeads, kCachedKeys, head_size);
  const Tensor to_gate = make(1, width, hidden), to_up = make(1, width, hidden), down = make(1, hidden, width);
  const Tensor normed = make(1, 1, width), heads = make(1, 1, width), sum = make(1, 1, width), out = make(1, 1, width);
  const Tensor by_head = heads.reshaped({kHeads, 1, head_size}), scores = make(kHeads, 1, kCachedKeys);
  const Tensor gate = make(1, 1, hidden), up = make(1, 1, hidden);
  const Scalar one(1.0);
  const auto layer = [&] {
    RUN(device, aclnnRmsNorm, x, gamma, kEpsilon, normed, scale);
    RUN(device, aclnnMm, normed, to_query, heads, kKeepType);
    RUN(device, aclnnBatchMatMul, by_head, keys, scores, kKeepType);
    RUN(device, aclnnSoftmax, scores, int64_t{2}, scores);
    RUN(device, aclnnBatchMatMul, scores, values, by_head, kKeepType);
    RUN(device, aclnnMm, heads, from_heads, sum, kKeepType);
    RUN(device, aclnnAdd, sum, x, one, sum);
    RUN(device, aclnnRmsNorm, sum, gamma, kEpsilon, normed, scale);
    RUN(device, aclnnMm, normed, to_gate, gate, kKeepType);
    RUN(device, aclnnMm, normed, to_up, up, kKeepType);
    RUN(device, aclnnSilu, gate, gate);
    RUN(device, aclnnMul, gate, up, gate);
    RUN(device, aclnnMm, gate, down, out, kKeepType);
    RUN(device, aclnnAdd, out, sum, one, out);
  };
  layer();  // so that the workspace need not grow in the capture
  aclmdlRI graph = nullptr;
  CHECK_ACL(aclmdlRICaptureBegin(device.stream(), ACL_MODEL_RI_CAPTURE_MODE_GLOBAL));
  layer();
  CHECK_ACL(aclmdlRICaptureEnd(device.stream(), &graph));
  report.measure("a replayed decoder layer", Unit::microseconds_each(1), [&] {
    CHECK_ACL(aclmdlRIExecuteAsync(graph, device.stream()));
    device.synchronize();
  });
  CHECK_ACL(aclmdlRIDestroy(graph));
}

}  // namespace

void model_parts(Device& device, Report& report) {
  for (const auto& [type, name] : {std::pair(ACL_FLOAT, "FLOAT"), std::pair(ACL_BF16, "BFLOAT16")}) {
    row_norms(device, report, type, name);
    large_product(device, report, type, name);
  }
  decoder_layer(device, report);
}

}  // namespace foothill::bench
