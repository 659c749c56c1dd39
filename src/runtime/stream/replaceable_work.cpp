#include "runtime/stream/replaceable_work.h"

#include <algorithm>

#include "runtime/stream/sorted_batch.h"

namespace foothill::runtime {

ReplaceableWork::Version ReplaceableWork::current() const {
  const std::lock_guard lock(mutex_);
  return current_;
}

void ReplaceableWork::expect(const Version& next) {
  const std::lock_guard lock(mutex_);
  std::erase_if(versions_, [](const auto& version) { return version.expired(); });
  versions_.push_back(next);
}

void ReplaceableWork::replace(Version next) {
  const std::lock_guard lock(mutex_);
  current_.swap(next);
}

bool ReplaceableWork::conflicts(const Footprint& bytes, bool to_write) const {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(versions_, [&](const auto& each) {
    const Version version = each.lock();
    return version && version->batch().last_conflict(bytes, to_write) != 0;
  });
}

}  // namespace foothill::runtime
