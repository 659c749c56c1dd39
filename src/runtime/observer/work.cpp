// What the observer makes of work that touches memory.
#include <algorithm>

#include "runtime/graph/capture.h"
#include "runtime/observer/host_access.h"
#include "runtime/observer/listeners.h"
#include "runtime/observer/observer.h"
#include "runtime/state.h"

namespace foothill::runtime::observer {
namespace {

bool lies_in(Space space, const void* address) {
  const Allocations::Pointer* block = state().allocations.find(reinterpret_cast<uintptr_t>(address));
  return block != nullptr && (*block)->space() == space;
}

// Only a pinned block has pages of its own to guard, and a task that uses one must not find them guarded.
bool may_land_late(const Copy& copy) {
  const Allocations::Pointer* block = state().allocations.find(reinterpret_cast<uintptr_t>(copy.to));
  return block != nullptr && (*block)->space() == Space::kPinned && (*block)->is_block() &&
         !state().allocations.maps_host((*block)->range());
}

void claim_pages(const check::Work& work) {
  for (const check::Access& access : work.accesses) run->late_copies.claim(access.bytes.range());
}

// Returns false if the program holds some of it up. Releases the lock.
bool finish_work_on(ByteRange pages, const Stream* own) {
  std::vector<Point> points;
  for (const auto& [id, record] : state().streams) {
    const Footprint bytes{pages.begin, static_cast<int64_t>(pages.end - pages.begin)};
    if (const uint64_t last = record.stream->last_conflict(bytes, true)) points.push_back({record.stream, last});
  }
  if (points.empty()) return true;
  const Unlocked unlocked;
  for (const Point& point : points) point.stream->wait_unless_held(point.position, own);
  return std::ranges::all_of(points, &Point::is_reached);
}

// Has the stream land the late copies that come before this point of it.
void land_earlier_copies(Stream& stream) {
  // What a held stream comes after is not known yet.
  LateCopies::List copies =
      checker->holds(stream.id()) ? run->late_copies.all() : run->late_copies.known_to(stream.id(), checker->order());
  if (copies.empty()) return;
  for (const auto& copy : copies) run->late_copies.claim(copy->landing.target().range());
  const HostStep land = [copies = std::move(copies)] {
    for (const auto& copy : copies) copy->land();
  };
  stream.submit({.action = land, .name = "landing of copies"});
}

bool meets_late_copy(const check::Work& work) {
  return std::ranges::any_of(work.accesses,
                             [](const check::Access& access) { return !late_copies_to(access.bytes).empty(); });
}

}  // namespace

void report_freed_memory(const Recording& recording) {
  for (const Allocations::Pointer& used : recording.memory()) {
    // Memory that was mapped again at the same addresses serves on a card too.
    if (state().allocations.room_from(used->range().begin, used->size()) >= used->size()) continue;
    return not_portable(fmt::format("the graph uses {} bytes that were {} after they were captured", used->size(),
                                    used->reservation() != nullptr ? "unmapped" : "freed"),
                        used->start());
  }
}

check::Work work_of_transfer(const Command& command) {
  if (checker == nullptr) return {};
  const auto* copy = std::get_if<Copy>(&command.action);
  if (copy == nullptr) return {{{std::get<Fill>(command.action).target(), check::Action::kWrite, "devPtr"}}};
  check::Work work{{{copy->source(), check::Action::kRead, "src"}, {copy->target(), check::Action::kWrite, "dst"}}};
  if (lies_in(Space::kDevice, copy->from) && lies_in(Space::kDevice, copy->to)) {
    work.accesses[0].only_moves = true;
    work.accesses[1].move = check::Move::of(*copy);
  }
  // A staged source is the runtime's own buffer, which the program cannot race with.
  if (command.buffer) work.accesses.erase(work.accesses.begin());
  if (lies_in(Space::kPinned, copy->from)) work.upload = *copy;
  return work;
}

void queued(const Stream& stream, const check::Work& work) {
  if (checker != nullptr) checker->queued(stream.id(), work);
}

void queues_transfer(Stream& stream, Command& command) {
  if (checker == nullptr) return;
  const check::Work work = work_of_transfer(command);
  const auto* copy = std::get_if<Copy>(&command.action);
  // Work that is held may turn out to come after this copy, and is queued already.
  const bool is_late = copy != nullptr && may_land_late(*copy) && !run->late_copies.is_full() && !checker->holds_any();
  if (!is_late) claim_pages(work);
  const std::optional<check::Tick> tick = checker->queued(stream.id(), work);
  run->to_guard = nullptr;
  if (is_late && tick) {
    const auto late = std::make_shared<LateCopy>(*copy);
    late->tick = *tick;
    late->site = checker->here();
    late->stream = stream.weak_from_this();
    late->position = stream.submitted() + 1;
    run->late_copies.add(late);
    run->to_guard = late;
    command.action = late->filling;
    command.buffer = late;
  } else if (meets_late_copy(work)) {
    land_earlier_copies(stream);
  }
}

void queued_transfer(const Stream& stream, const Stream* own) {
  if (checker == nullptr) return;
  const std::shared_ptr<LateCopy> late = std::exchange(run->to_guard, nullptr);
  // A function that is queued before the copy may still use what the target holds now.
  if (!late || checker->may_follow_function(stream.id())) return;
  const ByteRange pages = pages_of(late->landing.target().range());
  if (!finish_work_on(pages, own) || run == nullptr || !watch_pinned_pages(pages)) return;
  if (const Allocations::Pointer* block = state().allocations.find(late->landing.target().start))
    run->late_copies.guard(late, ByteRange::of((*block)->start(), (*block)->asked()));
}

void prepare_replay(Stream& stream, const Recording& recording) {
  for (const check::Work& work : recording.work()) claim_pages(work);
  if (std::ranges::any_of(recording.work(), meets_late_copy)) land_earlier_copies(stream);
}

void queues_replay(Stream& stream, const Recording& recording) {
  if (checker == nullptr) return;
  report_freed_memory(recording);
  for (const check::Work& work : recording.work()) queued(stream, work);
  prepare_replay(stream, recording);
}

std::shared_ptr<const check::Tick> function_queued(const Stream& stream) {
  return checker != nullptr ? checker->function_queued(stream.id()) : nullptr;
}

void makes_transfer(const Command& command, std::optional<check::Tick> function) {
  if (checker == nullptr) return;
  const check::Work work = work_of_transfer(command);
  claim_pages(work);
  checker->immediate(work, function);
}

void captured(Capture& capture, check::Tick tick, const check::Work& work) {
  if (checker != nullptr) checker->find_races(capture.order, capture.uses, tick, work);
}

void stored(Recording& recording, check::Work work) {
  if (checker == nullptr) return;
  // A finding in a replay names aclmdlRIExecuteAsync as the call.
  for (check::Access& access : work.accesses) access.parameter += fmt::format(" of {}", current_call());
  work.upload.reset();
  recording.add_work(std::move(work));
}

LateCopies::List late_copies_to(const Footprint& bytes) { return run->late_copies.meeting(bytes); }

}  // namespace foothill::runtime::observer
