#include "runtime/calls/stream_handles.h"

#include <utility>

#include "runtime/calls/barred_calls.h"
#include "runtime/calls/devices.h"

namespace foothill::runtime {
namespace {

constexpr size_t kMostStreams = 4096;

void drop_handle(StreamRecord& record) {
  if (record.handle != nullptr) {
    observer::destroyed(record.handle);
    handles().streams.erase(std::exchange(record.handle, nullptr));
  }
  record.abandoned = true;
}

// An idle stream's thread ends at once, so this need not release the lock.
void close_abandoned_streams() {
  std::erase_if(state().streams, [](const auto& entry) {
    const auto& [id, record] = entry;
    if (!record.abandoned || !record.stream->has_reached(record.stream->submitted())) return false;
    observer::stream_closed(*record.stream);
    record.stream->close();
    return true;
  });
}

}  // namespace

const StreamPointer& find_stream(void* handle) {
  return handle != nullptr ? handles().streams.get(handle, "stream") : current_context().default_stream;
}

const StreamPointer& target_stream(void* handle) {
  const StreamPointer& stream = find_stream(handle);
  if (handle == nullptr && !state().captures.empty()) bar_default_stream();
  // Until the program has been told, its work is taken and dropped, so that what a call returns does not depend on
  // timing.
  if (stream->stop().is_reported()) stream->stop().report();
  if (observer::checks() && has_context() && stream->ordinal() != device_at(current_context().device).ordinal)
    observer::not_portable(fmt::format("stream is not of the thread's current device, {}", current_context().device));
  return stream;
}

StreamRecord& record_of(const Stream& stream) { return state().streams.at(stream.id()); }

StreamRecord& find_record(void* handle) { return record_of(*find_stream(handle)); }

StreamRecord& open_stream(void* context) {
  static int last_id = 0;
  close_abandoned_streams();
  State& runtime = state();
  const auto is_live = [](const auto& entry) { return !entry.second.abandoned; };
  if (runtime.streams.size() >= kMostStreams &&
      std::ranges::count_if(runtime.streams, is_live) >= ptrdiff_t{kMostStreams}) {
    fail(ACL_ERROR_RT_NO_STREAM_RESOURCE, "{} streams are live, default ones included, which is the limit",
         kMostStreams);
  }
  const Context& owner = *handles().contexts.find(context);
  const int id = ++last_id;
  const Device& device = runtime.devices[owner.device];
  auto stream = std::make_shared<Stream>(observer::stream_opened(id, owner.device), runtime.processor(device.ordinal),
                                         runtime.settings.fuse, owner.stop, device.busy_time);
  return runtime.streams[id] = {.stream = std::move(stream), .context = context};
}

void* create_stream() {
  StreamRecord& record = open_stream(current_context_handle());
  record.abandoned = true;  // should the next line fail
  record.handle = handles().streams.insert(record.stream);
  record.abandoned = false;
  observer::created(record.handle, "stream");
  return record.handle;
}

void destroy_stream(void* handle, bool wait) {
  if (handle == nullptr) fail(ACL_ERROR_INVALID_PARAM, "stream is null, but the default stream cannot be destroyed");
  const Point end = end_of(find_stream(handle));
  StreamRecord& record = record_of(*end.stream);
  if (record.context != current_context_handle()) {
    fail(ACL_ERROR_RT_STREAM_CONTEXT, "stream belongs to another context than the thread's current one");
  }
  bar_if_captured(*end.stream, "a stream cannot be destroyed while it is being captured");
  if (wait) return close_streams({&end, 1});
  drop_handle(record);
  close_abandoned_streams();
}

void synchronize_stream(void* handle, Timeout timeout) {
  const Point end = end_of(find_stream(handle));
  refuse_if_captured(*end.stream);
  synchronize({&end, 1}, timeout);
}

Progress query_stream(void* handle) {
  const Point end = end_of(find_stream(handle));
  refuse_if_captured(*end.stream);
  return {query(end), end};
}

void close_streams(std::span<const Point> ends) {
  require_may_wait();
  for (const Point& end : ends) drop_handle(record_of(*end.stream));
  wait_until_reached(ends);
  const std::optional<Failure> unreported = take_failures(ends);
  if (running() != nullptr) close_abandoned_streams();
  if (unreported) throw unreported->to_error();
}

}  // namespace foothill::runtime
