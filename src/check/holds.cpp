#include "check/holds.h"

#include <algorithm>

namespace foothill::check {

bool Holds::take_next(int stream, bool is_forced) {
  std::deque<Turn>& turns = turns_.at(stream);
  if (!is_kept(turns.front().after) || !turns.front().take(is_forced)) return false;
  turns.pop_front();
  if (turns.empty()) turns_.erase(stream);
  return true;
}

void Holds::release() {
  for (auto held = turns_.begin(); held != turns_.end();)
    held = take_next(held->first, false) ? turns_.begin() : std::next(held);
}

void Holds::for_each_work(const std::function<void(int, const Work&)>& visit) const {
  for (const auto& [stream, turns] : turns_) {
    for (const Turn& turn : turns) {
      if (turn.work) visit(stream, *turn.work);
    }
  }
}

Clock Holds::promise(int stream, Order& order) {
  Promises& own = promises_[stream];
  // A program may poll for ever.
  if (turns_.at(stream).back().keeps_promise) return {{-stream, own.made}};
  const auto keep = [&own, &order, stream](bool /*is_forced*/) {
    own.clocks[own.kept + 1] = order.clock_of(stream);
    ++own.kept;
    return true;
  };
  put_off(stream, {.take = keep, .keeps_promise = true});
  return {{-stream, ++own.made}};
}

int Holds::first_open(const Clock& clock) const {
  for (const auto& [key, number] : clock) {
    const auto found = promises_.find(-key);
    if (found != promises_.end() && found->second.kept < number) return -key;
  }
  return 0;
}

Clock Holds::without_promises(const Clock& clock) const {
  Clock plain(clock.lower_bound(0), clock.end());
  for (const auto& [key, number] : clock) {
    const auto found = promises_.find(-key);
    if (found != promises_.end() && found->second.clocks.contains(number))
      merge(plain, found->second.clocks.at(number));
  }
  return plain;
}

// Forces the wait for a value that the stream is held by in the end.
void Holds::force_next(int stream, std::set<int> visited) {
  // A promise is waited for only once it has been made, so these form no circle.
  while (const int awaited = first_open(turns_.at(stream).front().after)) stream = awaited;
  visited.insert(stream);
  const void* cell = turns_.at(stream).front().awaited;
  for (const auto& [writer, turns] : turns_) {
    if (std::ranges::find(turns, cell, &Turn::written) != turns.end() && visited.insert(writer).second)
      return force_next(writer, std::move(visited));
  }
  take_next(stream, true);
  release();
}

void Holds::force(const Clock& clock) {
  while (const int stream = first_open(clock)) force_next(stream, {});
}

void Holds::forget_known(const Order& order) {
  for (auto& [stream, own] : promises_)
    std::erase_if(own.clocks, [&](const auto& entry) { return order.host_knows_all(entry.second); });
}

}  // namespace foothill::check
