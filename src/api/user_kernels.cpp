// What python/foothill_triton calls. These are private to Foothill, so no header declares them. Each returns a status,
// and leaves its message for aclGetRecentErrMsg.
#include <algorithm>

#include "api/boundary.h"
#include "api/launch_checks.h"
#include "runtime/calls/devices.h"
#include "runtime/calls/stream_handles.h"
#include "runtime/calls/submit.h"

namespace foothill::api {
namespace {

// That a card starts in one launch, as vllm-ascend's kernels say.
constexpr int64_t kMostPortablePrograms = 65535;
constexpr int64_t kMostPrograms = INT32_MAX;

std::array<int32_t, 3> checked_grid(const int64_t* sizes) {
  const auto [least, most] = std::ranges::minmax(std::span(sizes, 3));
  if (least < 0 || most > kMostPrograms ||
      std::min(sizes[0] * sizes[1], kMostPrograms + 1) * sizes[2] > kMostPrograms) {
    fail(ACL_ERROR_INVALID_PARAM, "the grid is ({}, {}, {}), but it must have from 0 to {} programs", sizes[0],
         sizes[1], sizes[2], kMostPrograms);
  }
  return {static_cast<int32_t>(sizes[0]), static_cast<int32_t>(sizes[1]), static_cast<int32_t>(sizes[2])};
}

// Reports what is wrong with the launch by itself, and returns the memory behind each argument.
std::vector<ByteRange> check_kernel_launch(const KernelLaunch& launch, const ByteRange* storages,
                                           const runtime::Stream& stream) {
  if (launch.programs() > kMostPortablePrograms && environment("TRITON_ALL_BLOCKS_PARALLEL") != "1") {
    runtime::observer::not_portable(
        fmt::format("the grid has {} programs, but a card starts at most {} without TRITON_ALL_BLOCKS_PARALLEL=1",
                    launch.programs(), kMostPortablePrograms));
  }
  std::vector<ByteRange> bounds(launch.arguments.size());
  for (const Statement& statement : launch.kernel->statements) {
    const int p = statement.parameter;
    if (p == Statement::kUnknown || bounds[p].end != 0) continue;
    const runtime::Allocations::Pointer* block = runtime::state().allocations.find(launch.arguments[p]);
    if (storages != nullptr && storages[p].end != 0) {
      bounds[p] = storages[p];
    } else if (block != nullptr) {
      const runtime::Reservation* reservation = (*block)->reservation();
      bounds[p] = reservation != nullptr ? reservation->range() : ByteRange::of((*block)->start(), (*block)->asked());
    }
    report_foreign_memory(reinterpret_cast<const void*>(launch.arguments[p]), launch.kernel->parameters[p], stream);
  }
  return bounds;
}

}  // namespace

extern "C" {

// What the compiler and the launcher have to know. The text lasts for good.
int foothill_describe_target(const char** simd, bool* checks) {
  return runtime_call("Triton", [&] {
    *simd = runtime::state().backend->kernel_target();
    *checks = runtime::observer::checks();
  });
}

int foothill_load_kernel(const char* path, const char* description, const UserKernel** kernel) {
  return runtime_call("Triton", [&] {
    const std::shared_ptr<Backend> backend = runtime::state().backend;
    const runtime::Unlocked unlocked;
    *kernel = &backend->load_kernel(path, description);
  });
}

// `words` are the grid's three sizes, and then the arguments. `storages` is null, or has a range for each argument,
// which is all zeros where it is not known.
int foothill_launch_kernel(const UserKernel* kernel, aclrtStream stream, const int64_t* words,
                           const ByteRange* storages) {
  return runtime_call(kernel->name.c_str(), [&] {
    runtime::current_context();
    const runtime::StreamPointer target = runtime::target_stream(stream);
    auto launch = std::make_shared<KernelLaunch>(
        KernelLaunch{kernel, checked_grid(words), {words + 3, words + 3 + kernel->parameters.size()}});
    if (launch->programs() == 0) return;
    std::vector<ByteRange> bounds;
    if (runtime::observer::checks()) bounds = check_kernel_launch(*launch, storages, *target);
    const bool due = runtime::submit_launch(target, launch, std::move(bounds));
    if (runtime::running() != nullptr) runtime::pace(target, due);
  });
}

}  // extern "C"

}  // namespace foothill::api
