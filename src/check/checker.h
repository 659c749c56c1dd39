// Check mode. The runtime tells it of each call, in the order the calls are made, so no finding depends on timing.
#pragma once

#include <deque>
#include <map>

#include "backend/backend.h"
#include "check/order.h"
#include "check/reporter.h"
#include "check/unwritten.h"
#include "check/uses.h"

namespace foothill::check {

class Checker {
 public:
  // What follows is done by this acl function.
  void enter(const char* call) {
    call_ = call;
    site_ = nullptr;
  }

  void created(const void* handle, const char* noun);
  void destroyed(const void* handle);
  void allocated(const void* start, size_t bytes, Space space);
  // Only a physical block's first mapping is known to be unwritten.
  void mapped(const void* start, size_t bytes, bool first);
  // For memory that can now be written through another address.
  void assume_written(ByteRange bytes) { unwritten_.remove(bytes); }
  // A block or a mapping.
  void freed(const void* start);

  Tick queued(int stream, const Work& work);
  // Reports what the work races with among `uses`, and adds it to them. A capture has an order and uses of its own.
  void find_races(const Order& order, Uses& uses, Tick tick, const Work& work);
  // Work that the host does itself, before the call returns.
  void immediate(const Work& work);
  const Order& order() const { return order_; }
  Clock clock_of(int stream) { return order_.clock_of(stream); }
  void stream_waits(int stream, const Clock& clock) { order_.stream_waits(stream, clock); }
  void host_waits(const Clock& clock);
  // Returns false, and keeps the stream, if the host has not waited for all of its work.
  bool forget_stream(int stream) { return order_.forget(stream); }

  void refused(const Error& error);
  // With an address, the report also shows where its memory was allocated or freed.
  void not_portable(const std::string& message, const void* address = nullptr);
  // At aclFinalize and at exit.
  void finish();

 private:
  struct Object {
    const Site* site;
    const char* noun;
    size_t bytes = 0;  // of an allocation
  };
  struct Grave {
    ByteRange range;
    const Site* site;
  };

  const Site* here();
  void report(Mistake mistake, const std::string& message, std::vector<Side> others = {});
  void report_conflict(Mistake mistake, const Access& access, const std::string& where, const Use& earlier);
  void follow_contents(const Work& work);
  std::vector<Side> origin_of(uintptr_t address) const;

  const char* call_ = "";
  const Site* site_ = nullptr;
  Sites sites_;
  Reporter reporter_{sites_};
  Order order_;
  Uses uses_;
  Unwritten unwritten_;
  std::map<uintptr_t, Object> live_;
  std::deque<Grave> graves_;  // the latest few, newest first
};

}  // namespace foothill::check
