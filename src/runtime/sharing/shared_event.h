// The state of an event that several processes have, in a page that they all map. Records are numbered from 1. A
// process takes a number when it queues a record, and completes it when its stream gets there.
#pragma once

#include <chrono>
#include <memory>
#include <optional>

#include "backend/backend.h"

namespace foothill::runtime {

// Any thread may call it.
class SharedEvent {
 public:
  SharedEvent();
  explicit SharedEvent(const Parcel& parcel);
  ~SharedEvent();
  SharedEvent(const SharedEvent&) = delete;
  SharedEvent& operator=(const SharedEvent&) = delete;

  Parcel parcel() const { return {.file = file_}; }

  // 0 if there has been none.
  uint64_t latest_record() const;
  uint64_t begin_record();
  // With the code of a failure of the work before it, or 0.
  void complete(uint64_t record, int failure) noexcept;

  struct Status {
    bool is_done = false;
    std::optional<Error> failure{};
  };
  // Waits for at most about that long. A record whose process has died counts as done, and failed.
  Status wait(uint64_t record, std::chrono::milliseconds longest) const;

 private:
  struct Page;

  void join();
  bool has_left(uint64_t member) const;

  std::shared_ptr<const OpenFile> file_;
  Page* page_ = nullptr;
  uint64_t member_ = 0;
};

}  // namespace foothill::runtime
