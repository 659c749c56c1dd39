#include "collective/farewells.h"

#include <algorithm>

#include "collective/tag.h"

namespace foothill::collective {
namespace {

using namespace std::chrono_literals;

constexpr Timeout kLongestFarewell = 1s;

// Any link may be gone by now, and then there is nobody to tell or to hear.
template <class Work>
bool if_linked(Work work) {
  try {
    work();
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

bool ends_within(Transfer& transfer, Timeout timeout) {
  bool ended = false;
  return if_linked([&] { ended = transfer.wait(std::max(timeout, 1ms)); }) && ended;
}

}  // namespace

Farewells::Farewells(Links& links, int rank, int ranks) : links_(links), peers_(ranks) {
  for (int number = 0; number < ranks; ++number) {
    if (number == rank) continue;
    Peer& peer = peers_[number];
    if_linked([&] {
      peer.farewell = links.receive(number, kFarewellTag, &peer.blamed, sizeof peer.blamed);
      peer.receipt = links.send(number, kReceiptTag, &receipt_, sizeof receipt_);
    });
  }
}

int Farewells::blame(int lost) {
  if (blamed_) return *blamed_;
  const Peer& peer = peers_[lost];
  blamed_ = peer.farewell && ends_within(*peer.farewell, 0ms) ? peer.blamed : lost;
  tell_others(*blamed_);
  return *blamed_;
}

// A cut drops what is still on its way. A peer's engine sends its receipt when asked, even if the peer is in no call,
// and by then it has read the farewell that went before.
void Farewells::tell_others(int blamed) {
  std::vector<char> receipts(peers_.size());
  std::vector<std::unique_ptr<Transfer>> transfers;
  for (int peer = 0; peer < std::ssize(peers_); ++peer) {
    if (peer == blamed || !peers_[peer].farewell) continue;
    if_linked([&] {
      transfers.push_back(links_.send(peer, kFarewellTag, &blamed, sizeof blamed));
      transfers.push_back(links_.receive(peer, kReceiptTag, &receipts[peer], 1));
    });
  }
  const auto deadline = std::chrono::steady_clock::now() + kLongestFarewell;
  for (const std::unique_ptr<Transfer>& transfer : transfers)
    ends_within(*transfer, std::chrono::duration_cast<Timeout>(deadline - std::chrono::steady_clock::now()));
}

}  // namespace foothill::collective
