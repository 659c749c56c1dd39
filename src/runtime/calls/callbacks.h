// The user's functions on a stream.
#pragma once

#include <cstdint>
#include "runtime/state.h"

namespace foothill::runtime {

using UserFunction = void (*)(void*);

// On the stream's own thread.
void launch_host_function(void* stream, UserFunction function, void* argument);

// On the user's thread that is subscribed to the stream, when that processes its mailbox.
void launch_callback(void* stream, UserFunction function, void* argument, bool block);
void subscribe(uint64_t thread, void* stream);
void unsubscribe(uint64_t thread, void* stream);
std::shared_ptr<Mailbox> own_mailbox();
// When nothing came to it in time.
[[noreturn]] void refuse_no_report(int32_t timeout);

// The user's function that this thread is in, if a stream is waiting for it to return.
struct RunningFunction {
  const Stream* stream = nullptr;
  std::optional<check::Tick> tick{};  // in check mode
};
const RunningFunction& running_function();

}  // namespace foothill::runtime
