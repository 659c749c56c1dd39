// What the files of the double's driver share. They are defined against cuda.h, which gives each function its exported
// name.
#pragma once

#include <cuda.h>

#include <deque>
#include <memory>
#include <optional>

#include "double/double.h"
#include "double/memory.h"

namespace foothill::cuda::testing {

using Work = std::function<void()>;

// The work of a stream, which events may still refer to when the stream is gone.
struct Timeline {
  std::deque<Work> waiting;
  size_t done = 0;
};

}  // namespace foothill::cuda::testing

// NOLINTBEGIN(readability-identifier-naming): cuda.h names these
struct CUctx_st {};
struct CUgraph_st {
  std::vector<foothill::cuda::testing::Work> work;
};
struct CUstream_st {
  CUcontext context;
  std::shared_ptr<foothill::cuda::testing::Timeline> timeline;
  std::optional<CUgraph_st> capture;
};
// NOLINTEND(readability-identifier-naming)

namespace foothill::cuda::testing {

// A handle differs from its ordinal, so that one cannot pass for the other.
inline constexpr CUdevice kFirstDevice = 100;

// The body of a call returns nothing if it succeeds, and throws its status otherwise.
inline void require(bool condition, CUresult status = CUDA_ERROR_INVALID_VALUE) {
  if (!condition) throw status;
}
CUresult anywhere(const char* name, const std::function<void()>& body);
CUresult in_context(const char* name, const std::function<void()>& body);
CUcontext current();

template <class T>
T* created(T* object) {
  ++controls().live_objects;
  return object;
}

template <class T>
void destroy(T* object) {
  --controls().live_objects;
  delete object;
}

void enqueue(CUstream stream, Work work);

// Whether the bytes are all allocated, or mapped and accessible.
bool is_device_memory(CUdeviceptr start, size_t bytes = 1);
// Lets the host's threads at device memory while they stand in for a GPU.
void open_device_memory(bool open);

}  // namespace foothill::cuda::testing
