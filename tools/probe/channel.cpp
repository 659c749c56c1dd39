#include "channel.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstring>

namespace foothill::probe {
namespace {

// A message is one packet, in which each part follows its length.
constexpr size_t kLongestMessage = 1 << 17;
using Length = uint32_t;

bool wait_for_input(int socket, Clock::time_point deadline) {
  for (pollfd input{socket, POLLIN, 0};;) {
    const int64_t left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
    if (poll(&input, 1, static_cast<int>(std::clamp<int64_t>(left, 0, INT_MAX))) > 0) return true;
    if (left <= 0) return false;
  }
}

}  // namespace

void send_message(int socket, const Message& message) {
  std::string packet;
  for (const std::string& part : message) {
    const auto length = static_cast<Length>(part.size());
    packet.append(reinterpret_cast<const char*>(&length), sizeof length).append(part);
  }
  while (send(socket, packet.data(), packet.size(), MSG_NOSIGNAL) < 0 && errno == EINTR) continue;
}

std::optional<Message> receive_message(int socket, Clock::time_point deadline) {
  static std::string packet(kLongestMessage, '\0');
  const ssize_t size = wait_for_input(socket, deadline) ? recv(socket, packet.data(), packet.size(), 0) : 0;
  if (size <= 0) return std::nullopt;
  Message message;
  for (std::string_view rest(packet.data(), size); !rest.empty();) {
    Length length = 0;
    if (rest.size() < sizeof length) return std::nullopt;
    std::memcpy(&length, rest.data(), sizeof length);
    rest.remove_prefix(sizeof length);
    if (rest.size() < length) return std::nullopt;
    message.emplace_back(rest.substr(0, length));
    rest.remove_prefix(length);
  }
  return message;
}

}  // namespace foothill::probe
