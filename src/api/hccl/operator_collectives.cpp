// The collectives within operators, which the core reaches through its GroupService.
#include "api/hccl/submission.h"
#include "api/named_groups.h"

namespace foothill::api {
namespace {

// Null if there is none. The ranks of one process share a name, and differ in their devices.
const Member* member_named(std::string_view name, int ordinal) {
  const Member* found = nullptr;
  for (HcclComm handle : live_members()) {
    const Member& member = member_of(handle);
    if (member.ordinal != ordinal || member.communicator->options().name != name) continue;
    if (found != nullptr)
      fail(ACLNN_ERR_PARAM_INVALID, R"(group is "{}", but two communicators of this device have that name)", name);
    found = &member;
  }
  return found;
}

int64_t ranks_of_named(std::string_view name, int ordinal) {
  const Member* member = member_named(name, ordinal);
  if (member == nullptr) return 0;
  if (const std::optional<Error> failure = member->communicator->failure())
    fail(ACL_ERROR_RT_INTERNAL_ERROR, "the communicator has failed: {}", failure->what());
  return member->communicator->ranks();
}

std::vector<collective::Bytes> parts_of_side(const lower::Collective::Side& side, DType type, std::byte* scratch,
                                             bool written, Buffers& buffers) {
  const auto size = static_cast<size_t>(size_of(type));
  auto first = static_cast<size_t>(side.offset);
  std::vector<collective::Bytes> parts;
  for (const int64_t count : side.counts) {
    parts.push_back(buffers.add("workspace", scratch, first, static_cast<size_t>(count) * size, size, written));
    first += parts.back().size();
  }
  return parts;
}

bool queue_for_operator(const lower::Collective& planned, std::byte* scratch, const runtime::StreamPointer& stream) {
  using enum lower::Collective::Kind;
  const Member& member = *member_named(planned.group, stream->ordinal());
  const auto ranks = static_cast<size_t>(member.communicator->ranks());
  const std::string call = fmt::format("{}({})", runtime::current_call(), planned.agreed);
  Buffers buffers;
  const std::vector<collective::Bytes> sent = parts_of_side(planned.sent, planned.type, scratch, false, buffers);
  const std::vector<collective::Bytes> received = parts_of_side(planned.received, planned.type, scratch, true, buffers);
  // Check mode follows the operator's tensors, and does not know what a workspace holds.
  buffers.only_move({});

  if (planned.kind == kAllGather || planned.kind == kAllToAll) {
    const collective::Round round{planned.kind == kAllGather ? std::vector(ranks, sent[0]) : sent, received};
    return queue_collective(member, stream, call, buffers,
                            [round](const auto& runner, auto tag) { collective::exchange(runner, tag, {&round, 1}); });
  }
  collective::Reduction reduction{planned.type, Primitive::kAdd, sent, received,
                                  std::vector<bool>(ranks, planned.kind == kAllReduce)};
  if (planned.kind == kReduceScatter) {
    reduction.results.assign(ranks, {});
    reduction.results[member.communicator->rank()] = received[0];
  }
  return queue_collective(member, stream, call, buffers,
                          [reduction](const auto& runner, auto tag) { collective::reduce(runner, tag, reduction); });
}

[[gnu::constructor]] void sign_up_with_core() { provide_groups({ranks_of_named, queue_for_operator}); }

}  // namespace
}  // namespace foothill::api
