#include "check/uses.h"

namespace foothill::check {

void Uses::add(const Use& use, const Order& order, const std::function<void(const Use&)>& report) {
  constexpr int kMostGroups = 16;
  const Access& access = use.access;
  const auto comes_before = [&](Tick tick) { return order.stream_knows(use.tick.stream, tick); };
  const auto visit = [&](const Use& earlier) {
    if (order.host_knows(earlier.tick)) return true;
    if (comes_before(earlier.tick)) return stands_for(access, earlier.access);
    if (conflict(access, earlier.access)) report(earlier);
    return false;
  };
  Group& own = groups_[use.tick.stream % kMostGroups];
  for (auto& [number, group] : groups_) {
    const bool may_race = std::ranges::any_of(
        group.latest, [&](const auto& entry) { return !comes_before({entry.first, entry.second}); });
    // A read races only with writes, and stands only for reads.
    if (may_race || (&group == &own && access.writes())) group.writes.sift(access.bytes, visit);
    if (&group == &own || (may_race && access.writes())) group.reads.sift(access.bytes, visit);
  }
  std::erase_if(own.latest, [&](const auto& entry) { return order.host_knows({entry.first, entry.second}); });
  own.latest[use.tick.stream] = use.tick.time;
  (access.writes() ? own.writes : own.reads).add(access.bytes, use);
}

void Uses::sift(const Footprint& bytes, const std::function<bool(const Use&)>& visit) {
  for (auto& [number, group] : groups_) {
    group.writes.sift(bytes, std::cref(visit));
    group.reads.sift(bytes, std::cref(visit));
  }
}

void Uses::drop_waited_for(const Order& order) {
  if (size() <= most_) return;
  const auto is_waited_for = [&](const Use& use) { return order.host_knows(use.tick); };
  for (auto& [number, group] : groups_) {
    group.writes.sift_all(is_waited_for);
    group.reads.sift_all(is_waited_for);
  }
  most_ = 2 * size();
}

size_t Uses::size() const {
  size_t count = 0;
  for (const auto& [number, group] : groups_) count += group.writes.size() + group.reads.size();
  return count;
}

}  // namespace foothill::check
