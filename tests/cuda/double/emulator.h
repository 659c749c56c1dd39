// Runs the text of kernels on the host, with thread indices, barriers and warp operations emulated.
#pragma once

#include <string>
#include <string_view>

namespace foothill::cuda::testing {

// Gives the bytes of a shared library, or throws the compiler's messages. A misaligned access in it traps.
std::string compile_for_host(std::string_view source);

using HostKernel = void (*)(const void* table);

class HostModule {
 public:
  explicit HostModule(std::string_view library);
  ~HostModule();
  HostModule(const HostModule&) = delete;
  HostModule& operator=(const HostModule&) = delete;

  // Null if there is none.
  HostKernel find(const std::string& name) const;

 private:
  void* handle_;
};

// One launch at a time. A thread runs until its next barrier. The order of blocks, and of the threads between two
// barriers, keeps changing, so a kernel that relies on either gives wrong results. Throws if a barrier is missed by
// some of the threads of its warp or block.
void emulate(HostKernel kernel, unsigned blocks, unsigned threads, const void* table);

}  // namespace foothill::cuda::testing
