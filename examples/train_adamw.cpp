// Fits a cubic to samples of a curve, by mixed-precision training: the forward and backward passes are in FLOAT16,
// the weights and AdamW's state in FLOAT, and a loss scale keeps small gradients from vanishing.
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "aclnnop/aclnn_ops_math.h"
#include "device.h"

namespace {

constexpr int64_t kTerms = 4;
constexpr int64_t kSamples = 256;
constexpr int kSteps = 160;

float curve(float x) { return 0.5F - 2 * x + 1.5F * x * x + 0.75F * x * x * x; }

Tensor zeros(Device& device, aclDataType type, const Shape& shape) {
  const Tensor tensor(type, shape);
  RUN(device, aclnnInplaceZero, tensor);
  return tensor;
}

Tensor upload_as_float16(Device& device, const Shape& shape, const std::vector<float>& values) {
  const Tensor wide(shape, values);
  const Tensor narrow(ACL_FLOAT16, shape);
  RUN(device, aclnnCast, wide, ACL_FLOAT16, narrow);
  device.synchronize();  // `wide` is about to be freed
  return narrow;
}

// Sums along a dimension whose size is a power of two, by folding it in half in place.
Tensor fold(Device& device, Tensor tensor, size_t dimension) {
  for (int64_t half = tensor.shape()[dimension] / 2; half > 0; half /= 2) {
    const Tensor upper = tensor.slice(dimension, half, half);
    tensor = tensor.slice(dimension, 0, half);
    RUN(device, aclnnInplaceAdd, tensor, upper, Scalar(1.0));
  }
  return tensor;
}

class Trainer {
 public:
  // `powers` has a row for each term, and both have a column for each sample.
  Trainer(Device& device, Tensor powers, Tensor targets)
      : device_(device), powers_(std::move(powers)), targets_(std::move(targets)) {}

  // Returns false if the gradients overflowed, in which case the weights stay and the loss scale is halved.
  bool step() {
    forward();
    backward();
    RUN(device_, aclnnInplaceZero, overflowed_);
    RUN(device_, aclnnReciprocal, scale_, inverse_scale_);
    RUN(device_, aclnnForeachNonFiniteCheckAndUnscale, TensorList{gradient_}, overflowed_, inverse_scale_);
    if (overflowed_.read(device_)[0] != 0) {
      RUN(device_, aclnnInplaceMuls, scale_, Scalar(0.5));
      return false;
    }
    RUN(device_, aclnnApplyAdamWV2, weights_, mean_, variance_, nullptr, gradient_, steps_taken_, /*lr=*/0.1F,
        /*beta1=*/0.9F, /*beta2=*/0.999F, /*weightDecay=*/1e-4F, /*eps=*/1e-8F, /*amsgrad=*/false, /*maximize=*/false);
    RUN(device_, aclnnInplaceAdds, steps_taken_, Scalar(int64_t{1}), Scalar(int64_t{1}));
    return true;
  }

  // The mean squared error of the latest forward pass.
  float loss() {
    RUN(device_, aclnnForeachNorm, TensorList{errors_}, Scalar(2.0), TensorList{norm_});
    const float norm = norm_.read(device_)[0];
    return norm * norm / kSamples;
  }

  float scale() const { return scale_.read(device_)[0]; }
  std::vector<float> weights() const { return weights_.read(device_); }

 private:
  void forward() {
    RUN(device_, aclnnCast, weights_, ACL_FLOAT16, half_weights_);
    RUN(device_, aclnnMul, powers_, half_weights_, products_);
    RUN(device_, aclnnSub, fold(device_, products_, 0), targets_, Scalar(1.0), errors_);
  }

  // The gradient of scale * loss is the sum over the samples of scale * 2 / kSamples * error * power.
  void backward() {
    RUN(device_, aclnnMul, errors_, scale_, scaled_errors_);
    RUN(device_, aclnnInplaceMuls, scaled_errors_, Scalar(2.0 / kSamples));
    RUN(device_, aclnnMul, powers_, scaled_errors_, products_);
    RUN(device_, aclnnCast, fold(device_, products_, 1), ACL_FLOAT, gradient_);
  }

  Device& device_;
  Tensor powers_;
  Tensor targets_;

  Tensor weights_ = zeros(device_, ACL_FLOAT, {kTerms, 1});
  Tensor mean_ = zeros(device_, ACL_FLOAT, {kTerms, 1});
  Tensor variance_ = zeros(device_, ACL_FLOAT, {kTerms, 1});
  Tensor steps_taken_ = zeros(device_, ACL_INT64, {1});
  Tensor scale_{{1}, std::vector<float>{65536}};

  Tensor half_weights_{ACL_FLOAT16, {kTerms, 1}};
  Tensor products_{ACL_FLOAT16, {kTerms, kSamples}};
  Tensor errors_{ACL_FLOAT, {1, kSamples}};
  Tensor scaled_errors_{ACL_FLOAT16, {1, kSamples}};
  Tensor gradient_{ACL_FLOAT, {kTerms, 1}};
  Tensor inverse_scale_{ACL_FLOAT, {1}};
  Tensor overflowed_{ACL_FLOAT, {1}};
  Tensor norm_{ACL_FLOAT, {1}};
};

}  // namespace

int main() {
  std::vector<float> powers(kTerms * kSamples, 1);
  std::vector<float> targets(kSamples);
  for (int64_t sample = 0; sample < kSamples; ++sample) {
    const float x = 3 * (static_cast<float>(sample) + 0.5F) / kSamples - 1.5F;
    for (int64_t term = 1; term < kTerms; ++term)
      powers[term * kSamples + sample] = powers[(term - 1) * kSamples + sample] * x;
    targets[sample] = curve(x);
  }

  Device device;
  Trainer trainer(device, upload_as_float16(device, {kTerms, kSamples}, powers),
                  upload_as_float16(device, {1, kSamples}, targets));
  for (int step = 1; step <= kSteps; ++step) {
    if (!trainer.step()) {
      std::printf("step %3d  the gradients overflowed, so the loss scale falls to %g\n", step, trainer.scale());
    } else if (step % 20 == 0) {
      std::printf("step %3d  loss %.1e\n", step, trainer.loss());
    }
  }
  const std::vector<float> weights = trainer.weights();
  std::printf("wanted  +0.50 -2.00 x +1.50 x^2 +0.75 x^3\n");
  std::printf("fitted  %+.2f %+.2f x %+.2f x^2 %+.2f x^3\n", weights[0], weights[1], weights[2], weights[3]);
  return trainer.loss() < 1e-4F ? EXIT_SUCCESS : EXIT_FAILURE;
}
