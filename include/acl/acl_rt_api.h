/* Foothill: C++ overloads of the runtime calls. */
#ifndef FOOTHILL_ACL_RT_API_H
#define FOOTHILL_ACL_RT_API_H

#include "acl_rt.h"

#ifdef __cplusplus
template <typename T>
inline aclError aclrtMalloc(T** devPtr, size_t size, aclrtMemMallocPolicy policy) {
  return aclrtMalloc(reinterpret_cast<void**>(devPtr), size, policy);
}

template <typename T>
inline aclError aclrtMallocHost(T** hostPtr, size_t size) {
  return aclrtMallocHost(reinterpret_cast<void**>(hostPtr), size);
}

inline aclError aclrtSynchronizeStream(aclrtStream stream, int32_t timeout) {
  return aclrtSynchronizeStreamWithTimeout(stream, timeout);
}
#endif

#endif
