// The few wrappers that an AscendCL program usually starts with. Nothing here is particular to Foothill.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <utility>
#include <vector>

#include "acl/acl.h"
#include "aclnn/acl_meta.h"

#define CHECK_ACL(call) check_status(call, #call)

// Runs both phases of an operator, as in RUN(device, aclnnMuls, x, Scalar(2.0), out).
#define RUN(device, op, ...) (device).run(#op, op##GetWorkspaceSize, op, __VA_ARGS__)

using Shape = std::vector<int64_t>;

inline void check_status(int status, const char* what) {
  if (status == ACL_SUCCESS) return;
  const char* message = aclGetRecentErrMsg();
  std::fprintf(stderr, "%s failed with %d: %s\n", what, status, message != nullptr ? message : "");
  std::exit(EXIT_FAILURE);
}

inline std::shared_ptr<void> allocate(size_t bytes) {
  void* memory = nullptr;
  CHECK_ACL(aclrtMalloc(&memory, bytes, ACL_MEM_MALLOC_HUGE_FIRST));
  return {memory, aclrtFree};
}

// Device 0 and one stream. It has to outlive every tensor.
class Device {
 public:
  Device() {
    CHECK_ACL(aclInit(nullptr));
    CHECK_ACL(aclrtSetDevice(0));
    CHECK_ACL(aclrtCreateStream(&stream_));
  }

  ~Device() {
    synchronize();
    workspace_.reset();
    CHECK_ACL(aclrtDestroyStream(stream_));
    CHECK_ACL(aclrtResetDevice(0));
    CHECK_ACL(aclFinalize());
  }

  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;

  aclrtStream stream() const { return stream_; }
  void synchronize() const { CHECK_ACL(aclrtSynchronizeStream(stream_)); }

  // Queues an operator and returns at once. Its tensors' memory must last until the next synchronize().
  template <class PhaseOne, class PhaseTwo, class... Arguments>
  void run(const char* name, PhaseOne phase_one, PhaseTwo phase_two, const Arguments&... arguments) {
    uint64_t size = 0;
    aclOpExecutor* executor = nullptr;
    check_status(phase_one(arguments..., &size, &executor), name);
    // Calls on one stream run in order, so they can share a workspace.
    if (size > workspace_size_) {
      synchronize();
      workspace_ = allocate(size);
      workspace_size_ = size;
    }
    check_status(phase_two(workspace_.get(), size, executor, stream_), name);
  }

 private:
  aclrtStream stream_ = nullptr;
  std::shared_ptr<void> workspace_;
  uint64_t workspace_size_ = 0;
};

// A view of device memory. Copies and slices share that memory.
class Tensor {
 public:
  // Row-major and uninitialised.
  Tensor(aclDataType type, Shape shape) : type_(type), shape_(std::move(shape)), memory_(allocate(bytes())) {
    lay_out(shape_);
  }

  Tensor(Shape shape, const std::vector<float>& values) : Tensor(ACL_FLOAT, std::move(shape)) {
    CHECK_ACL(aclrtMemcpy(data(), bytes(), values.data(), values.size() * sizeof(float), ACL_MEMCPY_HOST_TO_DEVICE));
  }

  operator aclTensor*() const { return descriptor_.get(); }  // NOLINT(google-explicit-constructor)

  const Shape& shape() const { return shape_; }
  void* data() const { return memory_.get(); }

  size_t bytes() const {
    size_t total = aclDataTypeSize(type_);
    for (const int64_t size : shape_) total *= size;
    return total;
  }

  Tensor slice(size_t dimension, int64_t start, int64_t length) const {
    Tensor part = *this;
    part.shape_[dimension] = length;
    part.offset_ += start * strides_[dimension];
    part.descriptor_.reset(part.describe(), aclDestroyTensor);
    return part;
  }

  // Of a row-major tensor with as many elements.
  Tensor reshaped(Shape shape) const {
    Tensor other = *this;
    other.lay_out(std::move(shape));
    return other;
  }

  // Waits for the stream and downloads a whole FLOAT tensor.
  std::vector<float> read(const Device& device) const {
    device.synchronize();
    std::vector<float> values(bytes() / sizeof(float));
    CHECK_ACL(aclrtMemcpy(values.data(), bytes(), data(), bytes(), ACL_MEMCPY_DEVICE_TO_HOST));
    return values;
  }

  // A new descriptor, which the caller owns.
  aclTensor* describe() const {
    int64_t storage = offset_ + 1;
    for (size_t d = 0; d < shape_.size(); ++d) storage += (shape_[d] - 1) * strides_[d];
    return aclCreateTensor(shape_.data(), shape_.size(), type_, strides_.data(), offset_, ACL_FORMAT_ND, &storage, 1,
                           data());
  }

 private:
  void lay_out(Shape shape) {
    shape_ = std::move(shape);
    strides_.assign(shape_.size(), 1);
    for (size_t d = shape_.size(); d > 1; --d) strides_[d - 2] = strides_[d - 1] * shape_[d - 1];
    descriptor_.reset(describe(), aclDestroyTensor);
  }

  aclDataType type_;
  Shape shape_;
  Shape strides_;
  int64_t offset_ = 0;
  std::shared_ptr<void> memory_;
  std::shared_ptr<aclTensor> descriptor_;
};

class TensorList {
 public:
  TensorList(std::initializer_list<Tensor> members) : TensorList(std::vector<Tensor>(members)) {}

  explicit TensorList(std::vector<Tensor> members) : members_(std::move(members)) {
    // A list owns its members' descriptors, so it gets new ones.
    std::vector<aclTensor*> descriptors(members_.size());
    for (size_t i = 0; i < members_.size(); ++i) descriptors[i] = members_[i].describe();
    list_.reset(aclCreateTensorList(descriptors.data(), descriptors.size()), aclDestroyTensorList);
  }

  operator aclTensorList*() const { return list_.get(); }  // NOLINT(google-explicit-constructor)

  const std::vector<Tensor>& members() const { return members_; }

 private:
  std::vector<Tensor> members_;
  std::shared_ptr<aclTensorList> list_;
};

class Scalar {
 public:
  explicit Scalar(double value) : scalar_(aclCreateScalar(&value, ACL_DOUBLE), aclDestroyScalar) {}
  explicit Scalar(int64_t value) : scalar_(aclCreateScalar(&value, ACL_INT64), aclDestroyScalar) {}
  explicit Scalar(bool value) : scalar_(aclCreateScalar(&value, ACL_BOOL), aclDestroyScalar) {}

  operator aclScalar*() const { return scalar_.get(); }  // NOLINT(google-explicit-constructor)

 private:
  std::shared_ptr<aclScalar> scalar_;
};
