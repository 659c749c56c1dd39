#include "collective/exchange.h"

#include <algorithm>
#include <deque>

#include "collective/agreement.h"
#include "collective/combine.h"

namespace foothill::collective {
namespace {

// Two pieces for each peer and direction are under way at once. Each costs several wake-ups of threads, so small ones
// are slow, and beyond this size there is nothing to gain.
size_t piece_bytes(const Communicator& communicator) {
  constexpr size_t kLargest = 2 << 20;
  constexpr size_t kUnit = 1 << 10;
  return std::clamp(communicator.options().buffer_bytes / (4 * communicator.ranks()) / kUnit * kUnit, kUnit, kLargest);
}

Bytes piece_of(Bytes bytes, size_t first, size_t most) {
  first = std::min(first, bytes.size());
  return bytes.subspan(first, std::min(most, bytes.size() - first));
}

size_t longest(const std::vector<Bytes>& parts) { return std::ranges::max(parts, {}, &Bytes::size).size(); }

// From the next rank on, so that they don't all begin with the same one.
std::vector<int> peers_of(const Communicator& communicator) {
  std::vector<int> peers;
  for (int step = 1; step < communicator.ranks(); ++step)
    peers.push_back((communicator.rank() + step) % communicator.ranks());
  return peers;
}

std::vector<uint64_t> sizes_of(const std::vector<Bytes>& parts) {
  std::vector<uint64_t> sizes(parts.size());
  std::ranges::transform(parts, sizes.begin(), &Bytes::size);
  return sizes;
}

void run_round(const Runner& runner, uint64_t tag, const Round& round, size_t piece) {
  std::deque<Flight> flights;
  const std::vector<int> peers = peers_of(runner.communicator);
  for (size_t first = 0; first < std::max(longest(round.sends), longest(round.receives)); first += piece) {
    Flight& flight = flights.emplace_back(runner);
    for (const int peer : peers) flight.receive(peer, tag, piece_of(round.receives[peer], first, piece));
    for (const int peer : peers) flight.send(peer, tag, piece_of(round.sends[peer], first, piece));
    if (flights.size() < 2) continue;
    flights.front().wait();
    flights.pop_front();
  }
  for (Flight& flight : flights) flight.wait();
  const Bytes own = round.receives[runner.communicator.rank()];
  runner.copy(own.data(), round.sends[runner.communicator.rank()].data(), own.size());
}

// One piece of every segment, on its way there and back.
class ReducedPiece {
 public:
  ReducedPiece(const Runner& runner, Tag tag, const Reduction& reduction, size_t first, size_t most)
      : runner_(runner), tag_(tag), reduction_(reduction), there_(runner), back_(runner) {
    const int own = runner.communicator.rank();
    const std::vector<int> peers = peers_of(runner.communicator);
    const Bytes own_terms = piece_of(reduction.terms[own], first, most);
    bytes_ = own_terms.size();
    result_ = piece_of(reduction.results[own], first, most);
    terms_.resize(runner.communicator.ranks(), there_.on_host(own_terms).data());
    for (const int peer : peers) {
      const std::span<std::byte> buffer = there_.buffer(bytes_);
      terms_[peer] = buffer.data();
      there_.receive_on_host(peer, tag.of(Tag::kFirstRound), buffer);
    }
    for (const int peer : peers)
      there_.send(peer, tag.of(Tag::kFirstRound), piece_of(reduction.terms[peer], first, most));
    // Even in place this is safe, since a result comes only after its terms have left.
    for (const int peer : peers)
      back_.receive(peer, tag.of(Tag::kSecondRound), piece_of(reduction.results[peer], first, most));
  }

  void combine_and_share() {
    there_.wait();
    if (bytes_ == 0) return;
    std::byte* direct = result_.empty() ? nullptr : runner_.backend->host_view(result_.data());
    const std::span<std::byte> result = direct != nullptr ? std::span(direct, bytes_) : back_.buffer(bytes_);
    combine(reduction_.type, reduction_.combiner, result, terms_);
    for (const int peer : peers_of(runner_.communicator)) {
      if (reduction_.wanted_by[peer]) back_.send_from_host(peer, tag_.of(Tag::kSecondRound), result);
    }
    if (direct == nullptr) runner_.copy(result_.data(), result.data(), result_.size());
  }

  void finish() { back_.wait(); }

 private:
  const Runner& runner_;
  Tag tag_;
  const Reduction& reduction_;
  Flight there_;
  Flight back_;
  size_t bytes_;
  Bytes result_;
  std::vector<const std::byte*> terms_;  // by rank
};

}  // namespace

void exchange(const Runner& runner, Tag tag, std::span<const Round> rounds) {
  const size_t piece =
      agree(runner, tag, sizes_of(rounds[0].sends), sizes_of(rounds[0].receives), piece_bytes(runner.communicator));
  for (int phase = Tag::kFirstRound; const Round& round : rounds) run_round(runner, tag.of(phase++), round, piece);
}

void reduce(const Runner& runner, Tag tag, const Reduction& reduction) {
  const std::vector<uint64_t> expected(reduction.terms.size(), reduction.terms[runner.communicator.rank()].size());
  const size_t piece = agree(runner, tag, sizes_of(reduction.terms), expected, piece_bytes(runner.communicator));
  const size_t count = (longest(reduction.terms) + piece - 1) / piece;
  std::deque<ReducedPiece> pieces;
  for (size_t started = 0, combined = 0; combined < count; ++combined) {
    for (; started < std::min(combined + 2, count); ++started)
      pieces.emplace_back(runner, tag, reduction, started * piece, piece);
    pieces[combined > 0 ? 1 : 0].combine_and_share();
    if (combined == 0) continue;
    pieces.front().finish();
    pieces.pop_front();
  }
  for (ReducedPiece& last : pieces) last.finish();
}

void pass(const Runner& runner, const Message& message) {
  const size_t piece = agree_on_message(runner, message, piece_bytes(runner.communicator));
  Round round{std::vector<Bytes>(runner.communicator.ranks()), std::vector<Bytes>(runner.communicator.ranks())};
  (message.sends ? round.sends : round.receives)[message.peer] = message.bytes;
  run_round(runner, message.tag.of(Tag::kFirstRound), round, piece);
}

}  // namespace foothill::collective
