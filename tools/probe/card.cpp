#include "card.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <functional>

#include "acl/acl.h"
#include "aclnn/acl_meta.h"
#include "c_arguments.h"

namespace foothill::probe {
namespace {

using ops::Form;

// A card's kernels read and write whole blocks.
constexpr size_t kSpareBytes = 1024;

std::string recent_message(const Libraries& libraries) {
  const auto function = reinterpret_cast<decltype(&aclGetRecentErrMsg)>(libraries.find("aclGetRecentErrMsg"));
  const char* message = function != nullptr ? function() : nullptr;
  return message != nullptr ? plain_text(message) : "";
}

void require_success(const Libraries& libraries, const char* function, int status) {
  if (status != ACL_SUCCESS)
    throw RuntimeFailure(fmt::format("{} failed with {}. {}", function, status, recent_message(libraries)));
}

#define FOOTHILL_REQUIRE(name, ...) require_success(libraries_, #name, FOOTHILL_CALL(libraries_, name)(__VA_ARGS__))

// From the record that the toolkit's installer leaves beside the folder of libraries.
std::string installed_version(const std::filesystem::path& library) {
  constexpr std::string_view kKey = "version=";
  std::error_code unreadable;
  const std::filesystem::path root = std::filesystem::canonical(library, unreadable).parent_path().parent_path();
  for (const std::filesystem::path& path : std::filesystem::directory_iterator(root, unreadable)) {
    if (fnmatch("ascend_*_install.info", path.filename().c_str(), 0) != 0) continue;
    std::ifstream record(path);
    for (std::string line; std::getline(record, line);) {
      if (line.starts_with(kKey)) return line.substr(kKey.size());
    }
  }
  return "unknown";
}

std::string toolkit_version(const Libraries& libraries) {
  const auto get = reinterpret_cast<decltype(&aclsysGetCANNVersion)>(libraries.find("aclsysGetCANNVersion"));
  for (const aclCANNPackageName package : {ACL_PKG_NAME_CANN, ACL_PKG_NAME_TOOLKIT, ACL_PKG_NAME_RUNTIME}) {
    aclCANNPackageVersion found{};
    if (get != nullptr && get(package, &found) == ACL_SUCCESS && found.version[0] != '\0')
      return {found.version, strnlen(found.version, sizeof found.version)};
  }
  return installed_version(libraries.paths().front());
}

// A call's device memory and descriptors. They are left alone after a failure, since the process then ends.
class DeviceCall {
 public:
  DeviceCall(const Libraries& libraries, const Call& call) : libraries_(libraries) {
    for (size_t p = 0; p < call.arguments.size(); ++p) pass(call.op->parameters[p], call.arguments[p]);
  }

  Attempt run(void* phase_one, void* phase_two, aclrtStream stream) {
    arguments_.add_pointer(&workspace_size_);
    arguments_.add_pointer(&executor_);
    if (const int refusal = arguments_.call(phase_one); refusal != ACLNN_SUCCESS)
      return {Outcome::kRefused, refusal, recent_message(libraries_)};

    using PhaseTwo = aclnnStatus(void*, uint64_t, aclOpExecutor*, aclrtStream);
    void* workspace = workspace_size_ > 0 ? allocate(workspace_size_) : nullptr;
    Attempt result;
    if (const int failure = reinterpret_cast<PhaseTwo*>(phase_two)(workspace, workspace_size_, executor_, stream))
      result = {Outcome::kFailed, failure, recent_message(libraries_)};
    if (const int fault = FOOTHILL_CALL(libraries_, aclrtSynchronizeStream)(stream); fault != ACL_SUCCESS) {
      if (result.code == 0) result = {Outcome::kFailed, fault, recent_message(libraries_)};
      result.spoils_process = true;
    }
    if (result.code == 0) result = {.outcome = Outcome::kRan, .outputs = download_outputs()};
    return result;
  }

