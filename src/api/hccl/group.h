// Between HcclGroupStart and HcclGroupEnd, the calls that would wait for each other are held back, and then run at
// once.
#pragma once

#include <functional>

#include "api/hccl/submission.h"

namespace foothill::api {

// Returns its communicator. It runs without the lock, on a thread of its own.
struct Creation {
  std::function<Member()> create;
  HcclComm* handle;
};

// Each does it now, unless the thread is in a group.
void create_members(std::vector<Creation> creations);
void submit_messages(std::vector<QueuedMessage> messages);
// Refuses in a group of another sort.
void note_collective();

}  // namespace foothill::api
