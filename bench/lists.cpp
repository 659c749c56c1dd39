// Many calls or many tensors between two synchronisations.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "aclnnop/aclnn_ops_math.h"
#include "data.h"
#include "groups.h"

namespace foothill::bench {
namespace {

using Lists = std::vector<TensorList>;

// As PyTorch's plug-in cuts a list, with a call for each piece.
Lists in_chunks(const std::vector<Tensor>& tensors, int64_t most) {
  Lists chunks;
  for (int64_t first = 0; first < std::ssize(tensors); first += most) {
    chunks.emplace_back(
        std::vector(tensors.begin() + first, tensors.begin() + std::min(first + most, std::ssize(tensors))));
  }
  return chunks;
}

std::shared_ptr<aclScalarList> repeated(double value, size_t count) {
  std::vector<aclScalar*> members(count);
  for (aclScalar*& member : members) member = aclCreateScalar(&value, ACL_DOUBLE);
  return {aclCreateScalarList(members.data(), count), aclDestroyScalarList};
}

// The element counts of GPT-2's 148 tensors, 124 million in all.
std::vector<int64_t> gpt2_parameters(const Report& report) {
  constexpr int64_t kWidth = 768;
  std::vector<int64_t> counts{50257 * kWidth, 1024 * kWidth, kWidth, kWidth};
  for (int layer = 0; layer < 12; ++layer) {
    for (const int64_t rows : {int64_t{1}, int64_t{1}, 3 * kWidth, int64_t{3}, kWidth, int64_t{1}, int64_t{1},
                               int64_t{1}, 4 * kWidth, int64_t{4}, 4 * kWidth, int64_t{1}}) {
      counts.push_back(rows * kWidth);
    }
  }
  for (int64_t& count : counts) count = report.sized(count);
  return counts;
}

// Parameters, gradients, both moments and a temporary.
struct Model {
  std::vector<Tensor> p, g, m, v, d;
};

// The calls that PyTorch's plug-in makes for AdamW in its foreach mode, with its chunk sizes.
Work eight_operator_step(Device& device, const Model& model) {
  const Lists p48 = in_chunks(model.p, 48), m24 = in_chunks(model.m, 24), g24 = in_chunks(model.g, 24),
              v48 = in_chunks(model.v, 48), v16 = in_chunks(model.v, 16), g16 = in_chunks(model.g, 16),
              v24 = in_chunks(model.v, 24), d24 = in_chunks(model.d, 24), d50 = in_chunks(model.d, 50),
              d48 = in_chunks(model.d, 48);
  return [=, &device, &model] {
    const double root = std::sqrt(1 - std::pow(AdamW::kBeta2, AdamW::kStep));
    const Scalar step_size(-AdamW::kRate / (1 - std::pow(AdamW::kBeta1, AdamW::kStep)));
    for (const TensorList& p : p48)
      RUN(device, aclnnForeachMulScalarV2, p, Scalar(1 - AdamW::kRate * AdamW::kDecay), p);
    for (size_t i = 0; i < m24.size(); ++i)
      RUN(device, aclnnForeachLerpScalar, m24[i], g24[i], Scalar(1 - AdamW::kBeta1), m24[i]);
    for (const TensorList& v : v48) RUN(device, aclnnForeachMulScalarV2, v, Scalar(AdamW::kBeta2), v);
    for (size_t i = 0; i < v16.size(); ++i)
      RUN(device, aclnnForeachAddcmulScalarV2, v16[i], g16[i], g16[i], Scalar(1 - AdamW::kBeta2), v16[i]);
    for (size_t i = 0; i < v24.size(); ++i) RUN(device, aclnnForeachSqrt, v24[i], d24[i]);
    for (const TensorList& d : d50)
      RUN(device, aclnnForeachDivScalarList, d, repeated(root, d.members().size()).get(), d);
    for (const TensorList& d : d48) RUN(device, aclnnForeachAddScalarV2, d, Scalar(AdamW::kEpsilon), d);
    for (size_t i = 0; i < model.p.size(); ++i)
      RUN(device, aclnnInplaceAddcdiv, model.p[i], model.m[i], model.d[i], step_size);
    device.synchronize();
  };
}

Work one_operator_step(Device& device, const Model& model) {
  return [&device, &model, taken = Tensor({1}, std::vector<float>{AdamW::kStep - 1})] {
    for (size_t i = 0; i < model.p.size(); ++i) {
      RUN(device, aclnnApplyAdamWV2, model.p[i], model.m[i], model.v[i], nullptr, model.g[i], taken,
          static_cast<float>(AdamW::kRate), static_cast<float>(AdamW::kBeta1), static_cast<float>(AdamW::kBeta2),
          static_cast<float>(AdamW::kDecay), static_cast<float>(AdamW::kEpsilon), false, false);
    }
    device.synchronize();
  };
}

}  // namespace

void small_calls(Device& device, Report& report) {
  constexpr int kCalls = 1000;
  constexpr int64_t kCount = 16;
  Source source(device);
  const Tensor x = source.vector(kCount);
  // Each call has its own output, so that none can be dropped as overwritten.
  const std::vector<Tensor> outs = source.vectors(std::vector(kCalls, kCount));
  const Scalar factor(kFactor);
  const Work ours = [&] {
    for (const Tensor& out : outs) RUN(device, aclnnMuls, x, factor, out);
    device.synchronize();
  };
  report.measure("Muls of 16 elements, per queued call", Unit::nanoseconds_each(kCalls), ours,
                 peer::small_products(kCalls, kCount));
  const Work described = [&] {
    for (const Tensor& out : outs) {
      double value = kFactor;
      aclScalar* scalar = aclCreateScalar(&value, ACL_DOUBLE);
      const std::array tensors{x.describe(), out.describe()};
      RUN(device, aclnnMuls, tensors[0], scalar, tensors[1]);
      for (aclTensor* tensor : tensors) aclDestroyTensor(tensor);
      aclDestroyScalar(scalar);
    }
    device.synchronize();
  };
  report.measure("the same, with descriptors made and destroyed", Unit::nanoseconds_each(kCalls), described,
                 peer::small_products(kCalls, kCount));
}

void small_tensors(Device& device, Report& report) {
  constexpr int kMembers = 1000;
  constexpr int64_t kCount = 256;
  Source source(device);
  const TensorList x(source.vectors(std::vector(kMembers, kCount)));
  const TensorList y(source.vectors(std::vector(kMembers, kCount)));
  const Scalar alpha(1e-9);
  const auto measure = [&](const std::string& name, const Work& queue) {
    const Work ours = [&] {
      queue();
      device.synchronize();
    };
    report.measure(name + " of 1,000 x 256 elements", Unit::microseconds_each(1), ours,
                   peer::list_operator(name, kMembers, kCount));
  };
  measure("ForeachAddListV2", [&] { RUN(device, aclnnForeachAddListV2, x, y, alpha, x); });
  measure("ForeachSqrt", [&] { RUN(device, aclnnForeachSqrt, x, x); });
}

void adamw_step(Device& device, Report& report) {
  const std::vector<int64_t> counts = gpt2_parameters(report);
  Source source(device);
  const auto make = [&] { return source.vectors(counts); };
  const Model model{make(), make(), make(), make(), make()};
  const peer::Optimizers theirs = peer::adamw(counts);
  const Work chain = eight_operator_step(device, model);
  report.measure("eight operators, beside foreach AdamW", Unit::milliseconds(), chain, theirs.foreach);
  if (theirs.fused) report.measure("eight operators, beside fused AdamW", Unit::milliseconds(), chain, theirs.fused);
  report.measure("ApplyAdamWV2, beside fused AdamW", Unit::milliseconds(), one_operator_step(device, model),
                 theirs.fused);
}

// If planning is linear in the length of the queue, the two figures are about equal.
void long_chains(Device& device, Report& report) {
  constexpr int64_t kCount = 16384;
  for (const int members : {1000, 10000}) {
    const std::string label = fmt::format("3 operators, per tensor of {}", members);
    if (!report.wants(label)) continue;
    const std::vector<Tensor> tensors = Source(device).vectors(std::vector(members, kCount));
    const Lists long_chunks = in_chunks(tensors, 48);
    const Lists short_chunks = in_chunks(tensors, 24);
    const Scalar factor(kFactor);
    const Work ours = [&] {
      for (const TensorList& x : long_chunks) RUN(device, aclnnForeachMulScalarV2, x, factor, x);
      for (const TensorList& x : long_chunks) RUN(device, aclnnForeachAddScalarV2, x, factor, x);
      for (const TensorList& x : short_chunks) RUN(device, aclnnForeachSqrt, x, x);
      device.synchronize();
    };
    report.measure(label, Unit::microseconds_each(members), ours, peer::list_operator("chain", members, kCount));
  }
}

}  // namespace foothill::bench
