#include "collective/rendezvous.h"

#include <fmt/ranges.h>
#include <poll.h>

#include <cstring>
#include <list>
#include <nlohmann/json.hpp>
#include <random>

#include "collective/tag.h"
#include "core/error.h"
#include "core/threads.h"
#include "hccl/hccl_types.h"

namespace foothill::collective {
namespace {

using nlohmann::json;
using namespace std::chrono_literals;

constexpr size_t kHeadBytes = kTokenBytes + sizeof(uint32_t);
constexpr uint32_t kLongestMessage = 1 << 20;
constexpr size_t kMostStrangers = 256;
// The longest that a rank may be told to wait for the others.
constexpr auto kLongestIdleRoot = 2h;
constexpr const char* kNeedsAddress = "set HCCL_IF_IP or HCCL_SOCKET_IFNAME on every machine";

Time now() { return std::chrono::steady_clock::now(); }

std::string framed(const std::string& token, const json& message) {
  std::string body;
  json::to_cbor(message, body);
  const auto length = static_cast<uint32_t>(body.size());
  return token + std::string(reinterpret_cast<const char*>(&length), sizeof length) + body;
}

// Null while it is not all there. Throws for what is no message.
json unframed(const std::string& token, std::string_view bytes) {
  if (bytes.size() < kHeadBytes) return {};
  uint32_t length = 0;
  std::memcpy(&length, &bytes[kTokenBytes], sizeof length);
  if (!bytes.starts_with(token) || length > kLongestMessage) throw std::runtime_error("it has another token");
  return bytes.size() < kHeadBytes + length ? json() : json::from_cbor(bytes.substr(kHeadBytes, length));
}

class Meeting {
 public:
  Meeting(Socket listener, std::string token, Timeout timeout)
      : listener_(std::move(listener)), token_(std::move(token)), timeout_(timeout) {}

  void hold() noexcept {
    try {
      while (joined_.empty() || std::ssize(joined_) < ranks_) listen_once();
      require_own_devices();
      for (const auto& [rank, guest] : joined_) {
        json addresses = json::array();
        for (const auto& [peer, other] : joined_) addresses.push_back(other->hello["addresses"][rank]);
        tell(*guest, {{"addresses", addresses}});
      }
    } catch (...) {
      break_up(to_error(std::current_exception()));
    }
  }

 private:
  struct Guest {
    Socket socket;
    std::string bytes{};
    json hello{};  // null until it has shown the token
  };

  void listen_once() {
    std::vector<pollfd> files{{listener_.file(), POLLIN, 0}};
    for (const Guest& guest : guests_) files.push_back({guest.socket.file(), POLLIN, 0});
    poll(files.data(), files.size(), milliseconds_until(deadline_));
    if (now() >= deadline_) fail_for_the_absent();
    auto guest = guests_.begin();
    for (const pollfd& file : std::span(files).subspan(1))
      guest = file.revents == 0 || hear(*guest) ? std::next(guest) : guests_.erase(guest);
    if (files[0].revents == 0) return;
    if (guests_.size() >= joined_.size() + kMostStrangers)
      guests_.erase(std::ranges::find_if(guests_, [](const Guest& each) { return each.hello.is_null(); }));
    try {
      guests_.push_back({listener_.accept()});
    } catch (const std::system_error& error) {
      if (error.code().value() == EMFILE) throw;
    }
  }

  // Returns false for a stranger, who is then dropped.
  bool hear(Guest& guest) {
    if (!guest.hello.is_null())
      fail(HCCL_E_REMOTE, "rank {} left before all the ranks had joined", guest.hello["rank"].get<int>());
    try {
      if (!guest.socket.receive(guest.bytes, now())) return false;
      guest.hello = unframed(token_, guest.bytes);
    } catch (const std::exception&) {
      return false;
    }
    if (!guest.hello.is_null()) admit(guest);
    return true;
  }

