// Streams, and the callbacks on them.
#include "runtime/calls/stream_handles.h"

#include <cxxabi.h>
#include "acl/acl.h"
#include "api/boundary.h"
#include "runtime/calls/callbacks.h"

using namespace foothill;
using api::required;
using api::runtime_call;

namespace {

aclError create(const char* call, aclrtStream* stream, uint32_t flag) {
  return runtime_call(call, [&] {
    required(stream, "stream");
    if ((flag & ACL_STREAM_PERSISTENT) != 0) {
      fail(ACL_ERROR_RT_FEATURE_NOT_SUPPORT,
           "ACL_STREAM_PERSISTENT keeps tasks for a model, and Foothill has no models");
    }
    *stream = runtime::create_stream();
  });
}

aclError synchronize(const char* call, aclrtStream stream, int32_t timeout) {
  return runtime_call(call, [&] { runtime::synchronize_stream(stream, {timeout, ACL_ERROR_RT_STREAM_SYNC_TIMEOUT}); });
}

}  // namespace

aclError aclrtCreateStream(aclrtStream* stream) { return create(__func__, stream, 0); }

// The priority and the other flags are hints about speed.
aclError aclrtCreateStreamWithConfig(aclrtStream* stream, uint32_t /*priority*/, uint32_t flag) {
  return create(__func__, stream, flag);
}

aclError aclrtDestroyStream(aclrtStream stream) {
  return runtime_call(__func__, [&] { runtime::destroy_stream(stream, true); });
}

aclError aclrtDestroyStreamForce(aclrtStream stream) {
  return runtime_call(__func__, [&] { runtime::destroy_stream(stream, false); });
}

aclError aclrtSynchronizeStream(aclrtStream stream) { return synchronize(__func__, stream, -1); }

aclError aclrtSynchronizeStreamWithTimeout(aclrtStream stream, int32_t timeout) {
  return synchronize(__func__, stream, timeout);
}

aclError aclrtStreamQuery(aclrtStream stream, aclrtStreamStatus* status) {
  return runtime_call(__func__, [&] {
    required(status, "status");
    const runtime::Progress progress = runtime::query_stream(stream);
    *status = progress.is_done ? ACL_STREAM_STATUS_COMPLETE : ACL_STREAM_STATUS_NOT_READY;
    progress.report();
  });
}

aclError aclrtStreamGetId(aclrtStream stream, int32_t* streamId) {
  return runtime_call(__func__, [&] { *required(streamId, "streamId") = runtime::find_stream(stream)->id(); });
}

aclError aclrtSetStreamFailureMode(aclrtStream stream, uint64_t mode) {
  return runtime_call(__func__, [&] {
    if (mode > ACL_STOP_ON_FAILURE)
      fail(ACL_ERROR_INVALID_PARAM, "mode is {}, but it must be 0 (go on after a failure) or 1 (stop)", mode);
    runtime::find_stream(stream)->stop_on_failure(mode == ACL_STOP_ON_FAILURE);
  });
}

aclError aclrtSetStreamOverflowSwitch(aclrtStream stream, uint32_t flag) {
  return runtime_call(__func__, [&] {
    if (flag > 1) fail(ACL_ERROR_INVALID_PARAM, "flag is {}, but it must be 0 (off) or 1 (on)", flag);
    runtime::find_record(stream).overflow_switch = flag;
  });
}

aclError aclrtGetStreamOverflowSwitch(aclrtStream stream, uint32_t* flag) {
  return runtime_call(__func__, [&] { *required(flag, "flag") = runtime::find_record(stream).overflow_switch; });
}

aclError aclrtLaunchHostFunc(aclrtStream stream, aclrtHostFunc fn, void* args) {
  return runtime_call(__func__, [&] { runtime::launch_host_function(stream, required(fn, "fn"), args); });
}

aclError aclrtLaunchCallback(aclrtCallback fn, void* userData, aclrtCallbackBlockType blockType, aclrtStream stream) {
  return runtime_call(__func__, [&] {
    const auto type = static_cast<uint32_t>(blockType);
    if (type > ACL_CALLBACK_BLOCK)
      fail(ACL_ERROR_INVALID_PARAM, "blockType is {}, which is not an aclrtCallbackBlockType", type);
    runtime::launch_callback(stream, required(fn, "fn"), userData, type == ACL_CALLBACK_BLOCK);
  });
}

aclError aclrtSubscribeReport(uint64_t threadId, aclrtStream stream) {
  return runtime_call(__func__, [&] { runtime::subscribe(threadId, stream); });
}

aclError aclrtUnSubscribeReport(uint64_t threadId, aclrtStream stream) {
  return runtime_call(__func__, [&] { runtime::unsubscribe(threadId, stream); });
}

aclError aclrtProcessReport(int32_t timeout) {
  runtime::Deadline deadline;
  std::shared_ptr<runtime::Mailbox> mailbox;
  const aclError status = runtime_call(__func__, [&] {
    deadline = runtime::deadline_after(timeout);
    mailbox = runtime::own_mailbox();
  });
  if (status != ACL_SUCCESS) return status;
  // Outside the call proper, so that the thread can be cancelled in the wait, or end in the callback.
  try {
    if (mailbox->process(deadline)) return ACL_SUCCESS;
  } catch (const abi::__forced_unwind&) {
    throw;
  } catch (...) {
    return api::record_failure(__func__, api::Codes::kRuntime, std::current_exception());
  }
  return runtime_call(__func__, [&] { runtime::refuse_no_report(timeout); });
}
