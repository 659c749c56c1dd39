#include "runtime/calls/devices.h"

#include "runtime/calls/barred_calls.h"
#include "runtime/calls/stream_handles.h"

namespace foothill::runtime {
namespace {

thread_local void* thread_context = nullptr;

void* make_context(int32_t device) {
  void* context = handles().contexts.insert({.device = device, .default_stream = nullptr});
  try {
    handles().contexts.find(context)->default_stream = open_stream(context).stream;
  } catch (...) {
    handles().contexts.erase(context);
    throw;
  }
  return context;
}

// Returns the ends of its streams.
std::vector<Point> wait_for_device(int ordinal, Timeout timeout) {
  const check::Clock closed = observer::closed_streams_of(ordinal);
  std::vector<Point> ends =
      ends_of_streams([&](const StreamRecord& record) { return record.stream->ordinal() == ordinal; });
  wait_until_reached(ends, timeout);
  observer::host_waited_for_closed_streams(ordinal, closed);
  return ends;
}

}  // namespace

size_t device_count() {
  const Settings settings = running() != nullptr ? state().settings : Settings::from_environment();
  const auto count_all = [&] {
    if (running() != nullptr) return state().backend->device_count();
    const Unlocked unlocked;  // which a fork needs
    return count_devices(settings);
  };
  const int all = count_all();
  const size_t visible = settings.visible(all).size();
  if (visible > 0) return visible;
  fail(ACL_ERROR_RT_NO_DEVICE,
       "ASCEND_RT_VISIBLE_DEVICES is \"{}\", but it must ascend, and start with a number from 0 to {}",
       settings.visible_devices.value_or(""), all - 1);
}

void require_device(int32_t id, size_t count, const char* parameter) {
  if (id >= 0 && static_cast<size_t>(id) < count) return;
  fail(ACL_ERROR_RT_INVALID_DEVICEID,
       "{} is {}, but the device count is {} (see FOOTHILL_DEVICES and ASCEND_RT_VISIBLE_DEVICES)", parameter, id,
       count);
}

Device& device_at(int32_t id, const char* parameter) {
  std::vector<Device>& devices = state().devices;
  require_device(id, devices.size(), parameter);
  return devices[id];
}

void set_device(int32_t id) {
  Device& device = device_at(id);
  if (device.default_context == nullptr) device.default_context = make_context(id);
  ++device.references;
  thread_context = device.default_context;
}

void reset_device(int32_t id, bool force) {
  Device& device = device_at(id);
  if (force && device.references == 0)
    fail(ACL_ERROR_RT_CONTEXT_NULL, "device {} is not set, or has been reset already", id);
  bar_if_device_captures(device.ordinal);
  device.references = force ? 0 : std::max(device.references - 1, 0);
  const std::vector<Point> ends = wait_for_device(device.ordinal, {});
  const std::optional<Failure> unreported = take_failures(ends);
  for (const Point& end : ends) end.stream->stop().clear();
  if (unreported) throw unreported->to_error();
}

void synchronize_device(int32_t id, Timeout timeout) {
  const int ordinal = device_at(id).ordinal;
  bar_if_device_captures(ordinal);
  report_failures(wait_for_device(ordinal, timeout));
}

int utilization(int32_t id) {
  const Device& device = device_at(id);
  for (const auto& [stream, record] : state().streams) record.stream->count_busy_time();
  return device.busy_time->percent();
}

void set_peer_access(int32_t peer_id, bool enabled) {
  Device& device = device_at(current_context().device);
  const Device& peer = device_at(peer_id, "peerDeviceId");
  if (&peer == &device)
    fail(ACL_ERROR_INVALID_PARAM, "peerDeviceId is {}, but it must not be the current device", peer_id);
  std::erase(device.peers, peer.ordinal);
  if (enabled) device.peers.push_back(peer.ordinal);
}

bool are_peers(int a, int b) {
  return std::ranges::any_of(state().devices, [&](const Device& device) {
    return (device.ordinal == a || device.ordinal == b) &&
           std::ranges::count(device.peers, device.ordinal == a ? b : a) > 0;
  });
}

void* create_context(int32_t device) {
  device_at(device);
  return thread_context = make_context(device);
}

void destroy_context(void* context) {
  const int device = handles().contexts.get(context, "context").device;
  if (context == device_at(device).default_context) {
    fail(ACL_ERROR_INVALID_PARAM, "context is the default context of device {}, which cannot be destroyed", device);
  }
  require_may_wait();
  const std::vector<Point> ends =
      ends_of_streams([&](const StreamRecord& record) { return record.context == context; });
  for (const Point& end : ends) bar_if_captured(*end.stream, "the context of a captured stream cannot be destroyed");
  handles().contexts.erase(context);
  close_streams(ends);
}

void set_current_context(void* context) {
  handles().contexts.get(context, "context");
  thread_context = context;
}

bool has_context() { return handles().contexts.find(thread_context) != nullptr; }

Context& current_context() {
  Context* context = handles().contexts.find(thread_context);
  if (context == nullptr && running() != nullptr && state().default_device) {
    set_device(*state().default_device);
    context = handles().contexts.find(thread_context);
  }
  if (context == nullptr)
    fail(ACL_ERROR_RT_CONTEXT_NULL, "this thread has no context; call aclrtSetDevice on it first");
  return *context;
}

void refuse_if_stopped() {
  if (const Context* context = handles().contexts.find(thread_context)) context->stop->report();
}

void* current_context_handle() {
  current_context();
  return thread_context;
}

}  // namespace foothill::runtime
