// A card's libraries in small, with no part of Foothill. Each of its operators misbehaves in a way of its own.
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "acl/acl.h"
#include "aclnn/acl_meta.h"

struct aclTensor {
  aclDataType type;
  int64_t count;
  void* address;
};

namespace {

// This lasts from one process to the next, until the file is removed.
constexpr const char* kBrokenDevice = "broken-device";

const char* message = nullptr;
int fault = ACL_SUCCESS;
bool is_damaged = false;
const aclTensor* input = nullptr;
const aclTensor* output = nullptr;

aclnnStatus plan_floats(const aclTensor* self, const aclTensor* out) {
  std::puts("aclnnChatter,FLOAT,ran,0,agree,");
  std::fputs("chatter\n", stderr);
  std::fflush(stdout);
  if (is_damaged) std::raise(SIGSEGV);
  input = self;
  output = out;
  return self->type == ACL_FLOAT ? ACLNN_SUCCESS : ACLNN_ERR_PARAM_INVALID;
}

aclnnStatus write_each(float (*function)(float)) {
  if (access(kBrokenDevice, F_OK) == 0) fault = 507035;
  for (int64_t i = 0; i < input->count; ++i)
    static_cast<float*>(output->address)[i] = function(static_cast<float*>(input->address)[i]);
  return ACLNN_SUCCESS;
}

aclnnStatus refuse_with_markup() {
  message = "=1+1,\"quoted\";\r\n```\n# @someone <b>\x1b[2J\xff";
  return 561103;
}

aclnnStatus break_device() {
  if (std::FILE* file = std::fopen(kBrokenDevice, "w")) std::fclose(file);
  fault = 507035;
  return ACLNN_SUCCESS;
}

aclnnStatus hang() {
  const char* marker = std::getenv("MOCK_HANGING");
  if (std::FILE* file = marker != nullptr ? std::fopen(marker, "w") : nullptr) {
    std::fprintf(file, "%d\n", getpid());
    std::fclose(file);
  }
  for (;;) pause();
}

}  // namespace

// An operator of one input, with what its second phase does for FLOAT.
#define MOCK_OPERATOR(name, action)                                                                                   \
  aclnnStatus aclnn##name##GetWorkspaceSize(const aclTensor* self, aclTensor* out) { return plan_floats(self, out); } \
  aclnnStatus aclnn##name() { return (action); }

extern "C" {

MOCK_OPERATOR(Neg, write_each([](float x) { return -x; }))
MOCK_OPERATOR(Abs, write_each([](float x) { return x < 0 ? -x : x + 0.5F; }))
MOCK_OPERATOR(Sin, std::raise(SIGSEGV))
MOCK_OPERATOR(Sinh, (std::exit(3), 0))
MOCK_OPERATOR(Cos, hang())
MOCK_OPERATOR(Tan, refuse_with_markup())
// The stream stays in error.
MOCK_OPERATOR(Exp, (fault = 507035, 0))
// The next call pays for it.
MOCK_OPERATOR(Relu, (is_damaged = true, write_each([](float x) { return x < 0 ? 0 : x; })))
MOCK_OPERATOR(Tanh, break_device())

// As if the guess had a parameter too many, so that an address is taken for the size.
aclnnStatus aclnnSqrtGetWorkspaceSize(const aclTensor* /*self*/, aclTensor* /*out*/, uint64_t* size) {
  *size = uint64_t{1} << 46;
  return ACLNN_SUCCESS;
}
aclnnStatus aclnnSqrt() { return ACLNN_SUCCESS; }

aclnnStatus aclnnLogGetWorkspaceSize() { return refuse_with_markup(); }
aclnnStatus aclnnLog() { return ACLNN_SUCCESS; }

aclError aclInit(const char* /*configPath*/) { return ACL_SUCCESS; }
aclError aclFinalize() { return ACL_SUCCESS; }
aclError aclrtSetDevice(int32_t deviceId) {
  if (deviceId <= 1) return ACL_SUCCESS;
  message = "there are two devices";
  return 107001;
}
aclError aclrtResetDevice(int32_t /*deviceId*/) { return ACL_SUCCESS; }
aclError aclrtCreateStream(aclrtStream* /*stream*/) { return ACL_SUCCESS; }
aclError aclrtDestroyStream(aclrtStream /*stream*/) { return ACL_SUCCESS; }
aclError aclrtSynchronizeStream(aclrtStream /*stream*/) { return fault; }
const char* aclrtGetSocName() { return "Ascend910B4"; }
const char* aclGetRecentErrMsg() { return std::exchange(message, nullptr); }

aclError aclrtMalloc(void** devPtr, size_t size, aclrtMemMallocPolicy /*policy*/) {
  if (std::getenv("MOCK_FULL") != nullptr || size > uint64_t{1} << 40) return 207001;
  *devPtr = std::malloc(size);
  return ACL_SUCCESS;
}
aclError aclrtFree(void* devPtr) {
  std::free(devPtr);
  return ACL_SUCCESS;
}
aclError aclrtMemcpy(void* dst, size_t /*destMax*/, const void* src, size_t count, aclrtMemcpyKind /*kind*/) {
  std::memcpy(dst, src, count);
  return ACL_SUCCESS;
}

aclTensor* aclCreateTensor(const int64_t* /*viewDims*/, uint64_t /*viewDimsNum*/, aclDataType dataType,
                           const int64_t* /*stride*/, int64_t /*offset*/, aclFormat /*format*/,
                           const int64_t* storageDims, uint64_t /*storageDimsNum*/, void* tensorData) {
  return new aclTensor{dataType, storageDims[0], tensorData};
}
aclnnStatus aclDestroyTensor(const aclTensor* tensor) {
  delete tensor;
  return ACLNN_SUCCESS;
}

}  // extern "C"
