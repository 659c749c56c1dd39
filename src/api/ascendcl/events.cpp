#include "runtime/calls/events.h"

#include "acl/acl.h"
#include "api/boundary.h"
#include "runtime/calls/stream_handles.h"
#include "runtime/calls/values.h"

using namespace foothill;
using api::required;
using api::runtime_call;

namespace {

aclError create(const char* call, aclrtEvent* event, uint32_t flags, bool extended) {
  return runtime_call(call, [&] {
    required(event, "event");
    *event = runtime::create_event(flags, extended);
  });
}

runtime::Condition condition_of(uint64_t wanted, uint32_t flag) {
  switch (flag) {
    case ACL_STREAM_WAIT_VALUE_GEQ: return [=](uint64_t value) { return value >= wanted; };
    case ACL_STREAM_WAIT_VALUE_EQ: return [=](uint64_t value) { return value == wanted; };
    case ACL_STREAM_WAIT_VALUE_AND: return [=](uint64_t value) { return (value & wanted) != 0; };
    case ACL_STREAM_WAIT_VALUE_NOR: return [=](uint64_t value) { return ~(value | wanted) != 0; };
    default: fail(ACL_ERROR_INVALID_PARAM, "flag is {}, which is none of the ACL_STREAM_WAIT_VALUE_ constants", flag);
  }
}

}  // namespace

aclError aclrtCreateEvent(aclrtEvent* event) {
  return create(__func__, event, ACL_EVENT_SYNC | ACL_EVENT_TIME_LINE, false);
}

aclError aclrtCreateEventWithFlag(aclrtEvent* event, uint32_t flag) { return create(__func__, event, flag, false); }

aclError aclrtCreateEventExWithFlag(aclrtEvent* event, uint32_t flag) { return create(__func__, event, flag, true); }

aclError aclrtDestroyEvent(aclrtEvent event) {
  return runtime_call(__func__, [&] { runtime::destroy_event(event); });
}

aclError aclrtRecordEvent(aclrtEvent event, aclrtStream stream) {
  return runtime_call(__func__, [&] { runtime::record_event(event, stream); });
}

aclError aclrtResetEvent(aclrtEvent event, aclrtStream stream) {
  return runtime_call(__func__, [&] { runtime::reset_event(event, stream); });
}

aclError aclrtStreamWaitEvent(aclrtStream stream, aclrtEvent event) {
  return runtime_call(__func__, [&] { runtime::stream_wait_event(stream, event); });
}

aclError aclrtSynchronizeEvent(aclrtEvent event) {
  return runtime_call(__func__, [&] { runtime::synchronize_event(event); });
}

aclError aclrtSynchronizeEventWithTimeout(aclrtEvent event, int32_t timeout) {
  return runtime_call(__func__, [&] { runtime::synchronize_event(event, {timeout, ACL_ERROR_RT_EVENT_SYNC_TIMEOUT}); });
}

aclError aclrtQueryEvent(aclrtEvent event, aclrtEventStatus* status) {
  return runtime_call(__func__, [&] {
    required(status, "status");
    const runtime::Progress progress = runtime::query_event(event, true);
    *status = progress.is_done ? ACL_EVENT_STATUS_COMPLETE : ACL_EVENT_STATUS_NOT_READY;
    progress.report();
  });
}

aclError aclrtQueryEventStatus(aclrtEvent event, aclrtEventRecordedStatus* status) {
  return runtime_call(__func__, [&] {
    required(status, "status");
    const runtime::Progress progress = runtime::query_event(event, false);
    *status = progress.is_done ? ACL_EVENT_RECORDED_STATUS_COMPLETE : ACL_EVENT_RECORDED_STATUS_NOT_READY;
    progress.report();
  });
}

aclError aclrtQueryEventWaitStatus(aclrtEvent event, aclrtEventWaitStatus* status) {
  return runtime_call(__func__, [&] {
    required(status, "status");
    const runtime::Progress progress = runtime::query_event_waits(event);
    *status = progress.is_done ? ACL_EVENT_WAIT_STATUS_COMPLETE : ACL_EVENT_WAIT_STATUS_NOT_READY;
    progress.report();
  });
}

aclError aclrtEventElapsedTime(float* ms, aclrtEvent startEvent, aclrtEvent endEvent) {
  return runtime_call(__func__, [&] { *required(ms, "ms") = runtime::elapsed_milliseconds(startEvent, endEvent); });
}

aclError aclrtValueWrite(void* devAddr, uint64_t value, uint32_t flag, aclrtStream stream) {
  return runtime_call(__func__, [&] {
    if (flag != 0) fail(ACL_ERROR_INVALID_PARAM, "flag is {}, but it must be 0", flag);
    const runtime::Cell cell = runtime::cell_at(required(devAddr, "devAddr"));
    runtime::write_value(runtime::target_stream(stream), cell, value);
  });
}

aclError aclrtValueWait(void* devAddr, uint64_t value, uint32_t flag, aclrtStream stream) {
  return runtime_call(__func__, [&] {
    const runtime::Cell cell = runtime::cell_at(required(devAddr, "devAddr"));
    runtime::wait_for_value(runtime::target_stream(stream), cell, condition_of(value, flag));
  });
}
