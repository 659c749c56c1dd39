// Graphs as the program names them: from the start of their capture, through replays, to their end.
#pragma once

#include "acl/acl_mdl.h"

namespace foothill::runtime {

void begin_capture(void* stream, aclmdlRICaptureMode mode);
// Returns the graph. A capture that is spoiled, or that left a stream unjoined, ends with a refusal.
void* end_capture(void* stream);

struct CaptureInfo {
  aclmdlRICaptureStatus status = ACL_MODEL_RI_CAPTURE_STATUS_NONE;
  void* graph = nullptr;
};
CaptureInfo capture_info(void* stream);

void replay_graph(void* graph, void* stream);
void write_graph_outline(void* graph, const char* path);
// Replays that are queued still run.
void destroy_graph(void* graph);

}  // namespace foothill::runtime
