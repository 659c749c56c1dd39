#include "check/checker.h"

#include <algorithm>
#include <utility>

namespace foothill::check {
namespace {

constexpr size_t kMostGraves = 4096;
constexpr ByteRange kEverything{0, UINTPTR_MAX};

uintptr_t bits_of(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

std::string phrase(const char* call, const Access& access) {
  constexpr std::array kVerbs{"reads", "writes", "uses its", "frees"};
  return fmt::format("{} {} {}", call, kVerbs[static_cast<size_t>(access.action)], access.parameter);
}

}  // namespace

const Site* Checker::here() {
  if (site_ == nullptr) site_ = sites_.here(call_);
  return site_;
}

void Checker::report(Mistake mistake, const std::string& message, std::vector<Side> others) {
  others.insert(others.begin(), {here(), "was called"});
  reporter_.report(mistake, message, others);
}

void Checker::created(const void* handle, const char* noun) { live_[bits_of(handle)] = {here(), noun}; }

void Checker::destroyed(const void* handle) {
  const auto object = live_.extract(bits_of(handle));
  graves_.push_front({ByteRange::of(handle, object && object.mapped().bytes > 0 ? object.mapped().bytes : 1), here()});
  if (graves_.size() > kMostGraves) graves_.pop_back();
}

void Checker::allocated(const void* start, size_t bytes, Space space) {
  if (space == Space::kDevice) unwritten_.add(ByteRange::of(start, bytes));
  live_[bits_of(start)] = {here(), space == Space::kDevice ? "block of device memory" : "block of pinned memory",
                           bytes};
}

void Checker::mapped(const void* start, size_t bytes, bool first) {
  if (first) unwritten_.add(ByteRange::of(start, bytes));
  live_[bits_of(start)] = {here(), "mapping", bytes};
}

void Checker::freed(const void* start) {
  const auto found = live_.find(bits_of(start));
  if (found == live_.end()) return;
  const Access all{Footprint::of(start, found->second.bytes), Action::kFree, "memory"};
  immediate({{all}});
  uses_.sift(all.bytes.range(), [](const Use& /*use*/) { return true; });
  unwritten_.remove(all.bytes);
  destroyed(start);
}

void Checker::report_conflict(Mistake mistake, const Access& access, const std::string& where, const Use& earlier) {
  report(mistake,
         fmt::format("{}{}, while {} on stream {} with {}", phrase(call_, access), where,
                     phrase(earlier.site->call, earlier.access), earlier.tick.stream,
                     where.empty() ? "no synchronisation since" : "nothing to order the two"),
         {{earlier.site, "was queued"}});
}

Tick Checker::queued(int stream, const Work& work) {
  follow_contents(work);
  const Tick tick = order_.advance(stream);
  find_races(order_, uses_, tick, work);
  return tick;
}

void Checker::find_races(const Order& order, Uses& uses, Tick tick, const Work& work) {
  const int stream = tick.stream;
  for (const Access& access : work.accesses) {
    uses.sift(access.bytes.range(), [&](const Use& earlier) {
      if (order.stream_knows(stream, earlier.tick)) return stands_for(access, earlier.access);
      if (conflict(access, earlier.access)) {
        const bool workspace = access.action == Action::kWorkspace || earlier.access.action == Action::kWorkspace;
        report_conflict(workspace ? Mistake::kWorkspace : Mistake::kStreamRace, access,
                        fmt::format(" on stream {}", stream), earlier);
      }
      return false;
    });
    uses.add({access, tick, here()});
  }
}

void Checker::immediate(const Work& work) {
  follow_contents(work);
  for (const Access& access : work.accesses) {
    uses_.sift(access.bytes.range(), [&](const Use& earlier) {
      if (conflict(access, earlier.access)) report_conflict(Mistake::kMissingSync, access, "", earlier);
      return false;
    });
  }
}

void Checker::host_waits(const Clock& clock) {
  if (std::ranges::all_of(clock, [&](const auto& entry) { return order_.host_knows({entry.first, entry.second}); }))
    return;
  order_.host_waits(clock);
  uses_.sift(kEverything, [&](const Use& use) { return order_.host_knows(use.tick); });
}

// A read needs bytes that were written, and a write provides them. Copying unwritten bytes is no mistake yet.
void Checker::follow_contents(const Work& work) {
  if (const std::optional<Copy>& copy = work.device_copy) {
    for (size_t row = 0; row < copy->rows; ++row) {
      unwritten_.copy(ByteRange::of(copy->from + row * copy->from_pitch, copy->width),
                      bits_of(copy->to + row * copy->to_pitch));
    }
    return;
  }
  for (const Access& access : work.accesses) {
    if (access.action == Action::kWrite) unwritten_.remove(access.bytes);
    if (access.action != Action::kRead || access.sparse) continue;
    if (const std::optional<uintptr_t> hole = unwritten_.find(access.bytes)) {
      report(Mistake::kUninitialized,
             fmt::format("{}, but nothing has written its byte {}", phrase(call_, access), *hole - access.bytes.start),
             origin_of(*hole));
    }
  }
}

std::vector<Side> Checker::origin_of(uintptr_t address) const {
  if (auto after = live_.upper_bound(address); after != live_.begin()) {
    const auto& [start, object] = *--after;
    if (address - start < object.bytes) return {{object.site, "allocated it"}};
  }
  const auto grave =
      std::ranges::find_if(graves_, [&](const Grave& each) { return each.range.meets({address, address + 1}); });
  if (grave == graves_.end()) return {};
  return {{grave->site, "ended it"}};
}

void Checker::refused(const Error& error) {
  if (error.mistake() == Mistake::kNone) return;
  report(error.mistake(), fmt::format("{}: {}", call_, error.what()), origin_of(bits_of(error.subject())));
}

void Checker::not_portable(const std::string& message, const void* address) {
  report(Mistake::kNotPortable, fmt::format("{}: {}", call_, message), origin_of(bits_of(address)));
}

void Checker::finish() {
  for (const auto& [address, object] : std::exchange(live_, {})) {
    const std::string size = object.bytes > 0 ? fmt::format(" ({} bytes)", object.bytes) : "";
    reporter_.report(Mistake::kLeak,
                     fmt::format("the {}{} from {} was never released", object.noun, size, object.site->call),
                     {{object.site, "was called"}});
  }
  order_ = {};
  uses_ = {};
  unwritten_ = {};
  reporter_.flush();
}

}  // namespace foothill::check
