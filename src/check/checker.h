// Check mode. The runtime tells it of each call, in the order the calls are made, so no finding depends on timing.
#pragma once

#include <deque>
#include <map>
#include <set>

#include "backend/backend.h"
#include "check/holds.h"
#include "check/kernel_watch.h"
#include "check/order.h"
#include "check/portability.h"
#include "check/reporter.h"
#include "check/unwritten.h"
#include "check/uploads.h"
#include "check/uses.h"

namespace foothill::check {

class Checker {
 public:
  // What follows is done by this acl function.
  void enter(const char* call) {
    call_ = call;
    site_ = origin_ = nullptr;
    notes_.clear();
  }
  // And it carries out what was prepared there, perhaps on another thread.
  void continue_from(const Site* origin) { origin_ = origin; }
  const Site* here();
  void stop_at_errors(bool stops) { stops_at_errors_ = stops; }

  void created(const void* handle, const char* noun);
  void destroyed(const void* handle);
  // Whether a block that started there has been freed.
  bool has_ended(const void* start) const;
  // `bytes` counts the padding, and `asked` does not.
  void allocated(const void* start, size_t bytes, size_t asked, Space space);
  // Only a physical block's first mapping is known to be unwritten.
  void mapped(const void* start, size_t bytes, bool first);
  void registered(const void* start, size_t bytes);
  // For memory that can now be written through another address.
  void assume_written(ByteRange bytes) { unwritten_.remove(bytes); }
  // A block or a mapping.
  void freed(const void* start, std::optional<Tick> function);

  // Empty if the stream is held, so that the work is followed later.
  std::optional<Tick> queued(int stream, const Work& work);
  // For work that is not known until then: calls `follow_call` as soon as the stream is not held, which may follow().
  void in_turn(int stream, const std::function<void()>& follow_call);
  Tick follow(int stream, const Work& work);
  // Reports what the work races with among `uses`, and adds it to them. A capture has an order and uses of its own.
  void find_races(const Order& order, Uses& uses, Tick tick, const Work& work);
  // Work that the host does itself, before the call returns. In a function that holds up a stream, what is queued
  // behind `function` has not begun.
  void immediate(const Work& work, std::optional<Tick> function);
  // The tick is there once the host has waited for what comes before it.
  std::shared_ptr<const Tick> function_queued(int stream);
  // Whether a function of the user's that the host has not waited for may come before the stream's next work.
  bool may_follow_function(int stream) const;
  // Both are for the handler of a fault. `bytes` are those that the host is let into.
  void host_touched(const void* address, ByteRange bytes);
  // It has touched the target of this copy.
  void host_came_early(const Site* copy, Tick tick);
  const Order& order() const { return order_; }
  Clock clock_of(int stream);
  void stream_waits(int stream, const Clock& clock);
  void host_waits(const Clock& clock);
  // Returns false, and keeps the stream, if the host has not waited for all of its work.
  bool forget_stream(int stream) {
    if (holds_.holds(stream) || !order_.forget(stream)) return false;
    last_functions_.erase(stream);
    return true;
  }

  void writes_value(int stream, const void* cell, uint64_t value, bool is_on_device);
  void waits_for_value(int stream, const void* cell, const std::function<bool(uint64_t)>& condition);
  // Something else has written these bytes.
  void forget_values(ByteRange bytes);
  // Whether some stream waits for a value that no call has been seen to write.
  bool holds_any() const { return holds_.any(); }
  bool holds(int stream) const { return holds_.holds(stream); }

  // Where users' kernels leave their findings as they run.
  const std::shared_ptr<Strays>& strays() const { return strays_; }
  void report_strays();

  // The call has queued an operator's work.
  void launched(const void* executor, std::string_view chip, const Proof& proof);
  void refused(const Error& error);
  // Each wording is a finding of its own. With an address, it also shows where its memory was allocated or freed.
  void not_portable(const std::string& message, const void* address = nullptr);
  void wrong_device(const std::string& message, const void* address);
  void collective_failed(const std::string& message, const Site* site);
  void not_finite(const std::string& message, const Site* site);

  // At aclFinalize and at exit.
  void finish(bool has_failed);

 private:
  struct Object {
    const Site* site;
    const char* noun;
    size_t bytes = 0;  // of an allocation
    size_t asked = 0;
  };
  struct Grave {
    ByteRange range;
    const Site* site;
  };
  struct WrittenValue {
    uint64_t value;
    Clock clock;
  };

  void put_off(int stream, Holds::Turn turn);
  void take_or_put_off(int stream, const std::function<void()>& follow_call, Holds::Turn turn);
  void follow_unknown_writers(int stream, const void* cell);
  void report_held_uses(const Access& freeing);
  void report(Mistake mistake, const std::string& message, std::vector<Side> others = {});
  void report_sides(Mistake mistake, const std::string& message, const std::vector<Side>& sides,
                    const std::string& subject = "");
  [[noreturn]] void stop_program();
  void report_fault(Mistake mistake, const std::string& message, std::vector<Side> others);
  void report_changed(const std::vector<Upload>& uploads);
  void end_uploads_under(const Work& work);
  bool is_settled(const Copy& upload, int stream);
  void report_leaks(bool has_failed);
  void report_conflict(Mistake mistake, const Access& access, const std::string& where, const Use& earlier);
  void follow_contents(const Work& work);
  void report_unwritten(const Access& read, Unwritten::Hole hole);
  std::vector<Side> origin_of(uintptr_t address) const;

  const char* call_ = "";
  const Site* site_ = nullptr;
  const Site* origin_ = nullptr;
  std::vector<Note> notes_;                                    // of the call in progress
  std::map<const void*, std::vector<Note>> notes_of_handles_;  // those of the call which made each, if it had any
  bool stops_at_errors_ = false;
  Sites sites_;
  Reporter reporter_{sites_};
  Portability portability_{sites_, reporter_};
  Order order_;
  Holds holds_;
  std::map<uintptr_t, WrittenValue> values_;  // by cell, if its latest write was of a known value
  Uses uses_;
  Uploads uploads_;
  std::shared_ptr<Strays> strays_ = std::make_shared<Strays>();
  std::map<int, Tick> last_functions_;  // the user's, by stream
  Unwritten unwritten_;
  std::map<uintptr_t, Object> live_;
  std::set<uintptr_t> outlived_;  // what PyTorch's plug-in still held at aclFinalize
  std::deque<Grave> graves_;      // the latest few, newest first
};

}  // namespace foothill::check