  void release() const {
    for (const auto& destroy : destroyers_) destroy();
    for (void* address : allocations_) FOOTHILL_REQUIRE(aclrtFree, address);
  }

 private:
  std::vector<std::string> download_outputs() const {
    std::vector<std::string> outputs;
    for (const auto& [address, size] : outputs_) {
      std::string& bytes = outputs.emplace_back(size, '\0');
      if (size > 0) FOOTHILL_REQUIRE(aclrtMemcpy, bytes.data(), size, address, size, ACL_MEMCPY_DEVICE_TO_HOST);
    }
    return outputs;
  }

  void* allocate(size_t bytes) {
    void* address = nullptr;
    FOOTHILL_REQUIRE(aclrtMalloc, &address, bytes + kSpareBytes, ACL_MEM_MALLOC_HUGE_FIRST);
    return allocations_.emplace_back(address);
  }

  // With a storage shape of one dimension, as PyTorch's plug-in gives it.
  const aclTensor* create(const Array& array, bool written) {
    const size_t size = array.bytes.size();
    void* address = allocate(size);
    if (size > 0) FOOTHILL_REQUIRE(aclrtMemcpy, address, size, array.bytes.data(), size, ACL_MEMCPY_HOST_TO_DEVICE);
    if (written) outputs_.emplace_back(address, size);
    Shape strides(array.shape.size(), 1);
    for (size_t d = strides.size(); d-- > 1;) strides[d - 1] = strides[d] * array.shape[d];
    const Shape storage = array.storage();
    return FOOTHILL_CALL(libraries_, aclCreateTensor)(array.shape.data(), array.shape.size(), info_of(array.type).code,
                                                      strides.data(), 0, array.format(), storage.data(), storage.size(),
                                                      address);
  }

  // A null one is passed too, for the operator to refuse.
  template <class Handle>
  void pass_handle(const Handle* handle, aclnnStatus (*destroy)(const Handle*)) {
    arguments_.add_pointer(handle);
    if (handle != nullptr) destroyers_.emplace_back([=] { destroy(handle); });
  }

  // A list owns its members.
  void pass_tensors(const ops::Parameter& parameter, const std::vector<Array>& arrays) {
    std::vector<const aclTensor*> tensors(arrays.size());
    for (size_t m = 0; m < arrays.size(); ++m) tensors[m] = create(arrays[m], parameter.written);
    if (!parameter.is_list()) return pass_handle(tensors[0], FOOTHILL_CALL(libraries_, aclDestroyTensor));
    pass_handle(FOOTHILL_CALL(libraries_, aclCreateTensorList)(tensors.data(), tensors.size()),
                FOOTHILL_CALL(libraries_, aclDestroyTensorList));
  }

  void pass_scalars(const ops::Parameter& parameter, std::vector<Scalar> values) {
    std::vector<const aclScalar*> scalars(values.size());
    for (size_t m = 0; m < values.size(); ++m)
      scalars[m] = FOOTHILL_CALL(libraries_, aclCreateScalar)(values[m].value.bytes.data(), values[m].info->code);
    if (!parameter.is_list()) return pass_handle(scalars[0], FOOTHILL_CALL(libraries_, aclDestroyScalar));
    pass_handle(FOOTHILL_CALL(libraries_, aclCreateScalarList)(scalars.data(), scalars.size()),
                FOOTHILL_CALL(libraries_, aclDestroyScalarList));
  }

  void pass_array(const ops::Parameter& parameter, const std::vector<int64_t>& integers) {
    if (parameter.form == Form::kIntArray) {
      return pass_handle(FOOTHILL_CALL(libraries_, aclCreateIntArray)(integers.data(), integers.size()),
                         FOOTHILL_CALL(libraries_, aclDestroyIntArray));
    }
    if (parameter.form == Form::kFloatArray) {
      std::vector<float> reals(integers.size());
      std::ranges::transform(integers, reals.begin(), [](int64_t integer) { return static_cast<float>(integer); });
      return pass_handle(FOOTHILL_CALL(libraries_, aclCreateFloatArray)(reals.data(), reals.size()),
                         FOOTHILL_CALL(libraries_, aclDestroyFloatArray));
    }
    const auto flags = std::make_unique<bool[]>(integers.size());
    std::ranges::copy(integers, flags.get());
    pass_handle(FOOTHILL_CALL(libraries_, aclCreateBoolArray)(flags.get(), integers.size()),
                FOOTHILL_CALL(libraries_, aclDestroyBoolArray));
  }

