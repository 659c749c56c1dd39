#include "runtime/observer/late_copies.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace foothill::runtime {

LateCopy::LateCopy(const Copy& copy)
    : buffer(copy.width * copy.rows), filling(copy.into(buffer.data())), landing(copy.out_of(buffer.data())) {}

void LateCopy::land() {
  std::call_once(landed, [&] { copy_on_host(landing); });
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
    if (!order.host_knows(copy->tick)) continue;
    copy->land();
    bytes_ -= std::exchange(copy, nullptr)->buffer.size();
  }
  std::erase(copies_, nullptr);
}

}  // namespace foothill::runtime
