// NVRTC, the compiler of kernels. tests/cuda/abi_test.cpp holds these declarations to nvrtc.h.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "backend/cuda/libraries/library.h"

struct _nvrtcProgram;

namespace foothill::cuda {

struct Target {
  int architecture = 0;  // 90 is compute capability 9.0
  bool ptx = false;      // for the driver to finish, in place of machine code

  // All that decides the output, besides the source and the compiler.
  std::vector<std::string> options() const;
};

struct Compiled {
  std::string image;  // what the driver loads
  std::string ptx;
  std::string log;
};

struct Nvrtc {
  // Loads a release whose output a driver of this version can run, or says what is missing.
  explicit Nvrtc(int driver_version);
  [[noreturn]] void fail(std::string_view call, int status) const;

  // Machine code for a GPU that this release knows, and PTX for a later one.
  Target target_for(int architecture) const;
  Compiled compile(const std::string& source, Target target, std::span<const std::string> more_options = {}) const;

  Library library;
  Function<"nvrtcVersion", int*, int*> get_version{this};
  Function<"nvrtcGetNumSupportedArchs", int*> architecture_count{this};
  Function<"nvrtcGetSupportedArchs", int*> list_architectures{this};
  Function<"nvrtcCreateProgram", _nvrtcProgram**, const char*, const char*, int, const char* const*, const char* const*>
      create_program{this};
  Function<"nvrtcDestroyProgram", _nvrtcProgram**> destroy_program{this};
  Function<"nvrtcCompileProgram", _nvrtcProgram*, int, const char* const*> compile_program{this};
  Function<"nvrtcGetProgramLogSize", _nvrtcProgram*, size_t*> log_size{this};
  Function<"nvrtcGetProgramLog", _nvrtcProgram*, char*> get_log{this};
  Function<"nvrtcGetPTXSize", _nvrtcProgram*, size_t*> ptx_size{this};
  Function<"nvrtcGetPTX", _nvrtcProgram*, char*> get_ptx{this};
  Function<"nvrtcGetCUBINSize", _nvrtcProgram*, size_t*> cubin_size{this};
  Function<"nvrtcGetCUBIN", _nvrtcProgram*, char*> get_cubin{this};
  int major = 0;
  int minor = 0;
};

}  // namespace foothill::cuda
