// Links by Gloo's TCP transport. Gloo's own collectives are not used: their sums depend on the element's place, and a
// count that differs between ranks ends the process.
#include <gloo/transport/context.h>
#include <gloo/transport/tcp/device.h>

#include "collective/links.h"

namespace foothill::collective {
namespace {

namespace transport = gloo::transport;

class GlooTransfer final : public Transfer {
 public:
  GlooTransfer(transport::Context& context, bool sends, int peer, uint64_t tag, void* start, size_t bytes)
      : buffer_(context.createUnboundBuffer(start, bytes)), sends_(sends) {
    sends ? buffer_->send(peer, tag) : buffer_->recv(peer, tag);
  }

  bool wait(Timeout timeout) override { return sends_ ? buffer_->waitSend(timeout) : buffer_->waitRecv(timeout); }
  void abort() override { sends_ ? buffer_->abortWaitSend() : buffer_->abortWaitRecv(); }

 private:
  std::unique_ptr<transport::UnboundBuffer> buffer_;
  bool sends_;
};

class GlooLinks final : public Links {
 public:
  GlooLinks(const char* host, int rank, int ranks, Timeout timeout)
      : device_(transport::tcp::CreateDevice(host)), context_(device_->createContext(rank, ranks)) {
    context_->setTimeout(timeout);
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
    return std::make_unique<GlooTransfer>(*context_, true, peer, tag, const_cast<void*>(start), bytes);
  }

  std::unique_ptr<Transfer> receive(int peer, uint64_t tag, void* start, size_t bytes) override {
    return std::make_unique<GlooTransfer>(*context_, false, peer, tag, start, bytes);
  }

  void cut() override {
    for (int peer = 0; peer < context_->size; ++peer) {
      if (peer != context_->rank) context_->getPair(peer)->close();
    }
  }

 private:
  std::shared_ptr<transport::Device> device_;
  std::shared_ptr<transport::Context> context_;
};

}  // namespace

extern "C" Links* foothill_open_links(const char* host, int rank, int ranks, Timeout timeout) {
  return new GlooLinks(host, rank, ranks, timeout);
}

}  // namespace foothill::collective
