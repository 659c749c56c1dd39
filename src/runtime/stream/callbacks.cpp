#include "runtime/stream/callbacks.h"

#include <pthread.h>

#include <algorithm>

#include "runtime/graph/barred_calls.h"
#include "runtime/stream/stream_handles.h"
#include "runtime/stream/submit.h"

namespace foothill::runtime {
namespace {

const std::shared_ptr<Mailbox>& mailbox_of(uint64_t thread) {
  auto& mailboxes = state().mailboxes;
  const auto found = mailboxes.find(thread);
  return (found != mailboxes.end() ? found : mailboxes.emplace(thread, std::make_shared<Mailbox>()).first)->second;
}

void queue_step(const StreamPointer& stream, HostStep step) {
  if (checker() != nullptr) land_earlier_copies(stream);
  const bool full = stream->submit({.action = std::move(step), .name = current_call()});
  stream->hurry();
  // ASCEND_LAUNCH_BLOCKING does not apply: the function may be waiting for the very thread that queues it.
  if (full) pace(stream, full);
}

[[noreturn]] void refuse_mixing() {
  fail(ACL_ERROR_RT_STREAM_SUBSCRIBE,
       "one stream takes either aclrtLaunchHostFunc or a subscribed thread's callbacks, not both");
}

}  // namespace

void launch_host_function(void* stream, UserFunction function, void* argument) {
  const StreamPointer& target = target_stream(stream);
  bar_if_captured(*target, "a host function cannot be captured");
  StreamRecord& record = record_of(*target);
  if (record.subscriber) refuse_mixing();
  record.has_host_functions = true;
  queue_step(target, [=] { function(argument); });
}

void launch_callback(void* stream, UserFunction function, void* argument, bool block) {
  const StreamPointer& target = target_stream(stream);
  bar_if_captured(*target, "a callback cannot be captured");
  const std::optional<uint64_t> thread = record_of(*target).subscriber;
  if (!thread)
    fail(ACL_ERROR_RT_STREAM_NO_CB_REG, "no thread is subscribed to stream; call aclrtSubscribeReport first");
  queue_step(target, [=, mailbox = mailbox_of(*thread)] { mailbox->post([=] { function(argument); }, block); });
}

void subscribe(uint64_t thread, void* stream) {
  StreamRecord& record = record_of(*find_stream(stream));
  if (record.has_host_functions) refuse_mixing();
  if (record.subscriber)
    fail(ACL_ERROR_RT_STREAM_SUBSCRIBE, "thread {} is subscribed to stream already", *record.subscriber);
  record.subscriber = thread;
}

void unsubscribe(uint64_t thread, void* stream) {
  StreamRecord& record = record_of(*find_stream(stream));
  if (record.subscriber != thread)
    fail(ACL_ERROR_RT_STREAM_SUBSCRIBE, "threadId is {}, which is not subscribed to stream", thread);
  record.subscriber.reset();
}

void process_report(int32_t timeout) {
  const Deadline deadline = deadline_after(timeout);
  const auto thread = static_cast<uint64_t>(pthread_self());
  const std::shared_ptr<Mailbox> mailbox = mailbox_of(thread);
  if (const Unlocked unlocked; mailbox->process(deadline)) return;
  // Programs start this thread first and subscribe it after, so it waits even while it has no stream.
  const auto is_ours = [&](const auto& entry) { return entry.second.subscriber == thread; };
  if (running() == nullptr || std::ranges::none_of(running()->streams, is_ours)) {
    fail(ACL_ERROR_RT_THREAD_SUBSCRIBE, "this thread is subscribed to no stream");
  }
  fail(ACL_ERROR_RT_REPORT_TIMEOUT, "no callback came within {} ms", timeout);
}

}  // namespace foothill::runtime