  void admit(Guest& guest) {
    const int rank = guest.hello.at("rank");
    const int ranks = guest.hello.at("ranks");
    if (joined_.empty()) deadline_ = now() + timeout_;
    if (!joined_.empty() && ranks != ranks_)
      fail(HCCL_E_PARA, "rank {} gave {} as the number of ranks, and rank {} gave {}", rank, ranks,
           joined_.begin()->first, ranks_);
    ranks_ = ranks;
    if (!joined_.emplace(rank, &guest).second) fail(HCCL_E_PARA, "two processes joined as rank {}", rank);
    const std::string from = guest.socket.far_end().host;
    is_spread_ = is_spread_ || (!is_loopback(from) && from != guest.socket.own_end().host);
    for (const auto& [each, other] : joined_) {
      if (is_spread_ && is_loopback(other->hello.at("host")))
        fail(HCCL_E_PARA, "rank {} listens on loopback, but the ranks are on several machines; {}", each,
             kNeedsAddress);
    }
  }

  // Not before all have joined, so that each is told. A machine is known by the address that its ranks listen on.
  void require_own_devices() const {
    std::map<std::pair<std::string, std::string>, int> owners;
    for (const auto& [rank, guest] : joined_) {
      const std::string host = guest->hello.at("host");
      const std::string device = guest->hello.at("device");
      const auto [owner, is_new] = owners.emplace(std::pair(host, device), rank);
      if (is_new) continue;
      fail(HCCL_E_PARA,
           "ranks {} and {} are both on {} of the machine at {}, which a card refuses "
           "(vllm-project/vllm-ascend#1544); give each its own first, with aclrtSetDevice or "
           "torch.npu.set_device(local_rank); FOOTHILL_DEVICES sets how many the CPU back end has",
           owner->second, rank, device, host);
    }
  }

  [[noreturn]] void fail_for_the_absent() const {
    std::vector<int> absent;
    for (int rank = 0; rank < ranks_; ++rank) {
      if (!joined_.contains(rank)) absent.push_back(rank);
    }
    fail(HCCL_E_TIMEOUT, "rank {} did not join within {} s (HCCL_CONNECT_TIMEOUT)", fmt::join(absent, ", "),
         timeout_ / 1s);
  }

  void break_up(const Error& error) const {
    for (const Guest& guest : guests_) {
      if (!guest.hello.is_null()) tell(guest, {{"code", error.code()}, {"error", error.what()}});
    }
  }

  void tell(const Guest& guest, const json& message) const try {
    guest.socket.send(framed(token_, message), now() + 5s);
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): its peers notice that it has gone
  }

  Socket listener_;
  std::string token_;
  Timeout timeout_;
  Time deadline_ = now() + kLongestIdleRoot;
  std::list<Guest> guests_;
  std::map<int, const Guest*> joined_;
  int ranks_ = 0;
  bool is_spread_ = false;
};

std::string hint_for(const Root& root) {
  if (!is_loopback(root.endpoint.host)) return "";
  return fmt::format("; if the root is on another machine, {}", kNeedsAddress);
}

Socket reach_root(const Joiner& joiner, Time deadline) {
  for (;;) {
    try {
      return Socket::connect_to(joiner.root.endpoint, deadline);
    } catch (const std::system_error& error) {
      if (!joiner.root_may_be_late || now() >= deadline) {
        fail(now() >= deadline ? HCCL_E_TIMEOUT : HCCL_E_TCP_CONNECT,
             "rank {} cannot reach the root at {}: {}; a root serves one communicator, and only while its process "
             "lives{}",
             joiner.rank, joiner.root.endpoint.to_text(), error.code().message(), hint_for(joiner.root));
      }
    }
    std::this_thread::sleep_for(50ms);
  }
}

json ask_root(const Joiner& joiner, const Socket& socket, const json& hello, Time deadline) try {
  socket.send(framed(joiner.root.token, hello), deadline);
  json answer;
  for (std::string bytes; answer.is_null(); answer = unframed(joiner.root.token, bytes)) {
    if (!socket.receive(bytes, deadline)) throw std::runtime_error("it closed the connection");
  }
  return answer;
} catch (const std::exception& error) {
  fail(now() >= deadline ? HCCL_E_TIMEOUT : HCCL_E_TCP_CONNECT,
       "rank {} got no answer from the root at {}: {}; it has ended, or is that of another root info or rank table{}",
       joiner.rank, joiner.root.endpoint.to_text(), error.what(), hint_for(joiner.root));
}

}  // namespace

