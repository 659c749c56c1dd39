// Plays an arbitrary sequence of API calls. No call may crash, hang or leak, and each failure must leave a message.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

#include "acl/acl.h"
#include "api/operators.h"
#include "choices.h"
#include "ops/operator.h"
#include "samples/samples.h"

namespace foothill::test {
namespace {

constexpr size_t kLargestBlock = 140'000;
// So few freed blocks are all still known as such, and none can have become somebody's host memory.
constexpr int kMostSteps = 100;

void settle(int status) {
  // Indices are whatever the memory holds, so many are out of range.
  const bool internal = status / 1000 == 507 && status != ACL_ERROR_RT_VECTOR_CORE_EXCEPTION;
  const std::string_view message = aclGetRecentErrMsg();
  if ((status == 0) == message.empty() && !internal && status != ACLNN_ERR_INNER &&
      message.find("breaks a rule") == std::string_view::npos)
    return;
  std::fprintf(stderr, "status %d: %s\n", status, std::string(message).c_str());
  std::abort();
}

class Player {
 public:
  explicit Player(std::span<const uint8_t> bytes) : choose_(bytes) {}

  void play() {
    setenv("FOOTHILL_SIMD", choose_.among({"avx512", "avx2", "scalar"}), 1);
    setenv("FOOTHILL_CHECK", choose_.rarely() ? "1" : "0", 1);
    setenv("FOOTHILL_SOC", choose_.rarely() ? choose_.among({"Ascend910A", "Ascend950"}) : "", 1);
    settle(aclInit(nullptr) | aclrtSetDevice(0));
    for (int i = 0; i < 2; ++i) settle(allocate(kLargestBlock, false));
    for (int step = 0; step < kMostSteps && !choose_.empty(); ++step) {
      const size_t family = choose_.below(8);
      settle(family < 2    ? operator_call()
             : family < 4  ? sample_call()
             : family == 4 ? descriptor_call()
             : family == 5 ? memory_call()
                           : stream_call());
    }
    for (void* each : executors_) aclDestroyAclOpExecutor(static_cast<aclOpExecutor*>(each));
    for (void* each : tensor_lists_) aclDestroyTensorList(static_cast<aclTensorList*>(each));
    for (void* each : scalar_lists_) aclDestroyScalarList(static_cast<aclScalarList*>(each));
    for (void* each : tensors_) aclDestroyTensor(static_cast<aclTensor*>(each));
    for (void* each : scalars_) aclDestroyScalar(static_cast<aclScalar*>(each));
    for (void* each : arrays_) aclDestroyIntArray(static_cast<aclIntArray*>(each));
    for (void* each : flags_) aclDestroyBoolArray(static_cast<aclBoolArray*>(each));
    aclGetRecentErrMsg();
    settle(aclFinalize());
  }

 private:
  template <class Create>
  static int keep(std::vector<void*>& handles, Create create) {
    void* handle = nullptr;
    const int status = create(&handle);
    if (status == 0) handles.push_back(handle);
    return status;
  }

  static void* kept(std::vector<void*>& handles, void* handle) {
    settle(handle == nullptr ? 1 : 0);
    if (handle != nullptr) handles.push_back(handle);
    return handle;
  }

  int allocate(size_t size, bool pinned) {
    const int status = keep(blocks_, [&](void** block) {
      return pinned ? aclrtMallocHost(block, size) : aclrtMalloc(block, size, ACL_MEM_MALLOC_HUGE_FIRST);
    });
    if (status == 0) std::memset(blocks_.back(), static_cast<int>(choose_.below(256)), size);
    return status;
  }

  // Inside a block, since the runtime has to trust any other mapped address to be the caller's own memory.
  void* address() {
    return choose_.rarely()
               ? nullptr
               : static_cast<char*>(blocks_[choose_.below(blocks_.size())]) + choose_.among({0, 0, 0, 16, 4, 1});
  }
  size_t size() { return choose_.among<size_t>({64, 1, 0, 1000, kLargestBlock, SIZE_MAX, size_t{1} << 50}); }
  aclrtStream stream() { return choose_.below(2) == 0 ? nullptr : choose_.from(streams_); }