  void pass(const ops::Parameter& parameter, const Argument& argument) {
    if (!argument.present) return arguments_.add_pointer(nullptr);
    switch (parameter.form) {
      case Form::kTensor:
      case Form::kTensorList: return pass_tensors(parameter, argument.tensors);
      case Form::kScalar:
      case Form::kScalarList: return pass_scalars(parameter, argument.scalars);
      case Form::kIntArray:
      case Form::kFloatArray:
      case Form::kBoolArray: return pass_array(parameter, argument.integers);
      case Form::kText: return arguments_.add_pointer(argument.text.c_str());
      case Form::kFloat: return arguments_.add_float(static_cast<float>(argument.scalars[0].real()));
      case Form::kDouble: return arguments_.add_double(argument.scalars[0].real());
      case Form::kInt64Value: return arguments_.add_integer(argument.scalars[0].value.as<int64_t>());
      case Form::kInt64:
      case Form::kInt:
      case Form::kInt8:
      case Form::kBool:
      case Form::kDataType: return arguments_.add_integer(argument.integer);
    }
  }

  const Libraries& libraries_;
  CArguments arguments_;
  std::vector<void*> allocations_;
  std::vector<std::pair<void*, size_t>> outputs_;
  std::vector<std::function<void()>> destroyers_;
  uint64_t workspace_size_ = 0;
  aclOpExecutor* executor_ = nullptr;
};

}  // namespace

Card::Card(int device) : device_(device) {
  FOOTHILL_REQUIRE(aclInit, nullptr);
  FOOTHILL_REQUIRE(aclrtSetDevice, device);
  FOOTHILL_REQUIRE(aclrtCreateStream, &stream_);
  // A device that fails here would seem to fail every operator.
  FOOTHILL_REQUIRE(aclrtSynchronizeStream, stream_);
}

Identity Card::identity() const {
  const char* chip = FOOTHILL_CALL(libraries_, aclrtGetSocName)();
  if (chip == nullptr || *chip == '\0') throw RuntimeFailure("aclrtGetSocName names no chip");
  // Foothill gives the version of a real toolkit, and its profile must not pass for that one's.
  const bool is_foothill = libraries_.are_foothills();
  return {chip, (is_foothill ? "Foothill as " : "") + toolkit_version(libraries_), is_foothill, libraries_.paths()};
}

Attempt Card::attempt(const Call& call) const {
  void* phase_one = libraries_.find(call.op->function + "GetWorkspaceSize");
  void* phase_two = libraries_.find(call.op->function);
  if (phase_one == nullptr || phase_two == nullptr) return {Outcome::kMissing};

  DeviceCall on_device(libraries_, call);
  // Reading a message clears it, so that an older one is not taken for this call's.
  recent_message(libraries_);
  try {
    Attempt result = on_device.run(phase_one, phase_two, stream_);
    if (!result.spoils_process) on_device.release();
    return result;
  } catch (const RuntimeFailure& failure) {
    // It worked until now. With a wrong signature, for one, an address is taken for the workspace's size.
    return {Outcome::kCrashed, 0, fmt::format("after phase one, {}", failure.what()), true};
  }
}

void Card::finish() const {
  FOOTHILL_REQUIRE(aclrtDestroyStream, stream_);
  FOOTHILL_REQUIRE(aclrtResetDevice, device_);
  FOOTHILL_CALL(libraries_, aclFinalize)();
}

#undef FOOTHILL_REQUIRE

}  // namespace foothill::probe
