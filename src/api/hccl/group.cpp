#include "api/hccl/group.h"

#include <map>

namespace foothill::api {
namespace {

struct Group {
  int depth = 0;
  std::vector<Creation> creations{};
  std::vector<QueuedMessage> messages{};
  bool has_collectives = false;
};

// A pointer has no destructor, so calls at the thread's end still find it.
thread_local Group* open_group = nullptr;

void require_one_sort(bool creates, bool passes, bool collects) {
  const Group& group = *open_group;
  if ((!creates && !group.creations.empty()) || (!passes && !group.messages.empty()) ||
      (!collects && group.has_collectives))
    fail(HCCL_E_NOT_SUPPORT,
         "the calls of a group must all create communicators, all be collectives, or all send and receive");
}

void create_now(const std::vector<Creation>& creations) {
  std::vector<Member> made(creations.size());
  {
    const runtime::Unlocked unlocked;
    side_by_side(creations.size(), [&](size_t i) { made[i] = creations[i].create(); });
  }
  for (size_t i = 0; i < made.size(); ++i) {
    *creations[i].handle = members().insert(std::move(made[i]));
    live_members().push_back(*creations[i].handle);
    runtime::observer::created(*creations[i].handle, "communicator");
  }
}

}  // namespace

void create_members(std::vector<Creation> creations) {
  if (open_group == nullptr) return create_now(creations);
  require_one_sort(true, false, false);
  std::ranges::move(creations, std::back_inserter(open_group->creations));
}

void submit_messages(std::vector<QueuedMessage> messages) {
  if (open_group == nullptr) return submit_together(std::move(messages));
  require_one_sort(false, true, false);
  std::ranges::move(messages, std::back_inserter(open_group->messages));
}

void note_collective() {
  if (open_group == nullptr) return;
  require_one_sort(false, false, true);
  open_group->has_collectives = true;
}

}  // namespace foothill::api

using namespace foothill;
using namespace foothill::api;

HcclResult HcclGroupStart() {
  return hccl_call(__func__, [] {
    if (open_group == nullptr) open_group = new Group;
    ++open_group->depth;
  });
}

HcclResult HcclGroupEnd() {
  return hccl_call(__func__, [] {
    if (open_group == nullptr) fail(HCCL_E_NOT_SUPPORT, "this thread is in no group; call HcclGroupStart first");
    if (--open_group->depth > 0) return;
    const std::unique_ptr<Group> group(std::exchange(open_group, nullptr));
    create_now(group->creations);
    std::map<void*, std::vector<QueuedMessage>> by_stream;
    for (QueuedMessage& message : group->messages) by_stream[message.stream].push_back(std::move(message));
    for (auto& [stream, messages] : by_stream) submit_together(std::move(messages));
  });
}
