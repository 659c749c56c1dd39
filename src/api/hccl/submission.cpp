#include "api/hccl/submission.h"

#include <algorithm>
#include <map>

#include "check/sites.h"
#include "runtime/calls/interrupt.h"
#include "runtime/calls/memory.h"
#include "runtime/calls/stream_handles.h"
#include "runtime/calls/submit.h"

namespace foothill::api {
namespace {

runtime::StreamPointer stream_for(const Member& member, void* handle) {
  const runtime::StreamPointer& stream = runtime::target_stream(handle);
  if (stream->ordinal() != member.ordinal) fail(HCCL_E_PARA, "stream is of another device than comm");
  if (const std::optional<Error> failure = member.communicator->failure())
    fail(failure->code(), "the communicator has failed: {}", failure->what());
  return stream;
}

// Every rank that was waiting then says where.
void tell_observer_of(const Error& error, const check::Site* site) {
  const runtime::Entered entered(site->call);
  runtime::observer::collective_failed(error.what(), site);
}

using Communicators = std::vector<std::shared_ptr<collective::Communicator>>;
// Takes a call's tags, as it or a replay of it is queued, and returns its work.
using Prepare = std::function<std::function<void()>(const Communicators&)>;

// Returns whether the batch is due.
bool queue_step(const runtime::StreamPointer& stream, const std::shared_ptr<Buffers>& buffers,
                const Communicators& communicators, const Prepare& prepare, const char* name) {
  // These keep the communicators from closing until the work has ended.
  const auto holds = std::make_shared<std::vector<std::shared_ptr<void>>>();
  for (const auto& communicator : communicators) holds->push_back(communicator->hold_for_call());
  runtime::HostStep step = [communicators, holds, site = runtime::observer::here(), work = prepare(communicators)] {
    const auto ending = std::move(*holds);
    try {
      work();
    } catch (const Error& error) {
      if (site != nullptr) tell_observer_of(error, site);
      throw Error(error.code() == HCCL_E_TIMEOUT ? ACL_ERROR_RT_WAIT_TIMEOUT : ACL_ERROR_RT_INTERNAL_ERROR,
                  error.what());
    }
  };
  runtime::watch_for_interrupt();
  const bool due = stream->submit({.action = std::move(step),
                                   .buffer = buffers,
                                   .awaited = runtime::Awaited::the_program(),
                                   .accesses = buffers->accesses(),
                                   .category = "collective",
                                   .name = name});
  stream->hurry();
  return due;
}

void require_replayable(const std::shared_ptr<collective::Communicator>& communicator, const char* name) {
  if (std::ranges::none_of(live_members(), [&](HcclComm comm) { return member_of(comm).communicator == communicator; }))
    fail(ACL_ERROR_RT_PARAM_INVALID, "the communicator of the graph's {} has been destroyed", name);
  if (const std::optional<Error> failure = communicator->failure())
    fail(ACL_ERROR_RT_INTERNAL_ERROR, "the communicator of the graph's {} has failed: {}", name, failure->what());
}

// Queues or captures it. A graph does not keep a communicator in being, since its peers must see it end.
bool submit_step(const runtime::StreamPointer& stream, const Buffers& buffers, const Communicators& communicators,
                 Prepare prepare) {
  const char* name = runtime::current_call();
  const std::vector<std::weak_ptr<collective::Communicator>> used(communicators.begin(), communicators.end());
  const auto queue = [=, kept = std::make_shared<Buffers>(buffers),
                      prepare = std::move(prepare)](const runtime::StreamPointer& on) {
    return queue_step(on, kept, Communicators(used.begin(), used.end()), prepare, name);
  };
  const auto require_possible = [=] {
    for (const auto& communicator : used) require_replayable(communicator.lock(), name);
  };
  return runtime::submit_interlude(stream, {name, "collective", queue, require_possible}, {buffers.accesses()});
}

// The other ranks may be waiting, and one of them may be this very thread, so ASCEND_LAUNCH_BLOCKING does not apply.
void pace_if_due(const runtime::StreamPointer& stream, bool due) {
  if (due) runtime::pace(stream, due);
}

void require_unfailed(const collective::Communicator& communicator) {
  if (const std::optional<Error> failure = communicator.failure()) throw Error(*failure);
}

// Pairs off the sends and receives that a rank addresses to itself. Returns the copies, and leaves the other messages.
std::vector<Copy> take_own(std::vector<QueuedMessage>& messages) {
  const auto is_own = [](const QueuedMessage& each) { return each.message.peer == each.member.communicator->rank(); };
  std::array<std::vector<collective::Message>, 2> sides;
  for (const QueuedMessage& each : messages) {
    if (is_own(each)) sides[each.message.sends ? 1 : 0].push_back(each.message);
  }
  if (!std::ranges::equal(sides[0], sides[1], {}, &collective::Message::payload, &collective::Message::payload))
    fail(HCCL_E_PARA, "a rank's send to itself needs a receive of the same count and type in the same group or batch");
  std::erase_if(messages, is_own);
  std::vector<Copy> copies(sides[0].size());
  for (size_t i = 0; i < copies.size(); ++i)
    copies[i] = {sides[0][i].bytes.data(), sides[1][i].bytes.data(), sides[0][i].bytes.size()};
  return copies;
}

// Gives each its tag. Messages with one peer and direction keep their order, and the others run beside them.
auto sort_into_ways(std::vector<QueuedMessage> messages, const Communicators& communicators) {
  std::map<std::tuple<const void*, int, bool>, std::vector<QueuedMessage>> ways;
  for (size_t i = 0; i < messages.size(); ++i) {
    collective::Message& message = messages[i].message;
    messages[i].member.communicator = communicators[i];
    message.tag = communicators[i]->next_message(message.peer, message.sends);
    ways[{communicators[i].get(), message.peer, message.sends}].push_back(std::move(messages[i]));
  }
  return ways;
}

}  // namespace

collective::Bytes Buffers::add(const char* parameter, const void* start, size_t first, size_t bytes, size_t alignment,
                               bool written) {
  if (bytes == 0) return {};
  const auto base = reinterpret_cast<uintptr_t>(hccl_required(start, parameter));
  runtime::Allocations& allocations = runtime::state().allocations;
  if (!allocations.in_device_memory(base, first + bytes))
    runtime::refuse_outside_device(base, first + bytes, parameter, HCCL_E_PARA, Mistake::kOutOfBounds);
  if (base % alignment != 0) {
    throw Error(HCCL_E_PARA,
                fmt::format("{} is at {}, but its data type needs a multiple of {}", parameter, start, alignment),
                Mistake::kOutOfBounds, start);
  }
  const collective::Bytes added(reinterpret_cast<std::byte*>(base + first), bytes);
  accesses_.push_back(
      {Footprint::of(added.data(), bytes), written ? check::Action::kWrite : check::Action::kRead, parameter});
  std::ranges::copy(allocations.meeting(accesses_.back().bytes.range()), std::back_inserter(memory_));
  return added;
}

void Buffers::append(const Buffers& other) {
  std::ranges::copy(other.accesses_, std::back_inserter(accesses_));
  std::ranges::copy(other.memory_, std::back_inserter(memory_));
}

void Buffers::only_move(std::span<const Copy> own) {
  if (!runtime::observer::checks()) return;
  std::ranges::partition(accesses_, std::not_fn(&check::Access::writes));
  for (check::Access& access : accesses_) {
    access.only_moves = !access.writes();
    for (const Copy& copy : own) {
      if (access.writes() && access.bytes.range().meets(copy.target().range())) access.move = check::Move::of(copy);
    }
  }
}

void side_by_side(size_t count, const std::function<void(size_t)>& work) {
  std::vector<std::exception_ptr> failures(count);
  std::vector<std::thread> threads;
  threads.reserve(count);
  for (size_t i = 0; i < count; ++i) {
    try {
      threads.push_back(start_thread([&, i] {
        try {
          work(i);
        } catch (...) {
          failures[i] = std::current_exception();
        }
      }));
    } catch (...) {
      failures[i] = std::current_exception();
    }
  }
  for (std::thread& thread : threads) thread.join();
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

bool queue_collective(const Member& member, const runtime::StreamPointer& stream, const std::string& call,
                      const Buffers& buffers, std::function<void(const collective::Runner&, collective::Tag)> run) {
  const auto prepare = [call, run = std::move(run), ordinal = member.ordinal](const Communicators& communicators) {
    return [=, own = communicators[0].get(), backend = runtime::state().backend,
            tag = communicators[0]->next_collective()] {
      require_unfailed(*own);
      run({*own, call, backend.get(), ordinal}, tag);
    };
  };
  return submit_step(stream, buffers, {member.communicator}, prepare);
}

void submit_collective(const Member& member, void* stream, const std::string& call, const Buffers& buffers,
                       std::function<void(const collective::Runner&, collective::Tag)> run) {
  const runtime::StreamPointer target = stream_for(member, stream);
  pace_if_due(target, queue_collective(member, target, call, buffers, std::move(run)));
}

void submit_together(std::vector<QueuedMessage> messages) {
  if (messages.empty()) return;
  runtime::StreamPointer target;
  Buffers buffers;
  for (const QueuedMessage& each : messages) {
    target = stream_for(each.member, each.stream);
    buffers.append(each.buffers);
  }
  const std::vector<Copy> own = take_own(messages);

  Communicators communicators;
  for (QueuedMessage& each : messages) communicators.push_back(std::move(each.member.communicator));
  buffers.only_move(own);
  const auto prepare = [messages, own, ordinal = target->ordinal()](const Communicators& of_messages) {
    return [ways = sort_into_ways(messages, of_messages), own, ordinal, backend = runtime::state().backend] {
      const auto pass_all = [&](size_t way) {
        for (const QueuedMessage& each : std::next(ways.begin(), static_cast<ptrdiff_t>(way))->second) {
          require_unfailed(*each.member.communicator);
          collective::pass({*each.member.communicator, each.call, backend.get(), ordinal}, each.message);
        }
      };
      for (const Copy& copy : own) backend->copy(ordinal, copy);
      ways.size() == 1 ? pass_all(0) : side_by_side(ways.size(), pass_all);
    };
  };
  pace_if_due(target, submit_step(target, buffers, communicators, prepare));
}

}  // namespace foothill::api
