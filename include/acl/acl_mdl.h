/* Foothill: graph capture and replay. No calls for compiled models are provided. */
#ifndef FOOTHILL_ACL_MDL_H
#define FOOTHILL_ACL_MDL_H

#include "acl_base.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A graph: work that was captured from streams. */
typedef void* aclmdlRI;
/* Calls of a graph that can be replaced. It lasts as long as the graph. */
typedef void* aclrtTaskGrp;

/* Which threads may not make synchronous copies and fills during a capture: all, the one that began it, or none. */
typedef enum aclmdlRICaptureMode {
  ACL_MODEL_RI_CAPTURE_MODE_GLOBAL = 0,
  ACL_MODEL_RI_CAPTURE_MODE_THREAD_LOCAL = 1,
  ACL_MODEL_RI_CAPTURE_MODE_RELAXED = 2
} aclmdlRICaptureMode;

typedef enum aclmdlRICaptureStatus {
  ACL_MODEL_RI_CAPTURE_STATUS_NONE = 0,
  ACL_MODEL_RI_CAPTURE_STATUS_ACTIVE = 1,
  ACL_MODEL_RI_CAPTURE_STATUS_INVALIDATED = 2
} aclmdlRICaptureStatus;

/* Between these two, the stream's work is stored and not run. A barred call fails and spoils the capture. Then
   aclmdlRICaptureEnd fails too, and leaves the stream as it was before the capture. */
aclError aclmdlRICaptureBegin(aclrtStream stream, aclmdlRICaptureMode mode);
aclError aclmdlRICaptureEnd(aclrtStream stream, aclmdlRI* modelRI);
/* modelRI may be NULL. */
aclError aclmdlRICaptureGetInfo(aclrtStream stream, aclmdlRICaptureStatus* status, aclmdlRI* modelRI);
/* Swaps the calling thread's own mode, at first GLOBAL, with *mode. */
aclError aclmdlRICaptureThreadExchangeMode(aclmdlRICaptureMode* mode);

/* On a captured stream, the operators, copies and fills between these two become a task group. */
aclError aclmdlRICaptureTaskGrpBegin(aclrtStream stream);
aclError aclmdlRICaptureTaskGrpEnd(aclrtStream stream, aclrtTaskGrp* handle);
/* On another stream, those between these two are stored. They replace the group when that stream gets there. */
aclError aclmdlRICaptureTaskUpdateBegin(aclrtStream stream, aclrtTaskGrp handle);
aclError aclmdlRICaptureTaskUpdateEnd(aclrtStream stream);

/* Queues the stored work. Keep the memory that it uses until the graph is destroyed. */
aclError aclmdlRIExecuteAsync(aclmdlRI modelRI, aclrtStream stream);
/* Writes the graph's calls to a file, in Chrome's trace format. flags is 0 or 1, which give the same. */
aclError aclmdlRIDebugJsonPrint(aclmdlRI modelRI, const char* path, uint32_t flags);
aclError aclmdlRIDestroy(aclmdlRI modelRI);

#ifdef __cplusplus
}
#endif

#endif
