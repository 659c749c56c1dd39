// Versions, logging, and the options that tune a card. Those change nothing here, so they are kept and read back.
#include <cstdarg>
#include <cstdio>

#include "acl/acl.h"
#include "api/boundary.h"
#include "runtime/calls/devices.h"
#include "runtime/calls/values.h"

using namespace foothill;
using api::required;
using api::runtime_call;

namespace {

runtime::SystemOptions process_options{};
uint32_t operator_timeout_ms = 0;

int64_t& option_in(runtime::SystemOptions& options, aclSysParamOpt option) {
  const auto number = static_cast<uint32_t>(option);
  if (number >= options.size()) fail(ACL_ERROR_INVALID_PARAM, "opt is {}, which is not an aclSysParamOpt", number);
  return options[number];
}

void set_option(runtime::SystemOptions& options, aclSysParamOpt option, int64_t value) {
  const int64_t most = option == ACL_OPT_DETERMINISTIC ? 3 : 1;
  int64_t& stored = option_in(options, option);
  if (value < 0 || value > most) fail(ACL_ERROR_INVALID_PARAM, "value is {}, but it must be from 0 to {}", value, most);
  stored = value;
}

}  // namespace

// Clients choose their code paths by this, so it names the release whose interface Foothill follows.
aclError aclsysGetCANNVersion(aclCANNPackageName name, aclCANNPackageVersion* version) {
  // Clients ask for the driver's as a probe, so that leaves no message.
  if (name == ACL_PKG_NAME_DRIVER) return ACL_ERROR_INVALID_FILE;
  return api::stateless_call(__func__, [&] {
    if (const auto number = static_cast<uint32_t>(name); number > ACL_PKG_NAME_DRIVER)
      fail(ACL_ERROR_INVALID_PARAM, "name is {}, which is not an aclCANNPackageName", number);
    *required(version, "version") = {"9.1.0", "9", "1", "0", "0", ""};
  });
}

// NOLINTNEXTLINE(cert-dcl50-cpp)
void aclAppLog(aclLogLevel logLevel, const char* func, const char* file, uint32_t line, const char* fmt, ...) {
  if (environment("ASCEND_SLOG_PRINT_TO_STDOUT") != "1" || func == nullptr || file == nullptr || fmt == nullptr) return;
  constexpr std::array kLevels{"DEBUG", "INFO", "WARNING", "ERROR"};
  va_list arguments;
  va_start(arguments, fmt);
  flockfile(stdout);
  std::printf("[%s] %s:%u %s: ", kLevels[std::min<size_t>(logLevel, ACL_ERROR)], file, line, func);
  std::vprintf(fmt, arguments);
  std::putchar('\n');
  funlockfile(stdout);
  va_end(arguments);
}

aclError aclrtSetSysParamOpt(aclSysParamOpt opt, int64_t value) {
  return runtime_call(__func__, [&] { set_option(process_options, opt, value); });
}

aclError aclrtGetSysParamOpt(aclSysParamOpt opt, int64_t* value) {
  return runtime_call(__func__, [&] { *required(value, "value") = option_in(process_options, opt); });
}

aclError aclrtCtxSetSysParamOpt(aclSysParamOpt opt, int64_t value) {
  return runtime_call(__func__, [&] { set_option(runtime::current_context().options, opt, value); });
}

aclError aclrtCtxGetSysParamOpt(aclSysParamOpt opt, int64_t* value) {
  return runtime_call(__func__,
                      [&] { *required(value, "value") = option_in(runtime::current_context().options, opt); });
}

aclError aclrtSetOpExecuteTimeOut(uint32_t timeout) {
  return runtime_call(__func__, [&] { operator_timeout_ms = std::min(timeout, UINT32_MAX / 1000) * 1000; });
}

aclError aclrtSetOpExecuteTimeOutV2(uint64_t timeout, uint64_t* actualTimeout) {
  return runtime_call(__func__, [&] {
    required(actualTimeout, "actualTimeout");
    const uint64_t rounded_up = timeout / 1000 + (timeout % 1000 != 0 ? 1 : 0);
    operator_timeout_ms = static_cast<uint32_t>(std::min<uint64_t>(rounded_up, UINT32_MAX));
    *actualTimeout = uint64_t{operator_timeout_ms} * 1000;
  });
}

// PyTorch's plug-in calls this as it makes a process group, which may be before any device is set.
aclError aclrtSetOpWaitTimeout(uint32_t timeout) {
  return runtime_call(__func__, [&] { runtime::limit_waits_for_values(std::chrono::seconds(timeout)); });
}

aclError aclrtGetOpExecuteTimeout(uint32_t* timeoutMs) {
  return runtime_call(__func__, [&] { *required(timeoutMs, "timeoutMs") = operator_timeout_ms; });
}

aclError aclrtSetDeviceSatMode(aclrtFloatOverflowMode mode) {
  return runtime_call(__func__, [&] {
    const auto number = static_cast<uint32_t>(mode);
    if (number != ACL_RT_OVERFLOW_MODE_INFNAN && number != ACL_RT_OVERFLOW_MODE_SATURATION)
      fail(ACL_ERROR_INVALID_PARAM, "mode is {}, which is not an aclrtFloatOverflowMode", number);
    Soc& soc = runtime::state().settings.soc;
    soc.saturates = number == ACL_RT_OVERFLOW_MODE_SATURATION;
    if (soc.saturates ? soc.chip == Chip::kAscend950 : kOlderChips.has(soc.chip))
      runtime::observer::not_portable(fmt::format("mode is {}, but the plug-in's documents give {} only the other one",
                                                  soc.saturates ? "SATURATION" : "INFNAN", name_of(soc.chip)));
  });
}

aclError aclrtGetDeviceSatMode(aclrtFloatOverflowMode* mode) {
  return runtime_call(__func__, [&] {
    *required(mode, "mode") =
        runtime::state().settings.soc.saturates ? ACL_RT_OVERFLOW_MODE_SATURATION : ACL_RT_OVERFLOW_MODE_INFNAN;
  });
}
