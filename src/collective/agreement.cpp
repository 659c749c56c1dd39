#include "collective/agreement.h"

#include <algorithm>

#include "hccl/hccl_types.h"

namespace foothill::collective {
namespace {

// Its size may not depend on the call, since the engine cannot take a message that is longer than expected.
struct Header {
  std::array<char, 120> call{};
  std::array<char, 48> subject{};  // the part that has to be the same
  uint64_t piece = 0;

  Header() = default;
  Header(std::string_view its_call, std::string_view its_subject, uint64_t its_piece) : piece(its_piece) {
    its_call.copy(call.data(), call.size() - 1);
    its_subject.copy(subject.data(), subject.size() - 1);
  }
};

[[noreturn]] void disagree(const Runner& runner, const std::string& how) {
  Communicator& communicator = runner.communicator;
  // Nothing is under way, and a cut could lose a header that the others have yet to read.
  communicator.fail_with(
      {HCCL_E_PARA, fmt::format("rank {} found that the calls differ: {}", communicator.rank(), how)}, false);
}

}  // namespace

size_t agree(const Runner& runner, Tag tag, std::span<const uint64_t> sent, std::span<const uint64_t> expected,
             size_t piece) {
  const int own = runner.communicator.rank();
  const int ranks = runner.communicator.ranks();
  // For each rank: a header, what it sends, and what it expects.
  constexpr size_t kHeaderWords = sizeof(Header) / sizeof(uint64_t);
  const size_t words = kHeaderWords + 2 * sent.size();
  std::vector<uint64_t> all(words * sent.size());
  const auto record = [&](int rank) { return std::span(all).subspan(rank * words, words); };
  const auto header = [&](int rank) -> Header& { return *reinterpret_cast<Header*>(record(rank).data()); };
  header(own) = {runner.call, "", piece};
  std::ranges::copy(expected, std::ranges::copy(sent, &record(own)[kHeaderWords]).out);

  Flight flight(runner);
  for (int peer = 0; peer < ranks; ++peer) {
    if (peer == own) continue;
    flight.receive_on_host(peer, tag.of(Tag::kHeader), std::as_writable_bytes(record(peer)));
    flight.send_from_host(peer, tag.of(Tag::kHeader), std::as_bytes(record(own)));
  }
  flight.wait();

  for (int rank = 0; rank < ranks; ++rank) {
    header(rank).call.back() = '\0';
    piece = std::min<size_t>(piece, header(rank).piece);
    if (header(rank).call != header(own).call)
      disagree(runner, fmt::format("it is in {}, and rank {} in {}", runner.call, rank, header(rank).call.data()));
  }
  for (int from = 0; from < ranks; ++from) {
    for (int to = 0; to < ranks; ++to) {
      const uint64_t given = record(from)[kHeaderWords + to];
      const uint64_t wanted = record(to)[kHeaderWords + ranks + from];
      if (given == wanted) continue;
      disagree(runner, fmt::format("in {}, rank {} has {} bytes for rank {}, which expects {}", runner.call, from,
                                   given, to, wanted));
    }
  }
  return piece;
}

size_t agree_on_message(const Runner& runner, const Message& message, size_t piece) {
  const Header own(runner.call, message.payload, piece);
  Header other;
  Flight flight(runner);
  flight.receive_on_host(message.peer, message.tag.of(message.sends ? Tag::kReply : Tag::kHeader),
                         std::as_writable_bytes(std::span(&other, 1)));
  flight.send_from_host(message.peer, message.tag.of(message.sends ? Tag::kHeader : Tag::kReply),
                        std::as_bytes(std::span(&own, 1)));
  flight.wait();
  other.call.back() = '\0';
  if (other.subject != own.subject)
    disagree(runner, fmt::format("it is in {}, and rank {} in {}", runner.call, message.peer, other.call.data()));
  return std::min(own.piece, other.piece);
}

}  // namespace foothill::collective
