// Happens-before among streams and the host, by vector clocks.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>

namespace foothill::check {

// One call on a stream.
struct Tick {
  int stream = 0;
  uint64_t time = 0;
};

// For each stream, the last call that comes before some point.
using Clock = std::map<int, uint64_t>;

inline void merge(Clock& into, const Clock& from) {
  for (const auto& [stream, time] : from) into[stream] = std::max(into[stream], time);
}

// All host threads count as one, since what orders them cannot be seen from here. What the host has waited for comes
// before everything that is queued later.
class Order {
 public:
  // Optional. After it, advance() allocates nothing for this stream.
  void add_stream(int stream) { streams_[stream].try_emplace(stream); }
  Tick advance(int stream) { return {stream, ++streams_[stream][stream]}; }
  Clock clock_of(int stream) { return streams_[stream]; }

  void stream_waits(int stream, const Clock& clock) {
    learn(streams_[stream], clock);
    std::erase_if(streams_[stream],
                  [&](const auto& entry) { return entry.first != stream && host_knows({entry.first, entry.second}); });
  }
  void host_waits(const Clock& clock) { learn(host_, clock); }
  bool forget(int stream) {
    if (const uint64_t last = streams_[stream][stream]; last > 0 && !host_knows({stream, last})) return false;
    streams_.erase(stream);
    host_.erase(stream);
    return true;
  }

  bool host_knows(Tick tick) const { return !streams_.contains(tick.stream) || covers(host_, tick); }
  bool host_knows_all(const Clock& clock) const {
    return std::ranges::all_of(clock, [&](const auto& entry) { return host_knows({entry.first, entry.second}); });
  }
  bool follows_some_of(int stream, int other) const {
    const auto found = streams_.find(stream);
    return found != streams_.end() && found->second.contains(other);
  }
  bool stream_knows(int stream, Tick tick) const {
    const auto found = streams_.find(stream);
    return host_knows(tick) || (found != streams_.end() && covers(found->second, tick));
  }

 private:
  static bool covers(const Clock& clock, Tick tick) {
    const auto found = clock.find(tick.stream);
    return found != clock.end() && found->second >= tick.time;
  }

  // Leaves out the streams that are forgotten.
  void learn(Clock& into, const Clock& from) const {
    for (const auto& [stream, time] : from) {
      if (streams_.contains(stream) && !covers(into, {stream, time})) into[stream] = time;
    }
  }

  std::map<int, Clock> streams_;
  Clock host_;
};

}  // namespace foothill::check
