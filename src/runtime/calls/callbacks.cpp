#include "runtime/calls/callbacks.h"

#include <pthread.h>

#include <dlfcn.h>
#include <algorithm>

#include "check/python.h"
#include "runtime/calls/interrupt.h"
#include "runtime/calls/stream_handles.h"
#include "runtime/calls/submit.h"

namespace foothill::runtime {
namespace {

const std::shared_ptr<Mailbox>& mailbox_of(uint64_t thread) {
  auto& mailboxes = state().mailboxes;
  const auto found = mailboxes.find(thread);
  return (found != mailboxes.end() ? found : mailboxes.emplace(thread, std::make_shared<Mailbox>()).first)->second;
}

thread_local RunningFunction function_of_thread;

// Code that was made at run time, as by ctypes, or that of an extension.
bool may_need_python(UserFunction function) {
  Dl_info info{};
  if (dladdr(reinterpret_cast<void*>(function), &info) == 0) return true;
  const std::string_view path = info.dli_fname;
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return std::ranges::any_of(std::array{"python", "abi3", "torch"},
                             [&](const char* word) { return name.find(word) != name.npos; });
}

// The user's function, with what has to happen around it. With `blocks`, the stream waits until it returns.
std::function<void()> prepared(const StreamPointer& stream, UserFunction function, void* argument, bool blocks) {
  const check::Clock before = observer::clock_of(*stream);
  return [=, own = stream.get(), tick = observer::function_queued(*stream), had_python = check::python_is_running(),
          call = current_call()] {
    if (had_python && !check::python_is_running() && may_need_python(function)) return;
    RunningFunction running{own};
    if (tick) {
      const Entered entered(call);
      observer::host_waited(before);
      running.tick = *tick;
    }
    const auto end = [](RunningFunction* of_thread) { *of_thread = {}; };
    const std::unique_ptr<RunningFunction, decltype(end)> scope(&function_of_thread, end);
    if (blocks) function_of_thread = running;
    function(argument);
  };
}

bool queue_step(const StreamPointer& stream, HostStep step) {
  watch_for_interrupt();
  const bool due =
      stream->submit({.action = std::move(step), .awaited = Awaited::the_program(), .name = current_call()});
  stream->hurry();
  return due;
}

void launch_function(const StreamPointer& stream, std::function<bool(const StreamPointer&)> queue) {
  // ASCEND_LAUNCH_BLOCKING does not apply: the function may be waiting for the very thread that queues it.
  if (submit_interlude(stream, {"host function", "function", std::move(queue)})) pace(stream, true);
}

[[noreturn]] void refuse_mixing() {
  fail(ACL_ERROR_RT_STREAM_SUBSCRIBE,
       "one stream takes either aclrtLaunchHostFunc or a subscribed thread's callbacks, not both");
}

}  // namespace

void launch_host_function(void* stream, UserFunction function, void* argument) {
  const StreamPointer& target = target_stream(stream);
  StreamRecord& record = record_of(*target);
  if (record.subscriber) refuse_mixing();
  record.has_host_functions = true;
  launch_function(target,
                  [=](const StreamPointer& on) { return queue_step(on, prepared(on, function, argument, true)); });
}

void launch_callback(void* stream, UserFunction function, void* argument, bool block) {
  const StreamPointer& target = target_stream(stream);
  const std::optional<uint64_t> thread = record_of(*target).subscriber;
  if (!thread)
    fail(ACL_ERROR_RT_STREAM_NO_CB_REG, "no thread is subscribed to stream; call aclrtSubscribeReport first");
  launch_function(target, [=, mailbox = mailbox_of(*thread)](const StreamPointer& on) {
    return queue_step(on, [=, callback = prepared(on, function, argument, block)] { mailbox->post(callback, block); });
  });
}

void subscribe(uint64_t thread, void* stream) {
  StreamRecord& record = find_record(stream);
  if (record.has_host_functions) refuse_mixing();
  if (record.subscriber)
    fail(ACL_ERROR_RT_STREAM_SUBSCRIBE, "thread {} is subscribed to stream already", *record.subscriber);
  record.subscriber = thread;
}

void unsubscribe(uint64_t thread, void* stream) {
  StreamRecord& record = find_record(stream);
  if (record.subscriber != thread)
    fail(ACL_ERROR_RT_STREAM_SUBSCRIBE, "threadId is {}, which is not subscribed to stream", thread);
  record.subscriber.reset();
}

const RunningFunction& running_function() { return function_of_thread; }

std::shared_ptr<Mailbox> own_mailbox() { return mailbox_of(static_cast<uint64_t>(pthread_self())); }

void refuse_no_report(int32_t timeout) {
  const auto thread = static_cast<uint64_t>(pthread_self());
  // Programs start this thread first and subscribe it after, so it has waited even if it has no stream.
  const auto is_ours = [&](const auto& entry) { return entry.second.subscriber == thread; };
  if (running() == nullptr || std::ranges::none_of(running()->streams, is_ours)) {
    fail(ACL_ERROR_RT_THREAD_SUBSCRIBE, "this thread is subscribed to no stream");
  }
  fail(ACL_ERROR_RT_REPORT_TIMEOUT, "no callback came within {} ms", timeout);
}

}  // namespace foothill::runtime
