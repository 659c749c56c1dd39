// How the ranks of a new communicator find each other. Each tells the root where it listens for each of the others, and
// when all have done so the root passes those addresses on, and closes.
//
// A message is the token, the length of the rest in four bytes, and CBOR. The root reads nothing past a wrong token.
#pragma once

#include <string>
#include <vector>

#include "collective/links.h"
#include "collective/options.h"
#include "collective/socket.h"

namespace foothill::collective {

inline constexpr size_t kTokenBytes = 32;
// Each has a connection to every other, and a process may have few files open.
inline constexpr uint32_t kMostRanks = 1024;

struct Root {
  Endpoint endpoint;
  std::string token;
};

std::string random_token();

// Listens on the first free one of `ports` ports from that of `root` on, or on any if that is 0. Returns where. A
// thread serves the ranks from then on.
Endpoint start_root(const Root& root, int ports, Timeout timeout);

struct Joiner {
  Root root;
  int rank = 0;
  int ranks = 0;
  std::string device{};             // by the back end's identity()
  bool root_may_be_late = false;    // it need not be listening yet
  bool root_shows_the_way = false;  // with no address chosen, this rank listens on the one that leads to the root
};

// Returns when all the ranks are linked. `host` becomes the address that this one listened on.
std::unique_ptr<Links> join(const Joiner& joiner, const Options& options, std::string& host);

// `addresses` has what each peer's address_for() gave for this rank. Returns when the peers have all their links too.
void connect_all(Links& links, int rank, const std::vector<std::string>& addresses, Timeout timeout);

}  // namespace foothill::collective
