// An ATB context says which stream an operation is for.
#pragma once

#include "acl/acl.h"

namespace foothill::api {

struct AtbContext {
  AtbContext();

  const void* table;
};

// The plug-in has one context for all its threads and streams. Each thread sets its stream and then sets an operation
// up, with no lock. So this is the stream that the calling thread gave.
aclrtStream stream_of(const AtbContext* context);

}  // namespace foothill::api