  aclDataType type() {
    if (choose_.below(6) == 5)
      type_ = choose_.rarely() ? static_cast<int>(choose_.below(44)) - 1
                               : choose_.among({0, 1, 27, 3, 9, 11, 12, 2, 4, 6, 16, 17});
    return static_cast<aclDataType>(type_);  // NOLINT(clang-analyzer-optin.core.EnumCastOutOfRange)
  }

  void reshape() {
    shape_.resize(choose_.rarely() ? choose_.below(11) : choose_.below(4));
    int64_t count = 1;
    for (int64_t& extent : shape_) {
      extent = choose_.among({2, 1, 3, 130, 17, 600, 2, 1, 130, 0});
      if (count * extent > 100'000) extent = 1;
      count *= extent;
    }
  }

  void* new_tensor() {
    if (choose_.below(8) == 7) reshape();
    return new_tensor(choose_.below(12) == 11 ? std::vector<int64_t>{1} : shape_, type());
  }

  void* new_tensor(std::vector<int64_t> shape, aclDataType data_type) {
    std::vector<int64_t> strides(choose_.below(4) == 3 ? shape.size() : 0);
    for (int64_t& stride : strides)
      stride = choose_.rarely() ? choose_.among<int64_t>({-1, INT64_MAX, int64_t{1} << 60})
                                : choose_.among({1, 130, 0, 2, 3, 20, 600});
    if (strides.empty() && !shape.empty() && choose_.rarely())
      shape[0] = choose_.among<int64_t>({-1, int64_t{1} << 40, INT64_MAX});
    const int64_t offset =
        choose_.rarely() ? choose_.among<int64_t>({-1, INT64_MAX, int64_t{1} << 59}) : choose_.among({0, 0, 1, 16});
    const auto format = static_cast<aclFormat>(choose_.rarely() ? choose_.below(60) : 2);
    return kept(tensors_,
                aclCreateTensor(shape.data(), shape.size(), data_type, strides.empty() ? nullptr : strides.data(),
                                offset, format, nullptr, 0, address()));
  }

  void* new_scalar() {
    double value[2] = {choose_.among({2.0, 0.0, 1.0, -0.5, 1e300, __builtin_nan(""), __builtin_inf(), 5e-324}), 1};
    return kept(scalars_, aclCreateScalar(value, choose_.below(2) == 0 ? ACL_DOUBLE : type()));
  }

  void* tensor() { return choose_.below(4) == 3 ? choose_.from(tensors_) : new_tensor(); }
  void* scalar() { return choose_.below(4) == 3 ? choose_.from(scalars_) : new_scalar(); }

  void* list(bool of_tensors) {
    if (choose_.below(4) == 3) return choose_.from(of_tensors ? tensor_lists_ : scalar_lists_);
    if (choose_.rarely()) length_ = choose_.below(5);
    std::vector<void*> members(length_);
    for (void*& member : members) member = of_tensors ? tensor() : scalar();
    if (of_tensors)
      return kept(tensor_lists_, aclCreateTensorList(reinterpret_cast<aclTensor**>(members.data()), length_));
    return kept(scalar_lists_, aclCreateScalarList(reinterpret_cast<aclScalar**>(members.data()), length_));
  }

  void* array(const std::vector<int64_t>& values) {
    return kept(arrays_, aclCreateIntArray(values.data(), values.size()));
  }

  void* flags(size_t count) {
    const bool values[] = {!choose_.rarely(), !choose_.rarely(), !choose_.rarely()};
    return kept(flags_, aclCreateBoolArray(values, count));
  }

  int64_t odd_number() {
    return choose_.among<int64_t>({0, 1, 2, 3, -1, -2, 17, 130, INT32_MAX, int64_t{1} << 40, INT64_MAX, INT64_MIN});
  }

  api::Passed argument(ops::Form form, SampleArgument sample, const char* text) {
    if (sample.null) return {};
    if (!sample.numbers.empty() && choose_.rarely())
      sample.numbers[choose_.below(sample.numbers.size())] = odd_number();
    if (choose_.rarely()) sample.real = static_cast<double>(odd_number());
    switch (form) {
      case ops::Form::kTensor: return {new_tensor(sample.numbers, sample.type)};
      case ops::Form::kTensorList: {
        std::vector<const aclTensor*> members(sample.members.size());
        for (size_t m = 0; m < members.size(); ++m)
          members[m] = static_cast<aclTensor*>(new_tensor(sample.members[m], sample.type));
        return {kept(tensor_lists_, aclCreateTensorList(members.data(), members.size()))};
      }
      case ops::Form::kScalar: return {kept(scalars_, aclCreateScalar(&sample.real, ACL_DOUBLE))};
      case ops::Form::kIntArray: return {array(sample.numbers)};
      case ops::Form::kBoolArray: return {flags(sample.numbers.size())};
      case ops::Form::kText: return {text};
      default: return {nullptr, sample.numbers[0], sample.real};
    }
  }

  api::Passed argument(ops::Form form) {
    switch (form) {
      case ops::Form::kTensor: return {tensor()};
      case ops::Form::kScalar: return {scalar()};
      case ops::Form::kTensorList: return {list(true)};
      case ops::Form::kScalarList: return {list(false)};
      case ops::Form::kIntArray: return {array(shape_)};
      case ops::Form::kBoolArray: return {flags(choose_.below(4))};
      case ops::Form::kText: return {choose_.among({"BSND", "BNSD", "TND", "BSH", "BNSD_BSND", ""})};
      case ops::Form::kDataType: return {nullptr, type()};
      default: return {nullptr, choose_.among({0, 1, 2, -1}), 1};
    }
  }

  int launch(size_t op, aclOpExecutor* executor) {
    return api::launch("phase two", op, address(), kLargestBlock / 2, executor, stream());
  }

  int operator_call() {
    const size_t op = choose_.below(ops::catalog().size());
    std::vector<api::Passed> passed;
    for (const ops::Parameter& parameter : ops::catalog()[op].parameters) passed.push_back(argument(parameter.form));
    return both_phases(op, passed);
  }

  // Random arguments would hardly ever pass a composite's checks. So this starts from a correct call, and changes one
  // size and one type wherever they appear, and a few arguments by themselves.
  int sample_call() {
    const Sample& sample = samples()[choose_.below(samples().size())];
    const auto op = static_cast<size_t>(std::ranges::find(ops::catalog(), sample.op, &ops::Operator::name) -
                                        ops::catalog().begin());
    const int64_t old_size = choose_.among({-1, 3, 4, 5, 2, 6});
    const int64_t new_size = odd_number();
    const aclDataType new_type = type();
    std::vector<api::Passed> passed;
    for (SampleArgument each : sample.arguments) {
      const ops::Parameter& parameter = ops::catalog()[op].parameters[passed.size()];
      const char* text = sample.arguments[passed.size()].text.c_str();
      if (parameter.holds_tensors()) std::ranges::replace(each.numbers, old_size, new_size);
      for (std::vector<int64_t>& shape : each.members) std::ranges::replace(shape, old_size, new_size);
      if (each.type == ACL_FLOAT) each.type = new_type;
      passed.push_back(choose_.below(64) == 63 ? argument(parameter.form) : argument(parameter.form, each, text));
    }
    return both_phases(op, passed);
  }

  int both_phases(size_t op, std::span<const api::Passed> passed) {
    uint64_t workspace = 0;
    const int status = keep(executors_, [&](void** made) {
      return api::plan("phase one", op, passed, &workspace, reinterpret_cast<aclOpExecutor**>(made));
    });
    return status != 0 || choose_.below(8) == 7 ? status : launch(op, static_cast<aclOpExecutor*>(executors_.back()));
  }

  int descriptor_call() {
    auto* executor = choose_.from<aclOpExecutor>(executors_);
    auto* one = choose_.from<aclTensor>(tensors_);
    auto* many = choose_.from<aclTensorList>(tensor_lists_);
    switch (choose_.below(10)) {
      case 0: return aclSetAclOpExecutorRepeatable(executor);
      case 1: return launch(0, executor);
      case 2: return aclSetTensorAddr(executor, choose_.below(6), one, address());
      case 3: return aclSetOutputTensorAddr(executor, size(), one, address());
      case 4: return aclSetDynamicInputTensorAddr(executor, choose_.below(4), choose_.below(4), many, address());
      case 5: return aclDestroyAclOpExecutor(executor);
      case 6: return aclDestroyTensorList(many);
      case 7: return aclDestroyScalarList(choose_.from<aclScalarList>(scalar_lists_));
      case 8: return aclSetRawTensorAddr(one, address());
      default: return aclDestroyTensor(one);
    }
  }

  int memory_call() {
    static std::vector<char> host(kLargestBlock);
    const auto kind = static_cast<aclrtMemcpyKind>(choose_.below(8));
    const size_t count = size();
    const auto either = [&] { return choose_.below(3) == 0 ? host.data() : address(); };
    switch (choose_.below(8)) {
      case 0: return allocate(count, choose_.below(2) == 0);
      case 1: return choose_.below(2) == 0 ? aclrtFree(address()) : aclrtFreeHost(address());
      case 2: return aclrtMemcpy(either(), size(), either(), count, kind);
      case 3: return aclrtMemcpyAsync(either(), count, either(), count, kind, stream());
      case 4: return aclrtMemcpy2d(address(), size(), address(), size(), count, size(), kind);
      case 5: return aclrtMemcpy2dAsync(address(), size(), address(), size(), count, size(), kind, stream());
      case 6: return aclrtMemset(either(), size(), 1, count);
      default: return aclrtMemsetAsync(either(), count, 2, count, stream());
    }
  }

  int stream_call() {
    const auto number = static_cast<int>(choose_.below(4)) - 1;
    aclrtStreamStatus status{};
    switch (choose_.below(16)) {
      case 0: return keep(streams_, aclrtCreateStream);
      case 1:
        return keep(events_, [&](void** event) {
          return aclrtCreateEventWithFlag(event, static_cast<uint32_t>(choose_.below(64)));
        });
      case 2: return keep(contexts_, [&](void** context) { return aclrtCreateContext(context, number); });
      case 3: return number < 1 ? aclrtDestroyStream(stream()) : aclrtDestroyStreamForce(stream());
      case 4: return aclrtDestroyEvent(choose_.from(events_));
      case 5: return aclrtDestroyContext(choose_.from(contexts_));
      case 6: return aclrtSetCurrentContext(choose_.from(contexts_));
      case 7: return aclrtSetDevice(number);
      case 8: return aclrtResetDevice(number);
      case 9: return aclrtRecordEvent(choose_.from(events_), stream());
      case 10: return aclrtStreamWaitEvent(stream(), choose_.from(events_));
      case 11: return aclrtSynchronizeEvent(choose_.from(events_));
      case 12: return aclrtSynchronizeStream(stream());
      case 13: return aclrtStreamQuery(stream(), &status);
      case 14: return aclrtDeviceEnablePeerAccess(number, 0);
      default: return aclrtLaunchHostFunc(stream(), [](void* /*argument*/) {}, nullptr);
    }
  }

  Choices choose_;
  std::vector<int64_t> shape_{3, 17};
  int type_ = ACL_FLOAT;
  size_t length_ = 2;
  std::vector<void*> blocks_, streams_, events_, contexts_, tensors_, scalars_, tensor_lists_, scalar_lists_, arrays_,
      flags_, executors_;
};

}  // namespace
}  // namespace foothill::test

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  setenv("FOOTHILL_BACKEND", "cpu", 1);
  setenv("FOOTHILL_DEVICES", "2", 1);
  setenv("FOOTHILL_MEMORY", "256M", 1);
  setenv("FOOTHILL_SUPPRESS", FOOTHILL_SUPPRESS_ALL, 1);
  foothill::test::Player({data, size}).play();
  return 0;
}
