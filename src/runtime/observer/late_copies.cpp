#include "runtime/observer/late_copies.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <iterator>
#include <utility>

namespace foothill::runtime {
namespace {

uintptr_t bytes_per_page() { return static_cast<uintptr_t>(sysconf(_SC_PAGESIZE)); }

void set_access(ByteRange pages, int access) {
  if (pages.begin < pages.end) mprotect(reinterpret_cast<void*>(pages.begin), pages.end - pages.begin, access);
}

void unguard(LateCopy& copy) { set_access(std::exchange(copy.guarded, {}), PROT_READ | PROT_WRITE); }

ByteRange target_pages(const LateCopy& copy) { return pages_of(copy.landing.target().range()); }

// A system call that is given a guarded page fails. So a target that is one of several in its block, as in a double
// buffer, leaves the pages at its ends to its neighbours, provided that it has others.
ByteRange pages_to_guard(ByteRange target, ByteRange block) {
  ByteRange own = pages_of(target);
  if (2 * (target.end - target.begin) > block.end - block.begin) return own;
  if (own.begin < target.begin) own.begin += bytes_per_page();
  if (own.end > target.end) own.end -= bytes_per_page();
  return own.begin < own.end ? own : pages_of(target);
}

}  // namespace

ByteRange pages_of(ByteRange bytes) {
  const uintptr_t page = bytes_per_page();
  return {bytes.begin / page * page, (bytes.end + page - 1) / page * page};
}

LateCopy::LateCopy(const Copy& copy)
    : buffer(copy.width * copy.rows), filling(copy.into(buffer.data())), landing(copy.out_of(buffer.data())) {}

bool LateCopy::is_filled() const { return Point{stream.lock(), position}.is_reached(); }

void LateCopy::land() {
  if (!is_filled()) return;
  std::call_once(landed, [&] { copy_on_host(landing); });
  has_landed = true;
}

void LateCopies::add(std::shared_ptr<LateCopy> copy) { bytes_ += copies_.emplace_back(std::move(copy))->buffer.size(); }

LateCopies::List LateCopies::meeting(const Footprint& bytes) const {
  List found;
  std::ranges::copy_if(copies_, std::back_inserter(found),
                       [&](const auto& copy) { return share_bytes(copy->landing.target(), bytes); });
  return found;
}

LateCopies::List LateCopies::known_to(int stream, const check::Order& order) const {
  List found;
  std::ranges::copy_if(copies_, std::back_inserter(found),
                       [&](const auto& copy) { return order.stream_knows(stream, copy->tick); });
  return found;
}

void LateCopies::land_known(const check::Order& order) {
  for (auto& copy : copies_) {
    if (!order.host_knows(copy->tick) || !copy->is_filled()) continue;
    // Those of a claimed one are open, or have been freed.
    if (!copy->is_claimed) open(target_pages(*copy));
    copy->guarded = {};
    copy->land();
    bytes_ -= std::exchange(copy, nullptr)->buffer.size();
  }
  std::erase(copies_, nullptr);
  close_again();
}

void LateCopies::guard(const std::shared_ptr<LateCopy>& copy, ByteRange block) {
  const ByteRange pages = pages_to_guard(copy->landing.target().range(), block);
  const auto may_land_there = [&](const auto& each) {
    return each->is_claimed && !each->has_landed && target_pages(*each).meets(pages);
  };
  const bool has_gone = std::ranges::find(copies_, copy) == copies_.end();
  if (has_gone || copy->is_claimed || std::ranges::any_of(copies_, may_land_there)) return;
  set_access(copy->guarded = pages, PROT_NONE);
}

void LateCopies::claim(ByteRange bytes) {
  const ByteRange pages = pages_of(bytes);
  ByteRange reached = pages;
  for (const auto& copy : copies_) {
    const ByteRange its = target_pages(*copy);
    if (!its.meets(pages)) continue;
    copy->is_claimed = true;
    reached = {std::min(reached.begin, its.begin), std::max(reached.end, its.end)};
  }
  for (const auto& copy : copies_) {
    if (copy->guarded.meets(reached)) unguard(*copy);
  }
}

void LateCopies::unguard_all() {
  for (const auto& copy : copies_) unguard(*copy);
}

std::shared_ptr<LateCopy> LateCopies::let_host_in(const void* address) {
  open(pages_of(ByteRange::of(address, 1)));
  std::shared_ptr<LateCopy> latest;
  for (const auto& copy : meeting(Footprint::of(address, 1))) {
    if (copy->guarded == ByteRange()) continue;
    open(std::exchange(copy->guarded, {}));
    latest = copy;
  }
  return latest;
}

void LateCopies::open(ByteRange pages) {
  opened_.push_back(pages);
  set_access(pages, PROT_READ | PROT_WRITE);
}

void LateCopies::close_again() noexcept {
  if (opened_.empty()) return;
  for (const auto& copy : copies_) {
    if (std::ranges::any_of(opened_, [&](ByteRange pages) { return pages.meets(copy->guarded); }))
      set_access(copy->guarded, PROT_NONE);
  }
  opened_.clear();
}

}  // namespace foothill::runtime
