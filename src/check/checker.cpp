#include "check/checker.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <utility>

namespace foothill::check {
namespace {

constexpr size_t kMostGraves = 4096;

uintptr_t bits_of(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

bool is_of_plug_in(const Site* site) { return calling_module(*site->native) == "libtorch_npu.so"; }

std::string phrase(const char* call, const Access& access) {
  constexpr std::array kVerbs{"reads", "writes", "uses its", "frees"};
  return fmt::format("{} {} {}", call, kVerbs[static_cast<size_t>(access.action)], access.parameter);
}

std::string phrase(const char* call, const Access& access, const Access& other) {
  return phrase(call, access) + (access.culprit ? fmt::format(" ({})", (*access.culprit)(other.bytes)) : "");
}

}  // namespace

const Site* Checker::here() {
  if (site_ == nullptr) site_ = sites_.here(call_, native_stack(), origin_);
  return site_;
}

void Checker::report(Mistake mistake, const std::string& message, std::vector<Side> others) {
  others.insert(others.begin(), {here(), "was called"});
  report_sides(mistake, message, others);
}

void Checker::report_sides(Mistake mistake, const std::string& message, const std::vector<Side>& sides,
                           const std::string& subject) {
  const bool is_shown = reporter_.report(kind_of(mistake), message, sides, subject);
  const bool stops = mistake == Mistake::kNotFinite || (stops_at_errors_ && kind_of(mistake).is_error);
  if (is_shown && stops) stop_program();
}

void Checker::stop_program() {
  reporter_.flush();
  std::fputs("foothill: stopping the program here\n", stderr);
  std::fflush(stdout);
  std::_Exit(1);
}

void Checker::created(const void* handle, const char* noun) {
  live_[bits_of(handle)] = {here(), noun};
  if (!notes_.empty()) notes_of_handles_[handle] = notes_;
}

void Checker::destroyed(const void* handle) {
  notes_of_handles_.erase(handle);
  const auto object = live_.extract(bits_of(handle));
  graves_.push_front({ByteRange::of(handle, object && object.mapped().bytes > 0 ? object.mapped().bytes : 1), here()});
  if (graves_.size() > kMostGraves) graves_.pop_back();
}

bool Checker::has_ended(const void* start) const {
  return std::ranges::any_of(graves_, [&](const Grave& grave) { return grave.range.begin == bits_of(start); });
}

void Checker::allocated(const void* start, size_t bytes, size_t asked, Space space) {
  if (space == Space::kDevice) unwritten_.add(ByteRange::of(start, bytes));
  live_[bits_of(start)] = {here(), space == Space::kDevice ? "block of device memory" : "block of pinned memory", bytes,
                           asked};
}

void Checker::mapped(const void* start, size_t bytes, bool first) {
  if (first) unwritten_.add(ByteRange::of(start, bytes));
  live_[bits_of(start)] = {here(), "mapping", bytes, bytes};
}

void Checker::registered(const void* start, size_t bytes) {
  live_[bits_of(start)] = {here(), "registration of host memory", bytes, bytes};
}

void Checker::freed(const void* start, std::optional<Tick> function) {
  const auto found = live_.find(bits_of(start));
  if (found == live_.end()) return;
  const Access all{Footprint::of(start, found->second.bytes), Action::kFree, "memory"};
  immediate({{all}}, function);
  report_held_uses(all);
  forget_values(all.bytes.range());
  uses_.sift(all.bytes, [](const Use& /*use*/) { return true; });
  unwritten_.remove(all.bytes);
  destroyed(start);
}

void Checker::report_conflict(Mistake mistake, const Access& access, const std::string& where, const Use& earlier) {
  report(mistake,
         fmt::format("{}{}, while {} on stream {} with {}", phrase(call_, access, earlier.access), where,
                     phrase(earlier.site->call, earlier.access, access), earlier.tick.stream,
                     where.empty() ? "no synchronisation since" : "nothing to order the two"),
         {{earlier.site, "was queued"}});
}

Tick Checker::follow(int stream, const Work& work) {
  follow_contents(work);
  end_uploads_under(work);
  const Tick tick = order_.advance(stream);
  if (work.upload && is_settled(*work.upload, stream)) uploads_.add({*work.upload, tick, here()});
  find_races(order_, uses_, tick, work);
  return tick;
}

bool Checker::may_follow_function(int stream) const {
  return std::ranges::any_of(last_functions_, [&](const auto& entry) {
    return !order_.host_knows(entry.second) && (entry.first == stream || order_.follows_some_of(stream, entry.first));
  });
}

// Whether the source holds already what the copy will read, with nothing queued that may write it first.
bool Checker::is_settled(const Copy& upload, int stream) {
  bool settled = !may_follow_function(stream) && !holds_.any();
  uses_.sift(upload.source(), [&](const Use& use) {
    settled = settled && (!use.access.writes() || order_.host_knows(use.tick));
    return false;
  });
  return settled;
}

void Checker::end_uploads_under(const Work& work) {
  for (const Access& access : work.accesses) {
    if (!access.writes()) continue;
    report_changed(
        uploads_.end([&](const Upload& each) { return each.copy.source().range().meets(access.bytes.range()); }));
  }
}

void Checker::report_changed(const std::vector<Upload>& uploads) {
  for (const Upload& upload : uploads) {
    report_sides(Mistake::kMissingSync,
                 fmt::format("the host changed src of {} on stream {} before it had waited for that copy",
                             upload.site->call, upload.tick.stream),
                 {{upload.site, "was queued"}, {here(), "found the change"}});
  }
}

void Checker::find_races(const Order& order, Uses& uses, Tick tick, const Work& work) {
  for (const Access& access : work.accesses) {
    if (access.in_scratch()) continue;
    uses.add({access, tick, here()}, order, [&](const Use& earlier) {
      const bool workspace = access.action == Action::kWorkspace || earlier.access.action == Action::kWorkspace;
      report_conflict(workspace ? Mistake::kWorkspace : Mistake::kStreamRace, access,
                      fmt::format(" on stream {}", tick.stream), earlier);
    });
  }
}

void Checker::immediate(const Work& work, std::optional<Tick> function) {
  follow_contents(work);
  end_uploads_under(work);
  const auto is_held = [&](Tick tick) {
    if (!function) return false;
    return tick.stream == function->stream ? tick.time > function->time : order_.stream_knows(tick.stream, *function);
  };
  for (const Access& access : work.accesses) {
    uses_.sift(access.bytes, [&](const Use& earlier) {
      if (order_.host_knows(earlier.tick)) return true;
      // Work that is still to run needs its memory all the same.
      const bool is_ordered = is_held(earlier.tick) && access.action != Action::kFree;
      if (!is_ordered && conflict(access, earlier.access)) report_conflict(Mistake::kMissingSync, access, "", earlier);
      return false;
    });
  }
}

void Checker::report_fault(Mistake mistake, const std::string& message, std::vector<Side> others) {
  others.insert(others.begin(), {sites_.here("the host", interrupted_stack(), nullptr), "touched it"});
  // The handler may be on a small stack for signals, as under pytest, and reading debug information needs a large one.
  std::async(std::launch::async, [&] { report_sides(mistake, message, others); }).get();
}

void Checker::host_came_early(const Site* copy, Tick tick) {
  report_fault(Mistake::kMissingSync,
               fmt::format("the host reads or writes dst of {} on stream {} before it has waited for that copy",
                           copy->call, tick.stream),
               {{copy, "was queued"}});
}

void Checker::host_touched(const void* address, ByteRange bytes) {
  report_fault(Mistake::kHostAccess, fmt::format("the host reads or writes device memory directly, at {}", address),
               origin_of(bits_of(address)));
  // What it writes cannot be seen.
  unwritten_.remove(bytes);
}

void Checker::host_waits(const Clock& clock) {
  holds_.force(clock);
  const Clock reached = holds_.without_promises(clock);
  if (order_.host_knows_all(reached)) return;
  order_.host_waits(reached);
  holds_.forget_known(order_);
  report_changed(uploads_.end([&](const Upload& upload) { return order_.host_knows(upload.tick); }));
  uses_.drop_waited_for(order_);
}

// Arithmetic and the host need bytes that were written. A write provides them, unless it moves unwritten ones.
void Checker::follow_contents(const Work& work) {
  // The latest of the call's tensors to have had unwritten bytes moved. It is blamed for those in scratch memory.
  std::optional<std::pair<const Access*, Unwritten::Hole>> moved;
  for (const Access& access : work.accesses) {
    if (access.action == Action::kWrite) {
      const auto holes =
          moved && access.move ? access.move->holes_in(access.bytes, unwritten_) : std::vector<ByteRange>();
      unwritten_.remove(access.bytes);
      if (!values_.empty()) forget_values(access.bytes.range());
      for (const ByteRange hole : holes) unwritten_.add(hole, here());
    }
    // Whichever bytes data picks, they are certain to be unwritten only if all are.
    if (access.action != Action::kRead || (access.sparse && !unwritten_.covers(access.bytes))) continue;
    const std::optional<Unwritten::Hole> hole = unwritten_.find(access.bytes);
    if (!hole) continue;
    if (access.only_moves) {
      if (!access.in_scratch()) moved.emplace(&access, *hole);
    } else if (!access.in_scratch()) {
      report_unwritten(access, *hole);
    } else if (moved) {
      report_unwritten(*moved->first, moved->second);
    }
  }
  unwritten_.remove(kScratch);
}

void Checker::report_unwritten(const Access& read, Unwritten::Hole hole) {
  // To run an operator on the CPU, PyTorch copies all of its tensors there, even an `out` that is still empty.
  const auto is_fall_back = [](const StackFrame& frame) {
    return frame.function.starts_with("at::native::cpu_fallback(");
  };
  if (std::ranges::any_of(sites_.frames(here()), is_fall_back)) return;
  const std::string start = phrase(call_, read);
  const uintptr_t byte = hole.address - read.bytes.start;
  if (hole.mover == nullptr) {
    return report(Mistake::kUninitialized, fmt::format("{}, but nothing has written its byte {}", start, byte),
                  origin_of(hole.address));
  }
  report(Mistake::kUninitialized,
         fmt::format("{}, but its byte {} is a copy of one that nothing has written", start, byte),
         {{hole.mover, "copied it"}});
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

void Checker::report_strays() {
  for (const Strays::Stray& stray : strays_->take())
    report_sides(Mistake::kOutOfBounds, stray.message, {{stray.site, "was launched"}}, stray.place);
}

void Checker::launched(const void* executor, std::string_view chip, const Proof& proof) {
  if (const auto of_phase_one = notes_of_handles_.find(executor); of_phase_one != notes_of_handles_.end())
    notes_.insert(notes_.begin(), of_phase_one->second.begin(), of_phase_one->second.end());
  if (portability_.add(chip, proof, notes_, here()) && stops_at_errors_) stop_program();
}

void Checker::refused(const Error& error) {
  if (error.mistake() == Mistake::kNone) return;
  // The plug-in calls aclFinalize before Python frees its last objects, such as a model whose futures hold events.
  if (outlived_.contains(bits_of(error.subject())) && is_of_plug_in(here())) return;
  report(error.mistake(), fmt::format("{}: {}", call_, error.what()), origin_of(bits_of(error.subject())));
}

void Checker::not_portable(const std::string& message, const void* address) {
  const Note note(message);
  // One member of a list speaks for the rest.
  if (std::ranges::find(notes_, note.wording, &Note::wording) != notes_.end()) return;
  notes_.push_back(note);
  std::vector<Side> sides = origin_of(bits_of(address));
  sides.insert(sides.begin(), {here(), "was called"});
  report_sides(Mistake::kNotPortable, fmt::format("{}: {}", call_, message), sides, note.wording);
}

void Checker::wrong_device(const std::string& message, const void* address) {
  report(Mistake::kWrongDevice, fmt::format("{}: {}", call_, message), origin_of(bits_of(address)));
}

void Checker::collective_failed(const std::string& message, const Site* site) {
  report_sides(Mistake::kCollective, message, {{site, "was called"}});
}

void Checker::not_finite(const std::string& message, const Site* site) {
  report_sides(Mistake::kNotFinite, message, {{site, "was called"}});
}

void Checker::report_leaks(bool has_failed) {
  std::map<uintptr_t, Object> leaks = std::exchange(live_, {});
  // PyTorch's plug-in keeps pools of memory, streams and events for the life of the process.
  for (const auto& [address, object] : leaks) {
    if (is_of_plug_in(object.site)) outlived_.insert(address);
  }
  std::erase_if(leaks, [&](const auto& leak) { return is_of_plug_in(leak.second.site); });
  if (!leaks.empty() && has_failed) {
    fmt::print(stderr, "foothill: leaks are not listed after a failure; there were {}\n", leaks.size());
    return;
  }
  for (const auto& [address, object] : leaks) {
    const std::string size = object.asked > 0 ? fmt::format(" ({} bytes)", object.asked) : "";
    reporter_.report(kind_of(Mistake::kLeak),
                     fmt::format("the {}{} from {} was never released", object.noun, size, object.site->call),
                     {{object.site, "was called"}});
  }
}

void Checker::finish(bool has_failed) {
  // Work that is still held may never run, so nothing is said of it.
  holds_ = {};
  values_.clear();
  report_strays();
  report_changed(uploads_.end([](const Upload& /*upload*/) { return true; }));
  report_leaks(has_failed);
  last_functions_.clear();
  order_ = {};
  uses_ = {};
  unwritten_ = {};
  reporter_.flush();
}

}  // namespace foothill::check
