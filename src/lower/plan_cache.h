// Remembers plans by a key of words, so that a repeated call costs a hash and a comparison.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "lower/plan.h"

namespace foothill::lower {

class PlanCache {
 public:
  using Key = std::span<const uint64_t>;

  // Null if the key is new. Valid until the next insert().
  const std::shared_ptr<const Plan>* find(Key key) const;
  // The plan may be null. When the cache is full, it forgets all the others.
  void insert(Key key, std::shared_ptr<const Plan> plan);

 private:
  struct Entry {
    std::vector<uint64_t> key;
    std::shared_ptr<const Plan> plan;
  };

  std::unordered_map<uint64_t, Entry> by_hash_;
  size_t bytes_ = 0;
};

}  // namespace foothill::lower
