// How a process hands memory to another one of the same user on this machine.
//
// The exporter listens on a Unix socket with no file, its door, and gives out tickets: the door's number and a random
// secret. The importer shows the secret there, and the kernel says who it is. In return it gets the parcel, with its
// file descriptor. Nothing has a name in a file system, so the kernel frees it all when the processes have ended.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "backend/backend.h"

namespace foothill::runtime {

enum class Shared : uint8_t { kBlock, kPhysicalBlock, kEvent };

struct Ticket {
  using Secret = std::array<uint64_t, 2>;
  static constexpr size_t kTextLength = 36;

  std::string to_text() const;
  static std::optional<Ticket> from_text(std::string_view text);
  // For a physical block, whose handle has room for only 48 bits of secret.
  uint64_t to_number() const { return secret[0] << 16 | door; }
  static Ticket from_number(uint64_t number) { return {static_cast<uint16_t>(number), {number >> 16, 0}}; }

  uint16_t door = 0;
  Secret secret{};
};

// It is on offer for as long as it has an owner.
struct Export {
  Ticket ticket;
  Shared kind{};
  Parcel parcel;
  bool is_for_any_process = false;
  std::vector<int32_t> importers{};  // otherwise. Only Exports may touch it
};

// Any thread may call it.
class Exports {
 public:
  explicit Exports(BackendKind backend);
  ~Exports();
  Exports(const Exports&) = delete;
  Exports& operator=(const Exports&) = delete;

  std::shared_ptr<Export> add(Shared kind, Parcel parcel, bool is_for_any_process);
  // Null unless this process has it on offer.
  std::shared_ptr<Export> find(Shared kind, const Ticket& ticket);
  void allow(Export& offer, std::span<const int32_t> processes);

 private:
  void serve();
  void answer(const OpenFile& caller);

  BackendKind backend_;
  uint16_t door_ = 0;
  OpenFile listener_;
  OpenFile stop_;
  std::mutex mutex_;
  std::map<Ticket::Secret, std::weak_ptr<Export>> offers_;
  std::thread thread_;
};

// Asks the exporter, and waits for its answer. Messages call the ticket `parameter`, and never show it.
Parcel fetch(Shared kind, const Ticket& ticket, BackendKind backend, std::string_view parameter);

}  // namespace foothill::runtime
