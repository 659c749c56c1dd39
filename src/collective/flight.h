// Sends and receives that are under way together, on behalf of one call.
#pragma once

#include <span>

#include "backend/backend.h"
#include "collective/communicator.h"

namespace foothill::collective {

// In device memory.
using Bytes = std::span<std::byte>;

// What a call runs with.
struct Runner {
  Communicator& communicator;
  const std::string& call;  // with its arguments, for messages
  Backend* backend = nullptr;
  int ordinal = 0;

  void copy(std::byte* to, const std::byte* from, size_t bytes) const {
    if (bytes > 0 && to != from) backend->copy(ordinal, {to, from, bytes});
  }
};

// Memory that the host cannot reach goes through buffers. Empty transfers are left out. A failure sticks to the
// communicator, and is thrown with the ranks and the call in its message.
class Flight {
 public:
  explicit Flight(const Runner& runner) : runner_(runner) {}
  ~Flight();
  Flight(const Flight&) = delete;
  Flight& operator=(const Flight&) = delete;

  void send_from_host(int peer, uint64_t tag, std::span<const std::byte> bytes);
  void receive_on_host(int peer, uint64_t tag, std::span<std::byte> bytes);
  void send(int peer, uint64_t tag, Bytes bytes);
  void receive(int peer, uint64_t tag, Bytes bytes);

  // These last until the flight is destroyed, and hold what is in the device's bytes now.
  std::span<std::byte> buffer(size_t bytes);
  std::span<const std::byte> on_host(Bytes bytes);

  void wait();

 private:
  struct Entry {
    std::unique_ptr<Transfer> transfer;
    int peer;
  };

  template <class Start>
  void add(int peer, Start start);
  [[noreturn]] void lose(int peer, bool was_late) const;

  const Runner& runner_;
  std::vector<std::unique_ptr<std::byte[]>> buffers_;
  std::vector<Copy> landings_;
  std::vector<Entry> entries_;
};

}  // namespace foothill::collective
