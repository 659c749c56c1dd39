// Check mode follows calls in the order in which they are made, but a wait for a value may be made before the write
// that ends it. The stream is then held: its calls are put off until that write has been followed.
//
// What a held stream comes after is not known yet. So its clock is a promise: an entry for the negative of its id,
// which counts the promises that it has made. A stream that waits for a promise is held too.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <set>

#include "check/access.h"
#include "check/order.h"

namespace foothill::check {

class Holds {
 public:
  struct Turn {
    // Returns false if the stream cannot go on yet. It must if `is_forced`.
    std::function<bool(bool is_forced)> take{};
    Clock after{};                       // whose promises are kept first
    std::shared_ptr<const Work> work{};  // if that is what it follows
    const void* awaited = nullptr;       // the cell of a wait for a value
    const void* written = nullptr;       // or of a write
    bool keeps_promise = false;
  };

  bool any() const { return !turns_.empty(); }
  bool holds(int stream) const { return turns_.contains(stream); }
  void put_off(int stream, Turn turn) { turns_[stream].push_back(std::move(turn)); }
  // Takes every turn that can be taken.
  void release();
  void for_each_work(const std::function<void(int stream, const Work&)>& visit) const;

  // For a held stream. `order` must outlast the turn.
  Clock promise(int stream, Order& order);
  bool is_kept(const Clock& clock) const { return first_open(clock) == 0; }
  // With what its promises stand for in their place. They are all kept.
  Clock without_promises(const Clock& clock) const;
  // The host has seen the streams get that far. So whatever holds them has ended in a way that no call shows.
  void force(const Clock& clock);
  // Drops the promises that would tell nobody anything.
  void forget_known(const Order& order);

 private:
  struct Promises {
    uint64_t made = 0;
    uint64_t kept = 0;
    std::map<uint64_t, Clock> clocks{};
  };

  // The stream of a promise that has not been kept, or 0.
  int first_open(const Clock& clock) const;
  bool take_next(int stream, bool is_forced);
  void force_next(int stream, std::set<int> visited);

  std::map<int, std::deque<Turn>> turns_;
  std::map<int, Promises> promises_;
};

}  // namespace foothill::check
