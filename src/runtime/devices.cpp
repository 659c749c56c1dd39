#include "runtime/devices.h"

#include "runtime/graph/barred_calls.h"
#include "runtime/stream/stream_handles.h"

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

}  // namespace

size_t device_count() {
  if (running() != nullptr) return state().devices.size();
  const Settings settings = Settings::from_environment();
  // Check mode has something to say of a list that a card refuses.
  const bool is_odd =
      settings.check && (!settings.visible_devices_ascend() || settings.visible(settings.devices).empty());
  return settings.backend == BackendKind::kCpu && !is_odd ? settings.visible(settings.devices).size()
                                                          : state().devices.size();
}

Device& device_at(int32_t id, const char* parameter) {
  std::vector<Device>& devices = state().devices;
  if (id < 0 || id >= std::ssize(devices)) {
    fail(ACL_ERROR_RT_INVALID_DEVICEID,
         "{} is {}, but the device count is {} (see FOOTHILL_DEVICES and ASCEND_RT_VISIBLE_DEVICES)", parameter, id,
         devices.size());
  }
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
  synchronize_device(id);
}

void synchronize_device(int32_t id, Timeout timeout) {
  const int ordinal = device_at(id).ordinal;
  bar_if_device_captures(ordinal);
  const check::Clock closed = state().closed_streams[ordinal];
  synchronize(ends_of_streams([&](const StreamRecord& record) { return record.stream->ordinal() == ordinal; }),
              timeout);
  if (checker() == nullptr || running() == nullptr) return;
  observe(closed);
  std::erase_if(state().closed_streams[ordinal], [](const auto& entry) {
    return state().streams.contains(entry.first) ? checker()->order().host_knows({entry.first, entry.second})
                                                 : checker()->forget_stream(entry.first);
  });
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

void* current_context_handle() {
  current_context();
  return thread_context;
}

}  // namespace foothill::runtime
