#include "lower/plan_cache.h"

#include <algorithm>

#include "core/hash.h"

namespace foothill::lower {
namespace {

// Enough for every call of a large model's step, and for an optimiser's calls on lists of ten thousand tensors.
constexpr size_t kMostPlans = 8192;
constexpr size_t kMostBytes = 64 << 20;
// With its layout, places, arguments and hazards.
constexpr size_t kBytesOfTask = 400;

// Two chains, since a long key would otherwise wait for one multiplication after another.
uint64_t hash_of(PlanCache::Key key) {
  uint64_t even = key.size();
  uint64_t odd = key.back();
  for (size_t i = 0; i + 1 < key.size(); i += 2) {
    even = mixed(even, key[i]);
    odd = mixed(odd, key[i + 1]);
  }
  return mixed(even, odd);
}

}  // namespace

const std::shared_ptr<const Plan>* PlanCache::find(Key key) const {
  const auto found = by_hash_.find(hash_of(key));
  return found != by_hash_.end() && std::ranges::equal(found->second.key, key) ? &found->second.plan : nullptr;
}

void PlanCache::insert(Key key, std::shared_ptr<const Plan> plan) {
  const size_t bytes =
      key.size_bytes() + (plan ? plan->tasks.size() * kBytesOfTask + plan->bindings.size() * sizeof(Binding) : 0);
  if (bytes > kMostBytes) return;
  if (by_hash_.size() == kMostPlans || bytes_ + bytes > kMostBytes) {
    by_hash_.clear();
    bytes_ = 0;
  }
  by_hash_.insert_or_assign(hash_of(key), Entry{{key.begin(), key.end()}, std::move(plan)});
  bytes_ += bytes;
}

}  // namespace foothill::lower
