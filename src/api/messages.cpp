#include "api/messages.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <cstring>
#include <mutex>

#include "core/settings.h"

namespace foothill::api {
namespace {

// Plain arrays have no destructor, so a call from any other destructor finds them whole.
using Text = std::array<char, 4096>;

thread_local Text own_messages{};
thread_local Text handed_out{};
constinit Text shared_messages{};
constinit std::mutex shared_mutex;
constinit std::atomic<bool> sharing = false;

// Whole lines drop off the end.
void prepend(Text& text, const std::string& message) {
  std::string all = text[0] == '\0' ? message : message + '\n' + text.data();
  if (all.size() >= text.size()) all.resize(std::min(all.rfind('\n', text.size() - 1), text.size() - 1));
  std::memcpy(text.data(), all.c_str(), all.size() + 1);
}

template <class Use>
void with_messages(Use use) {
  if (!sharing) return use(own_messages);
  const std::lock_guard lock(shared_mutex);
  use(shared_messages);
}

}  // namespace

void add_message(const std::string& message) {
  with_messages([&](Text& text) { prepend(text, message); });
  if (environment("ASCEND_SLOG_PRINT_TO_STDOUT") == "1" && environment("ASCEND_GLOBAL_LOG_LEVEL") != "4") {
    std::printf("[ERROR] %s\n", message.c_str());
  }
}

const char* take_messages() noexcept {
  with_messages([](Text& text) {
    std::memcpy(handed_out.data(), text.data(), std::strlen(text.data()) + 1);
    text[0] = '\0';
  });
  return handed_out.data();
}

void share_messages(bool shared) { sharing = shared; }

}  // namespace foothill::api
