// The calls that are exported although they do not work. PyTorch's plug-in binds to all of them as it loads. No header
// declares them.
#pragma once

// Each line is how the call answers, its name, and the feature that Foothill lacks.
//   refusal: 200006 and a message.
//   invalid: 107000 alone, which is the one failure that the plug-in's graphs go on from.
//   nothing: a 0 that is no status.
#define FOOTHILL_UNSUPPORTED_CALLS(X)                             \
  X(refusal, aclmdlInitDump, "dumps")                             \
  X(refusal, aclmdlSetDump, "dumps")                              \
  X(refusal, aclmdlFinalizeDump, "dumps")                         \
  X(refusal, aclrtBinaryLoadFromData, "device kernels")           \
  X(refusal, aclrtBinaryGetFunction, "device kernels")            \
  X(refusal, aclrtGetFunctionAddr, "device kernels")              \
  X(refusal, rtDevBinaryRegister, "device kernels")               \
  X(refusal, rtFunctionRegister, "device kernels")                \
  X(refusal, rtKernelLaunch, "device kernels")                    \
  X(refusal, rtGetC2cCtrlAddr, "device kernels")                  \
  X(refusal, MsprofRegisterCallback, "the vendor's profiler")     \
  X(refusal, MsprofReportApi, "the vendor's profiler")            \
  X(refusal, MsprofReportCompactInfo, "the vendor's profiler")    \
  X(refusal, MsprofReportAdditionalInfo, "the vendor's profiler") \
  X(nothing, MsprofGetHashId, "the vendor's profiler")            \
  X(nothing, MsprofSysCycleTime, "the vendor's profiler")         \
  X(invalid, aclrtSetStreamAttribute, "stream attributes")
