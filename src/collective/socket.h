// TCP sockets, for the exchange of addresses.
#pragma once

#include <sys/socket.h>

#include <chrono>
#include <string>
#include <utility>

namespace foothill::collective {

using Time = std::chrono::steady_clock::time_point;

struct Endpoint {
  std::string host;  // numeric
  int port = 0;

  std::string to_text() const { return host + " port " + std::to_string(port); }
};

Endpoint endpoint_of(const sockaddr* address);
bool is_address(const std::string& host);
bool is_loopback(const std::string& host);

// No call blocks past its deadline. Failures are thrown as std::system_error.
class Socket {
 public:
  static Socket listen_at(const Endpoint& endpoint);
  static Socket connect_to(const Endpoint& endpoint, Time deadline);

  Socket(Socket&& other) noexcept : file_(std::exchange(other.file_, -1)) {}
  Socket& operator=(Socket&& other) noexcept {
    std::swap(file_, other.file_);
    return *this;
  }
  ~Socket();

  int file() const { return file_; }
  Endpoint own_end() const;
  Endpoint far_end() const;

  Socket accept() const;
  void send(std::string_view bytes, Time deadline) const;
  // Appends what has arrived, once something has. Returns false if the other end has closed.
  bool receive(std::string& bytes, Time deadline) const;

 private:
  explicit Socket(int file);
  void await(short events, Time deadline) const;

  int file_;
};

// For poll().
int milliseconds_until(Time deadline);

}  // namespace foothill::collective
