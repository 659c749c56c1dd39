#include "runtime/sharing/shared_event.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <atomic>
#include <cerrno>
#include <climits>
#include <cstring>
#include <tuple>

namespace foothill::runtime {

struct SharedEvent::Page {
  // Records on different streams complete in any order, so each of the latest has a slot. An older one that is still
  // pending counts as done when its slot's next record is.
  struct Slot {
    std::atomic<uint64_t> recorder;
    std::atomic<uint64_t> done;    // the last record here to be so
    std::atomic<uint64_t> failed;  // likewise
    std::atomic<int> failure;
  };

  Slot& slot_of(uint64_t record) { return slots[record % slots.size()]; }

  std::atomic<uint64_t> members;
  std::atomic<uint64_t> begun;
  std::atomic<uint64_t> latest;       // whose slot names its recorder
  std::atomic<uint32_t> completions;  // a futex
  std::array<Slot, 127> slots;
};

namespace {

// Two members in one process have the page at two addresses, and a race detector knows an atomic by its address. This
// one shows it the same order.
std::atomic<uint32_t> completions_in_process;

[[noreturn]] void refuse_event(const char* system_call) {
  fail(ACL_ERROR_RT_NO_EVENT_RESOURCE, "the event cannot be shared, since {} failed: {}", system_call,
       std::strerror(errno));
}

void raise_to(std::atomic<uint64_t>& number, uint64_t least) {
  for (uint64_t seen = number; seen < least && !number.compare_exchange_weak(seen, least);) {
  }
}

// Each member locks one byte of the file. The kernel drops that lock when the member's process dies.
struct flock lock_of(uint64_t member) {
  struct flock lock{};
  lock.l_type = F_WRLCK;
  lock.l_start = static_cast<off_t>(member);
  lock.l_len = 1;
  return lock;
}

}  // namespace

SharedEvent::SharedEvent() : file_(std::make_shared<OpenFile>(memfd_create("foothill event", MFD_CLOEXEC))) {
  if (!file_->is_open()) refuse_event("memfd_create");
  if (ftruncate(file_->number(), sizeof(Page)) != 0) refuse_event("ftruncate");
  join();
}

SharedEvent::SharedEvent(const Parcel& parcel) : file_(parcel.file) { join(); }

SharedEvent::~SharedEvent() { munmap(page_, sizeof(Page)); }

// A lock lasts as long as its opening of the file, in whatever process has that. So it is on an opening of its own,
// which only the mapping keeps, and the child of a fork does not get the mapping.
void SharedEvent::join() {
  const OpenFile own(open(fmt::format("/proc/self/fd/{}", file_->number()).c_str(), O_RDWR | O_CLOEXEC));
  if (!own.is_open()) refuse_event("open");
  void* mapped = mmap(nullptr, sizeof(Page), PROT_READ | PROT_WRITE, MAP_SHARED, own.number(), 0);
  if (mapped == MAP_FAILED) refuse_event("mmap");
  madvise(mapped, sizeof(Page), MADV_DONTFORK);
  page_ = static_cast<Page*>(mapped);
  member_ = ++page_->members;
  struct flock lock = lock_of(member_);
  fcntl(own.number(), F_OFD_SETLK, &lock);
}

bool SharedEvent::has_left(uint64_t member) const {
  struct flock lock = lock_of(member);
  return member != member_ && fcntl(file_->number(), F_OFD_GETLK, &lock) == 0 && lock.l_type == F_UNLCK;
}

uint64_t SharedEvent::latest_record() const { return page_->latest; }

uint64_t SharedEvent::begin_record() {
  const uint64_t record = ++page_->begun;
  page_->slot_of(record).recorder = member_;
  raise_to(page_->latest, record);
  return record;
}

void SharedEvent::complete(uint64_t record, int failure) noexcept {
  Page::Slot& slot = page_->slot_of(record);
  if (failure != 0) {
    slot.failure = failure;
    slot.failed = record;
  }
  ++completions_in_process;
  raise_to(slot.done, record);
  ++page_->completions;
  syscall(SYS_futex, &page_->completions, FUTEX_WAKE, INT_MAX, nullptr, nullptr, 0);
}

SharedEvent::Status SharedEvent::wait(uint64_t record, std::chrono::milliseconds longest) const {
  const Page::Slot& slot = page_->slot_of(record);
  const uint32_t seen = page_->completions;
  if (slot.done < record && longest.count() > 0) {
    const timespec limit{longest.count() / 1000, longest.count() % 1000 * 1'000'000};
    syscall(SYS_futex, &page_->completions, FUTEX_WAIT, seen, &limit, nullptr, 0);
  }
  // It may have completed the record just before it left, hence this order.
  const bool is_orphan = slot.done < record && has_left(slot.recorder);
  if (slot.done >= record) {
    std::ignore = completions_in_process.load();
    if (slot.failed != record) return {true};
    return {true, Error(slot.failure, "the work before the event's record has failed, in another process")};
  }
  if (!is_orphan) return {};
  return {true, Error(ACL_ERROR_RT_DRV_INTERNAL_ERROR, "the process that recorded the event ended before reaching it")};
}

}  // namespace foothill::runtime
