#include "channel.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <climits>

namespace foothill::probe {
namespace {

// A message is the number of its parts, and then each part after its length.
using Length = uint32_t;
// A library may have overwritten the memory of the process that sends.
constexpr Length kLargestLength = 1 << 24;

void append_length(std::string& bytes, size_t size) {
  const auto length = static_cast<Length>(size);
  bytes.append(reinterpret_cast<const char*>(&length), sizeof length);
}

bool wait_for_input(int socket, Clock::time_point deadline) {
  for (pollfd input{socket, POLLIN, 0};;) {
    const int64_t left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
    if (poll(&input, 1, static_cast<int>(std::clamp<int64_t>(left, 0, INT_MAX))) > 0) return true;
    if (left <= 0) return false;
  }
}

bool receive_bytes(int socket, void* bytes, size_t size, Clock::time_point deadline) {
  for (size_t done = 0; done < size;) {
    if (!wait_for_input(socket, deadline)) return false;
    const ssize_t received = recv(socket, static_cast<char*>(bytes) + done, size - done, 0);
    if (received <= 0) return false;
    done += received;
  }
  return true;
}

std::optional<Length> receive_length(int socket, Clock::time_point deadline) {
  Length length = 0;
  if (!receive_bytes(socket, &length, sizeof length, deadline) || length > kLargestLength) return std::nullopt;
  return length;
}

}  // namespace

void send_message(int socket, const Message& message) {
  std::string bytes;
  append_length(bytes, message.size());
  for (const std::string& part : message) {
    append_length(bytes, part.size());
    bytes += part;
  }
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t sent = send(socket, bytes.data() + done, bytes.size() - done, MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return;
    done += std::max<ssize_t>(sent, 0);
  }
}

std::optional<Message> receive_message(int socket, Clock::time_point deadline) {
  const std::optional<Length> parts = receive_length(socket, deadline);
  if (!parts) return std::nullopt;
  Message message;
  while (message.size() < *parts) {
    const std::optional<Length> length = receive_length(socket, deadline);
    if (!length || !receive_bytes(socket, message.emplace_back(*length, '\0').data(), *length, deadline))
      return std::nullopt;
  }
  return message;
}

}  // namespace foothill::probe
