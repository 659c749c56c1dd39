// The double's NVRTC.
#include <nvrtc.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <stdexcept>
#include <string_view>

#include "double/double.h"
#include "double/emulator.h"

using namespace foothill::cuda::testing;

struct _nvrtcProgram {  // NOLINT(readability-identifier-naming)
  std::string source;
  std::string image;
  std::string log;
};

namespace {

constexpr std::array kArchitectures{75, 80, 86, 89, 90};

nvrtcResult size_of(const std::string& bytes, size_t* size) {
  *size = bytes.size() + 1;
  return NVRTC_SUCCESS;
}

nvrtcResult copy_out(const std::string& bytes, char* to) {
  std::memcpy(to, bytes.c_str(), bytes.size() + 1);
  return NVRTC_SUCCESS;
}

std::string image_of(const std::string& source) {
  constexpr std::string_view kTable = "(const Table<";
  const std::string library = compile_for_host(source);
  const size_t table = source.rfind(kTable);
  const ImageHeader header{library.size(),
                           table == std::string::npos ? 0 : 8 * std::stoul(source.substr(table + kTable.size()))};
  return std::string(reinterpret_cast<const char*>(&header), sizeof header) + library;
}

}  // namespace

nvrtcResult nvrtcVersion(int* major, int* minor) {
  *major = controls().nvrtc_major;
  *minor = controls().nvrtc_minor;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetNumSupportedArchs(int* count) {
  *count = kArchitectures.size();
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int* architectures) {
  std::ranges::copy(kArchitectures, architectures);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char*, int, const char* const*,
                               const char* const*) {
  *program = new _nvrtcProgram{source, "", ""};
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) {
  delete *program;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char* const* options) {
  const int status = serve(__func__, [&] {
    controls().options.assign(options, options + count);
    return 0;
  });
  try {
    if (status != 0) throw std::runtime_error("the test asked for this failure");
    program->image = image_of(program->source);
    return NVRTC_SUCCESS;
  } catch (const std::runtime_error& error) {
    program->log = error.what();
    return NVRTC_ERROR_COMPILATION;
  }
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t* size) { return size_of(program->log, size); }
nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char* log) { return copy_out(program->log, log); }
nvrtcResult nvrtcGetPTXSize(nvrtcProgram program, size_t* size) { return size_of(program->image, size); }
nvrtcResult nvrtcGetPTX(nvrtcProgram program, char* ptx) { return copy_out(program->image, ptx); }
nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t* size) { return size_of(program->image, size); }
nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* cubin) { return copy_out(program->image, cubin); }