std::string random_token() {
  std::random_device source;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", source(), source(), source(), source());
}

Endpoint start_root(const Root& root, int ports, Timeout timeout) {
  for (Endpoint endpoint = root.endpoint;; ++endpoint.port) {
    try {
      Socket listener = Socket::listen_at(endpoint);
      endpoint.port = listener.own_end().port;
      start_thread([meeting = std::make_shared<Meeting>(std::move(listener), root.token, timeout)] {
        meeting->hold();
      }).detach();
      return endpoint;
    } catch (const std::system_error& error) {
      if (error.code().value() == EADDRINUSE && --ports > 0) continue;
      fail(HCCL_E_TCP_CONNECT, "the root cannot listen at {}: {} (see HCCL_IF_IP and HCCL_IF_BASE_PORT)",
           root.endpoint.to_text(), error.code().message());
    }
  }
}

std::unique_ptr<Links> join(const Joiner& joiner, const Options& options, std::string& host) {
  const Socket socket = reach_root(joiner, now() + options.connect_timeout);
  host = !options.host && joiner.root_shows_the_way ? socket.own_end().host : options.own_host();
  std::unique_ptr<Links> links = open_links(host, joiner.rank, joiner.ranks, options.connect_timeout);
  std::vector<std::string> addresses(joiner.ranks);
  for (int peer = 0; peer < joiner.ranks; ++peer) addresses[peer] = peer != joiner.rank ? links->address_for(peer) : "";
  const json hello{{"rank", joiner.rank},
                   {"ranks", joiner.ranks},
                   {"host", host},
                   {"device", joiner.device},
                   {"addresses", addresses}};
  // The root's own time runs out first, and it knows who is absent.
  const json answer = ask_root(joiner, socket, hello, now() + options.connect_timeout + 2s);
  if (answer.contains("error"))
    fail(answer["code"].get<int>(), "rank {} has no communicator: {}", joiner.rank, answer["error"].get<std::string>());
  connect_all(*links, joiner.rank, answer.at("addresses"), options.connect_timeout);
  return links;
}

void connect_all(Links& links, int rank, const std::vector<std::string>& addresses, Timeout timeout) {
  const Time deadline = now() + timeout;
  const auto with_each_peer = [&](auto work) {
    for (int peer = 0; peer < std::ssize(addresses); ++peer) {
      try {
        if (peer != rank) work(peer);
      } catch (const std::exception& error) {
        if (now() >= deadline)
          fail(HCCL_E_TIMEOUT, "rank {} waited {} s to link to rank {} (HCCL_CONNECT_TIMEOUT)", rank, timeout / 1s,
               peer);
        fail(HCCL_E_TCP_CONNECT, "rank {} cannot link to rank {}: {}", rank, peer, error.what());
      }
    }
  };
  with_each_peer([&](int peer) { links.connect(peer, addresses[peer]); });

  // This rank may close its links as soon as it returns, which would fail a peer that is still connecting.
  struct Greeting {
    char heard = 0;
    std::array<std::unique_ptr<Transfer>, 2> ways;
  };
  const char said = 0;
  std::vector<Greeting> greetings(addresses.size());
  with_each_peer([&](int peer) {
    Greeting& greeting = greetings[peer];
    greeting.ways = {links.receive(peer, kGreetingTag, &greeting.heard, 1), links.send(peer, kGreetingTag, &said, 1)};
  });
  with_each_peer([&](int peer) {
    for (const std::unique_ptr<Transfer>& way : greetings[peer].ways)
      way->wait(Timeout(std::max(milliseconds_until(deadline), 1)));
  });
}

}  // namespace foothill::collective
