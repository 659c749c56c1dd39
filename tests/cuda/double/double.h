// A test double of the NVIDIA driver, NVRTC and cuBLASLt, in one library that answers to all names. Its compiler makes
// host code, and its devices emulate it. It is stricter than a GPU, so that mistakes show on every run:
//   - work on a stream is put off until something waits for it, or polls it twice;
//   - the host cannot touch device memory;
//   - a call that needs a current context fails without one.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace foothill::cuda::testing {

// 2, or DOUBLE_DEVICES for a test whose processes cannot reach the controls.
int usual_device_count();

// What a test can set and see. Only while no other thread calls the driver.
struct Controls {
  int devices = usual_device_count();
  int driver_version = 13000;
  int nvrtc_major = 13;
  int nvrtc_minor = 4;
  int architecture = 90;
  bool peers = true;
  bool stalled = false;                              // then no poll finds an event passed
  std::map<std::string, int, std::less<>> failures;  // the status that a call is to return

  std::map<std::string, int, std::less<>> calls;
  std::vector<std::string> options;  // of the last compile
  int live_objects = 0;              // allocations, mappings, streams, events, graphs, modules and descriptors
};

Controls& controls();

// Counts the call and runs it alone, unless it is to fail.
int serve(const char* name, const std::function<int()>& call);

// What the compiler puts before a host library, since the driver is told no sizes.
struct ImageHeader {
  size_t library_bytes;
  size_t table_bytes;
};

}  // namespace foothill::cuda::testing
