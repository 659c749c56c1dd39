#include "collective/flight.h"

#include <utility>

#include "hccl/hccl_types.h"

namespace foothill::collective {

Flight::~Flight() {
  Communicator& communicator = runner_.communicator;
  if (entries_.empty()) return;
  // The engine may not write to memory that is about to go.
  communicator.note_failure({HCCL_E_INTERNAL, "a call was given up half-way"}, true);
  const std::lock_guard lock(communicator.mutex_);
  for (const Entry& entry : entries_) communicator.transfers_.erase(entry.transfer.get());
}

void Flight::lose(int peer, bool was_late) const {
  Communicator& communicator = runner_.communicator;
  const std::string own = fmt::format("rank {} of {}, in {},", communicator.rank(), communicator.ranks(), runner_.call);
  if (was_late) {
    communicator.fail_with({HCCL_E_TIMEOUT, fmt::format("{} waited {} s for rank {} (HCCL_EXEC_TIMEOUT)", own,
                                                        communicator.options().timeout.count() / 1000, peer)},
                           true);
  }
  const int blamed = communicator.blame(peer);
  communicator.fail_with({HCCL_E_REMOTE, fmt::format("{} lost rank {}, which has ended or failed", own, blamed)}, true);
}

template <class Start>
void Flight::add(int peer, Start start) {
  Communicator& communicator = runner_.communicator;
  entries_.reserve(entries_.size() + 1);
  try {
    const std::lock_guard lock(communicator.mutex_);
    if (!communicator.is_cut_) {
      entries_.push_back({start(*communicator.links_), peer});
      communicator.transfers_.insert(entries_.back().transfer.get());
      return;
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the link is gone
  }
  lose(peer, false);
}

void Flight::send_from_host(int peer, uint64_t tag, std::span<const std::byte> bytes) {
  if (!bytes.empty()) add(peer, [&](Links& links) { return links.send(peer, tag, bytes.data(), bytes.size()); });
}

void Flight::receive_on_host(int peer, uint64_t tag, std::span<std::byte> bytes) {
  if (!bytes.empty()) add(peer, [&](Links& links) { return links.receive(peer, tag, bytes.data(), bytes.size()); });
}

std::span<std::byte> Flight::buffer(size_t bytes) {
  return {buffers_.emplace_back(std::make_unique_for_overwrite<std::byte[]>(bytes)).get(), bytes};
}

std::span<const std::byte> Flight::on_host(Bytes bytes) {
  if (bytes.empty()) return {};
  if (const std::byte* direct = runner_.backend->host_view(bytes.data())) return {direct, bytes.size()};
  const std::span<std::byte> staged = buffer(bytes.size());
  runner_.copy(staged.data(), bytes.data(), bytes.size());
  return staged;
}

void Flight::send(int peer, uint64_t tag, Bytes bytes) { send_from_host(peer, tag, on_host(bytes)); }

void Flight::receive(int peer, uint64_t tag, Bytes bytes) {
  if (bytes.empty()) return;
  if (std::byte* direct = runner_.backend->host_view(bytes.data()))
    return receive_on_host(peer, tag, {direct, bytes.size()});
  const std::span<std::byte> staged = buffer(bytes.size());
  landings_.push_back({bytes.data(), staged.data(), bytes.size()});
  receive_on_host(peer, tag, staged);
}

void Flight::wait() {
  Communicator& communicator = runner_.communicator;
  const Timeout timeout = communicator.options().timeout;
  for (const Entry& entry : entries_) {
    const auto deadline = std::chrono::steady_clock::now() + timeout;
    try {
      if (entry.transfer->wait(timeout)) continue;
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the time tells the two causes apart
    }
    lose(entry.peer, std::chrono::steady_clock::now() >= deadline);
  }
  {
    const std::lock_guard lock(communicator.mutex_);
    for (const Entry& entry : entries_) communicator.transfers_.erase(entry.transfer.get());
  }
  entries_.clear();
  for (const Copy& landing : std::exchange(landings_, {})) runner_.copy(landing.to, landing.from, landing.width);
}

}  // namespace foothill::collective
