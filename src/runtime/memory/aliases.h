// Physical blocks that are mapped at several addresses. The order of work follows from the addresses that it touches,
// so these need special care.
#pragma once

#include <memory>
#include <vector>

#include "runtime/memory/allocation.h"

namespace foothill::runtime {

class Aliases {
 public:
  // Two mappings of one block. The pair is forgotten some time after either has ended.
  void add(const std::shared_ptr<Allocation>& a, const std::shared_ptr<Allocation>& b) { pairs_.push_back({a, b}); }
  bool empty() const { return pairs_.empty(); }
  // The other addresses of these bytes.
  std::vector<ByteRange> of(ByteRange bytes);

 private:
  struct Pair {
    std::weak_ptr<Allocation> a;
    std::weak_ptr<Allocation> b;
  };

  std::vector<Pair> pairs_;
};

}  // namespace foothill::runtime
