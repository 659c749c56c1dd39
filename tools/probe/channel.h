// The socket between the probe and its child process.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

namespace foothill::probe {

using Message = std::vector<std::string>;
using Clock = std::chrono::steady_clock;

// Does nothing if the other side is gone.
void send_message(int socket, const Message& message);
// Empty if the other side is gone, or has sent no whole message by the deadline.
std::optional<Message> receive_message(int socket, Clock::time_point deadline = Clock::time_point::max());

}  // namespace foothill::probe
