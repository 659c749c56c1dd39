#include "collective/socket.h"

#include <netdb.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <memory>
#include <system_error>

namespace foothill::collective {
namespace {

constexpr int kSocketFlags = SOCK_NONBLOCK | SOCK_CLOEXEC;

using Resolved = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

[[noreturn]] void throw_system_error(int code = errno) { throw std::system_error(code, std::generic_category()); }

// Null unless the host is numeric.
Resolved resolved(const Endpoint& endpoint) {
  addrinfo hints{};
  hints.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV;
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  const int status = getaddrinfo(endpoint.host.c_str(), std::to_string(endpoint.port).c_str(), &hints, &found);
  return {status == 0 ? found : nullptr, freeaddrinfo};
}

Endpoint end_by(int (*get)(int, sockaddr*, socklen_t*), int file) {
  sockaddr_storage address{};
  socklen_t length = sizeof address;
  if (get(file, reinterpret_cast<sockaddr*>(&address), &length) != 0) throw_system_error();
  return endpoint_of(reinterpret_cast<sockaddr*>(&address));
}

}  // namespace

Endpoint endpoint_of(const sockaddr* address) {
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  getnameinfo(address, address->sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6), host.data(),
              host.size(), port.data(), port.size(), NI_NUMERICHOST | NI_NUMERICSERV);
  return {host.data(), std::stoi(port.data())};
}

// The resolver also takes "7" for an address.
bool is_address(const std::string& host) {
  return (std::ranges::count(host, '.') == 3 || host.find(':') != std::string::npos) && resolved({host}) != nullptr;
}

bool is_loopback(const std::string& host) { return host.starts_with("127.") || host == "::1"; }

int milliseconds_until(Time deadline) {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
  return static_cast<int>(std::clamp<int64_t>(left.count(), 0, INT32_MAX));
}

Socket::Socket(int file) : file_(file) {
  if (file < 0) throw_system_error();
}

Socket::~Socket() {
  if (file_ >= 0) close(file_);
}

Socket Socket::listen_at(const Endpoint& endpoint) {
  const Resolved address = resolved(endpoint);
  if (!address) throw_system_error(EINVAL);
  Socket listener(socket(address->ai_family, SOCK_STREAM | kSocketFlags, 0));
  const int on = 1;
  setsockopt(listener.file_, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  if (bind(listener.file_, address->ai_addr, address->ai_addrlen) != 0 || listen(listener.file_, SOMAXCONN) != 0)
    throw_system_error();
  return listener;
}

Socket Socket::connect_to(const Endpoint& endpoint, Time deadline) {
  const Resolved address = resolved(endpoint);
  if (!address) throw_system_error(EINVAL);
  Socket made(socket(address->ai_family, SOCK_STREAM | kSocketFlags, 0));
  if (connect(made.file_, address->ai_addr, address->ai_addrlen) != 0 && errno != EINPROGRESS) throw_system_error();
  made.await(POLLOUT, deadline);
  int error = 0;
  socklen_t length = sizeof error;
  getsockopt(made.file_, SOL_SOCKET, SO_ERROR, &error, &length);
  if (error != 0) throw_system_error(error);
  return made;
}

Endpoint Socket::own_end() const { return end_by(getsockname, file_); }
Endpoint Socket::far_end() const { return end_by(getpeername, file_); }

Socket Socket::accept() const { return Socket(accept4(file_, nullptr, nullptr, kSocketFlags)); }

void Socket::await(short events, Time deadline) const {
  pollfd wanted{file_, events, 0};
  int ready = 0;
  while ((ready = poll(&wanted, 1, milliseconds_until(deadline))) < 0 && errno == EINTR) {
  }
  if (ready <= 0) throw_system_error(ready == 0 ? ETIMEDOUT : errno);
}

void Socket::send(std::string_view bytes, Time deadline) const {
  while (!bytes.empty()) {
    await(POLLOUT, deadline);
    const ssize_t sent = ::send(file_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0) throw_system_error();
    bytes.remove_prefix(static_cast<size_t>(sent));
  }
}

bool Socket::receive(std::string& bytes, Time deadline) const {
  await(POLLIN, deadline);
  std::array<char, 4096> part;
  const ssize_t received = recv(file_, part.data(), part.size(), 0);
  if (received < 0) throw_system_error();
  bytes.append(part.data(), static_cast<size_t>(received));
  return received > 0;
}

}  // namespace foothill::collective
