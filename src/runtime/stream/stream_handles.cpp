#include "runtime/stream/stream_handles.h"

#include <utility>

#include "runtime/devices.h"
#include "runtime/graph/barred_calls.h"

namespace foothill::runtime {
namespace {

constexpr size_t kMostStreams = 4096;

void drop_handle(StreamRecord& record) {
  if (record.handle != nullptr) {
    if (checker() != nullptr) checker()->destroyed(record.handle);
    handles().streams.erase(std::exchange(record.handle, nullptr));
  }
  record.abandoned = true;
}

// An idle stream's thread ends at once, so this need not release the lock.
void close_abandoned_streams() {
  std::erase_if(state().streams, [](const auto& entry) {
    const auto& [id, record] = entry;
    if (!record.abandoned || !record.stream->has_reached(record.stream->submitted())) return false;
    if (checker() != nullptr && !checker()->forget_stream(id))
      check::merge(state().closed_streams[record.stream->ordinal()], checker()->clock_of(id));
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
  if (checker() != nullptr && has_context() && stream->ordinal() != device_at(current_context().device).ordinal) {
    checker()->not_portable(fmt::format("stream is not of the thread's current device, {}", current_context().device));
  }
  const Context* context = checker() != nullptr ? handles().contexts.find(record_of(*stream).context) : nullptr;
  if (context != nullptr && context->has_stopped)
    checker()->not_portable(
        "work has failed under ACL_STOP_ON_FAILURE, after which a card takes no more in that context");
  return stream;
}

StreamRecord& record_of(const Stream& stream) { return state().streams.at(stream.id()); }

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
  const int device = handles().contexts.find(context)->device;
  const int id = ++last_id;
  if (runtime.trace) runtime.trace->name_track(id, fmt::format("stream {} (device {})", id, device));
  const Processor processor{runtime.backend, runtime.devices[device].ordinal};
  auto stream = std::make_shared<Stream>(id, processor, runtime.settings.fuse, runtime.trace);
  return runtime.streams[id] = {.stream = std::move(stream), .context = context};
}

void* create_stream() {
  StreamRecord& record = open_stream(current_context_handle());
  record.abandoned = true;  // should the next line fail
  record.handle = handles().streams.insert(record.stream);
  record.abandoned = false;
  if (checker() != nullptr) checker()->created(record.handle, "stream");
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
  bar_if_captured(*end.stream, "a stream cannot be waited for while it is being captured");
  synchronize({&end, 1}, timeout);
}

bool query_stream(void* handle) {
  const Point end = end_of(find_stream(handle));
  bar_if_captured(*end.stream, "a stream cannot be queried while it is being captured");
  return query(end);
}

void close_streams(std::span<const Point> ends) {
  require_may_wait();
  for (const Point& end : ends) drop_handle(record_of(*end.stream));
  synchronize(ends);
  if (running() != nullptr) close_abandoned_streams();
}

}  // namespace foothill::runtime
