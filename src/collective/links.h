// What Foothill needs of the engine that moves bytes between ranks. The engine is a module of its own (gloo/), so that
// only a program with a communicator loads it. It throws std::exception.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>

namespace foothill::collective {

using Timeout = std::chrono::milliseconds;

// No message has this tag.
inline constexpr uint64_t kEngineTag = UINT64_MAX;

// One send or receive that is under way. Its memory and its links have to last as long as it does.
class Transfer {
 public:
  virtual ~Transfer() = default;
  // False after abort(). Throws as soon as the link closes, or when the time is up, which closes all the links.
  virtual bool wait(Timeout timeout) = 0;
  // From any thread.
  virtual void abort() = 0;
};

// One rank's connections to all the others. A send meets the receive with the same tag, which must be as long. Both
// write to a socket, which raises SIGPIPE if the peer has gone, so call them only on a thread from start_thread().
class Links {
 public:
  virtual ~Links() = default;
  // Where this rank listens for that one, as bytes.
  virtual std::string address_for(int peer) = 0;
  // Both ends call it, each with the other's address. Every rank takes its peers in rising order.
  virtual void connect(int peer, const std::string& address) = 0;
  virtual std::unique_ptr<Transfer> send(int peer, uint64_t tag, const void* start, size_t bytes) = 0;
  virtual std::unique_ptr<Transfer> receive(int peer, uint64_t tag, void* start, size_t bytes) = 0;
  // Cuts them at once, so that no peer waits for this rank.
  virtual void cut() = 0;
};

// `host` is a numeric address, and `timeout` that of connect().
using OpenLinks = Links*(const char* host, int rank, int ranks, Timeout timeout);
inline constexpr const char* kOpenLinksSymbol = "foothill_open_links";

// Loads the engine if need be.
std::unique_ptr<Links> open_links(const std::string& host, int rank, int ranks, Timeout timeout);

}  // namespace foothill::collective
