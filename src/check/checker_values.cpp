// How the checker follows waits for values, and the calls that they hold up.
#include <algorithm>
#include <utility>

#include "check/checker.h"

namespace foothill::check {

void Checker::put_off(int stream, Holds::Turn turn) {
  // Its findings are those of the call that queued it.
  turn.take = [this, take = std::move(turn.take), call = call_, site = here()](bool is_forced) {
    const auto restore = [this, call = std::exchange(call_, call), site = std::exchange(site_, site)](void* /*self*/) {
      call_ = call;
      site_ = site;
    };
    const std::unique_ptr<void, decltype(restore)> scope(this, restore);
    return take(is_forced);
  };
  holds_.put_off(stream, std::move(turn));
}

void Checker::take_or_put_off(int stream, const std::function<void()>& follow_call, Holds::Turn turn) {
  if (!holds_.holds(stream)) {
    follow_call();
    return holds_.release();
  }
  turn.take = [follow_call](bool /*is_forced*/) {
    follow_call();
    return true;
  };
  put_off(stream, std::move(turn));
}

void Checker::in_turn(int stream, const std::function<void()>& follow_call) {
  take_or_put_off(stream, follow_call, {});
}

std::optional<Tick> Checker::queued(int stream, const Work& work) {
  if (!holds_.holds(stream)) {
    const Tick tick = follow(stream, work);
    holds_.release();
    return tick;
  }
  // By the time that it is followed, the work may have run.
  end_uploads_under(work);
  const auto kept = std::make_shared<const Work>(Work{work.accesses});
  take_or_put_off(stream, [this, stream, kept] { follow(stream, *kept); }, {.work = kept});
  return std::nullopt;
}

std::shared_ptr<const Tick> Checker::function_queued(int stream) {
  const auto tick = std::make_shared<Tick>();
  in_turn(stream, [this, stream, tick] { *tick = last_functions_[stream] = order_.advance(stream); });
  return tick;
}

Clock Checker::clock_of(int stream) {
  return holds_.holds(stream) ? holds_.promise(stream, order_) : order_.clock_of(stream);
}

void Checker::stream_waits(int stream, const Clock& clock) {
  const auto learn = [this, stream, clock](bool /*is_forced*/) {
    order_.stream_waits(stream, holds_.without_promises(clock));
    return true;
  };
  if (holds_.holds(stream) || !holds_.is_kept(clock)) return put_off(stream, {learn, clock});
  learn(false);
}

void Checker::writes_value(int stream, const void* cell, uint64_t value, bool is_on_device) {
  const auto follow_write = [=, this] {
    Work work;
    if (is_on_device)
      work.accesses.push_back({.bytes = Footprint::of(cell, sizeof value),
                               .action = Action::kWrite,
                               .parameter = "devAddr",
                               .atomic = true});
    follow(stream, work);
    values_[reinterpret_cast<uintptr_t>(cell)] = {value, order_.clock_of(stream)};
  };
  take_or_put_off(stream, follow_write, {.written = cell});
}

void Checker::forget_values(ByteRange bytes) {
  const uintptr_t first = bytes.begin - std::min(bytes.begin, sizeof(uint64_t) - 1);
  values_.erase(values_.lower_bound(first), values_.lower_bound(bytes.end));
}

// What a copy or a kernel writes is not known, so any of those may be what has ended a wait.
void Checker::follow_unknown_writers(int stream, const void* cell) {
  const Access read{Footprint::of(cell, sizeof(uint64_t)), Action::kRead, "devAddr"};
  uses_.sift(read.bytes, [&](const Use& use) {
    if (!order_.stream_knows(stream, use.tick) && conflict(read, use.access))
      order_.stream_waits(stream, order_.clock_of(use.tick.stream));
    return false;
  });
}

void Checker::waits_for_value(int stream, const void* cell, const std::function<bool(uint64_t)>& condition) {
  const auto take = [=, this](bool is_forced) {
    const auto written = values_.find(reinterpret_cast<uintptr_t>(cell));
    if (written != values_.end() && condition(written->second.value)) {
      order_.stream_waits(stream, written->second.clock);
      return true;
    }
    if (is_forced) follow_unknown_writers(stream, cell);
    return is_forced;
  };
  put_off(stream, {.take = take, .awaited = cell});
  holds_.release();
}

void Checker::report_held_uses(const Access& freeing) {
  holds_.for_each_work([&](int stream, const Work& work) {
    if (std::ranges::none_of(work.accesses, [&](const Access& access) { return conflict(freeing, access); })) return;
    report(Mistake::kMissingSync,
           fmt::format("{} frees memory, while work on stream {} that uses it is behind a wait for a value", call_,
                       stream));
  });
}

}  // namespace foothill::check
