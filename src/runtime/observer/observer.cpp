#include "runtime/observer/observer.h"

#include <utility>

#include "runtime/observer/host_access.h"
#include "runtime/observer/listeners.h"
#include "runtime/state.h"

namespace foothill::runtime::observer {

constinit Run* run = nullptr;
constinit check::Checker* checker = nullptr;

void start(const Settings& settings, const Backend& backend, const char* call) {
  auto fresh = std::make_unique<Run>();
  fresh->trace = std::make_shared<Trace>(settings.trace);
  fresh->searches_for_nan = settings.stop_at_nan;
  // One serves every run, so that a restart repeats no finding.
  static check::Checker* the_checker = nullptr;
  if (settings.check && the_checker == nullptr) the_checker = new check::Checker;
  checker = settings.check ? the_checker : nullptr;
  if (checker != nullptr) {
    checker->enter(call);
    checker->stop_at_errors(settings.stop_at_error);
    watch_host_accesses(backend.hidden_addresses());
  }
  run = fresh.release();
}

void stop() {
  program_ends(false);
  stop_watching();
  delete std::exchange(run, nullptr);
}

void program_ends(bool has_failed) {
  if (checker == nullptr) return;
  // The blocks may now be freed, or read by a leak checker.
  if (run != nullptr) run->late_copies.unguard_all();
  checker->finish(has_failed);
}

bool checks() { return checker != nullptr; }
bool wants_descriptions() { return run != nullptr && (run->searches_for_nan || run->trace->is_on()); }

void entered(const char* call) {
  if (checker == nullptr) return;
  checker->enter(call);
  end_host_accesses();
}

void refused(const std::exception_ptr& failure) noexcept try {
  if (checker != nullptr) checker->refused(to_error(failure));
} catch (...) {  // NOLINT(bugprone-empty-catch): with no memory for a report, the caller still gets the status
}

const check::Site* here() { return checker != nullptr ? checker->here() : nullptr; }

void continues_from(const check::Site* origin) {
  if (checker != nullptr) checker->continue_from(origin);
}

void launched(const void* executor, const Proof& proof) {
  if (checker != nullptr) checker->launched(executor, state().settings.soc.name, proof);
}

HostSpan::HostSpan(const char* category, size_t bytes)
    : trace_(run != nullptr && run->trace->is_on() ? run->trace : nullptr),
      category_(category),
      call_(current_call()),
      bytes_(bytes),
      start_(trace_ ? Trace::now() : Trace::Time()) {}

void HostSpan::end() const {
  if (!trace_) return;
  trace_->add({.track = trace_->host_track(),
               .category = category_,
               .name = call_,
               .start = start_,
               .bytes = static_cast<int64_t>(bytes_),
               .origin = {start_, Trace::Origin::here().thread}});
}

void created(const void* handle, const char* noun) {
  if (checker != nullptr) checker->created(handle, noun);
}

void destroyed(const void* handle) {
  if (checker != nullptr) checker->destroyed(handle);
}

void allocated(const Allocation& block) {
  if (checker != nullptr) checker->allocated(block.start(), block.size(), block.asked(), block.space());
}

void mapped(const Allocation& mapping, bool first) {
  if (checker != nullptr) checker->mapped(mapping.start(), mapping.size(), first);
}

void registered(const Allocation& memory) {
  if (checker != nullptr) checker->registered(memory.start(), memory.size());
}

void opens_to_tasks(ByteRange bytes) {
  if (checker != nullptr) run->late_copies.claim(bytes);
}

void aliased(const Allocation& memory) {
  if (checker != nullptr) checker->assume_written(memory.range());
}

void freed(const Allocation& allocation, std::optional<check::Tick> function) {
  if (checker == nullptr) return;
  run->late_copies.claim(allocation.range());
  checker->freed(allocation.start(), function);
}

bool saw_freed(const void* start) { return checker != nullptr && checker->has_ended(start); }

Track stream_opened(int id, int device) {
  run->trace->name_track(id, fmt::format("stream {} (device {})", id, device));
  return {run->trace, id, device};
}

void stream_closed(const Stream& stream) {
  if (checker != nullptr && !checker->forget_stream(stream.id()))
    check::merge(run->closed_streams[stream.ordinal()], clock_of(stream));
}

check::Clock clock_of(const Stream& stream) {
  return checker != nullptr ? checker->clock_of(stream.id()) : check::Clock();
}

void stream_waits(const Stream& stream, const check::Clock& clock) {
  if (checker != nullptr) checker->stream_waits(stream.id(), clock);
}

void host_waited(const check::Clock& clock) {
  if (checker == nullptr || run == nullptr) return;
  checker->report_strays();
  checker->host_waits(clock);
  run->late_copies.land_known(checker->order());
}

check::Clock closed_streams_of(int ordinal) {
  return checker != nullptr ? run->closed_streams[ordinal] : check::Clock();
}

void host_waited_for_closed_streams(int ordinal, const check::Clock& clock) {
  if (checker == nullptr || run == nullptr) return;
  host_waited(clock);
  std::erase_if(run->closed_streams[ordinal], [](const auto& entry) {
    return state().streams.contains(entry.first) ? checker->order().host_knows({entry.first, entry.second})
                                                 : checker->forget_stream(entry.first);
  });
}

void not_portable(const std::string& message, const void* address) {
  if (checker != nullptr) checker->not_portable(message, address);
}

void wrong_device(const std::string& message, const void* address) {
  if (checker != nullptr) checker->wrong_device(message, address);
}

void collective_failed(const std::string& message, const check::Site* site) {
  if (checker != nullptr) checker->collective_failed(message, site);
}

void not_finite(const std::string& message, const check::Site* site) {
  if (checker != nullptr) checker->not_finite(message, site);
}

}  // namespace foothill::runtime::observer
