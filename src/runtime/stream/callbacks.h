// The user's functions on a stream.
#pragma once

#include <cstdint>

namespace foothill::runtime {

using UserFunction = void (*)(void*);

// On the stream's own thread.
void launch_host_function(void* stream, UserFunction function, void* argument);

// On the user's thread that is subscribed to the stream, when that calls process_report.
void launch_callback(void* stream, UserFunction function, void* argument, bool block);
void subscribe(uint64_t thread, void* stream);
void unsubscribe(uint64_t thread, void* stream);
void process_report(int32_t timeout);

}  // namespace foothill::runtime
