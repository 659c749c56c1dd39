// A rank that loses a peer cuts all its links, so the others lose both. Before it does, it tells them which rank it
// lost, and so each names the one that really ended.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "collective/links.h"

namespace foothill::collective {

class Farewells {
 public:
  // Starts to listen for every peer's.
  Farewells(Links& links, int rank, int ranks);

  // Returns the rank that is to blame for a lost link, having told the others. Later calls return the same.
  int blame(int lost);

 private:
  struct Peer {
    int blamed = 0;
    std::unique_ptr<Transfer> farewell;  // null for this rank, and for one that had already gone
    std::unique_ptr<Transfer> receipt;
  };

  void tell_others(int blamed);

  Links& links_;
  std::vector<Peer> peers_;
  std::optional<int> blamed_;
  char receipt_ = 0;
};

}  // namespace foothill::collective
