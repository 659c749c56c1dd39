// Links by Gloo's TCP transport. Gloo's own collectives are not used: their sums depend on the element's place, and a
// count that differs between ranks ends the process.
#include <gloo/transport/context.h>
#include <gloo/transport/tcp/device.h>

#include <mutex>
#include <vector>

#include "collective/links.h"

namespace foothill::collective {
namespace {

namespace transport = gloo::transport;

using Buffer = transport::UnboundBuffer;

// When a link closes, Gloo wakes the buffers whose transfers have not begun, but not one that is half-way. So each of
// these also waits for a message that never comes. As that cannot be taken back, they are used again and again: each
// spans all of memory, and a transfer gives its address as the offset.
class GuardedBuffers {
 public:
  explicit GuardedBuffers(transport::Context& context) : context_(context), idle_(context.size) {}

  std::unique_ptr<Buffer> take(int peer) {
    if (const std::lock_guard lock(mutex_); !idle_[peer].empty()) {
      std::unique_ptr<Buffer> buffer = std::move(idle_[peer].back());
      idle_[peer].pop_back();
      return buffer;
    }
    std::unique_ptr<Buffer> buffer = context_.createUnboundBuffer(nullptr, SIZE_MAX);
    buffer->recv(peer, kEngineTag, 0, 0);
    return buffer;
  }

  void give_back(int peer, std::unique_ptr<Buffer> buffer) {
    const std::lock_guard lock(mutex_);
    idle_[peer].push_back(std::move(buffer));
  }

 private:
  transport::Context& context_;
  std::mutex mutex_;
  std::vector<std::vector<std::unique_ptr<Buffer>>> idle_;  // by peer
};

class GlooTransfer final : public Transfer {
 public:
  GlooTransfer(GuardedBuffers& buffers, bool sends, int peer, uint64_t tag, const void* start, size_t bytes)
      : buffers_(buffers), buffer_(buffers.take(peer)), peer_(peer), sends_(sends) {
    const auto address = reinterpret_cast<uintptr_t>(start);
    sends ? buffer_->send(peer, tag, address, bytes) : buffer_->recv(peer, tag, address, bytes);
  }

  // An unfinished transfer's buffer is destroyed, since only that keeps Gloo from its memory.
  ~GlooTransfer() override {
    if (is_done_) buffers_.give_back(peer_, std::move(buffer_));
  }

  bool wait(Timeout timeout) override {
    try {
      is_done_ = wait_once(timeout);
    } catch (const std::exception&) {
      // A peer may well leave as soon as the transfer is done. A sleeper then hears of the closed link, but a new wait
      // hears of the transfer.
      is_done_ = wait_once(Timeout(1));
    }
    return is_done_;
  }

  void abort() override { sends_ ? buffer_->abortWaitSend() : buffer_->abortWaitRecv(); }

 private:
  bool wait_once(Timeout timeout) { return sends_ ? buffer_->waitSend(timeout) : buffer_->waitRecv(timeout); }

  GuardedBuffers& buffers_;
  std::unique_ptr<Buffer> buffer_;
  int peer_;
  bool sends_;
  bool is_done_ = false;
};

class GlooLinks final : public Links {
 public:
  GlooLinks(const char* host, int rank, int ranks, Timeout timeout)
      : device_(transport::tcp::CreateDevice(host)), context_(device_->createContext(rank, ranks)) {
    // Gloo gives a connection five times this. Transfers bring their own limits.
    context_->setTimeout(timeout / 5);
    for (int peer = 0; peer < ranks; ++peer) {
      if (peer != rank) context_->createPair(peer);
    }
  }

  std::string address_for(int peer) override {
    const std::vector<char> bytes = context_->getPair(peer)->address().bytes();
    return {bytes.begin(), bytes.end()};
  }

  void connect(int peer, const std::string& address) override {
    context_->getPair(peer)->connect({address.begin(), address.end()});
  }

  std::unique_ptr<Transfer> send(int peer, uint64_t tag, const void* start, size_t bytes) override {
    return std::make_unique<GlooTransfer>(buffers_, true, peer, tag, start, bytes);
  }

  std::unique_ptr<Transfer> receive(int peer, uint64_t tag, void* start, size_t bytes) override {
    return std::make_unique<GlooTransfer>(buffers_, false, peer, tag, start, bytes);
  }

  void cut() override {
    for (int peer = 0; peer < context_->size; ++peer) {
      if (peer != context_->rank) context_->getPair(peer)->close();
    }
  }

 private:
  std::shared_ptr<transport::Device> device_;
  std::shared_ptr<transport::Context> context_;
  GuardedBuffers buffers_{*context_};
};

}  // namespace

extern "C" Links* foothill_open_links(const char* host, int rank, int ranks, Timeout timeout) {
  return new GlooLinks(host, rank, ranks, timeout);
}

}  // namespace foothill::collective
