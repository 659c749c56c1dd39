// The messages of failed calls. These need no lock.
#pragma once

#include <string>

namespace foothill::api {

void add_message(const std::string& message);
// The latest ones, newest first, which are then forgotten. Valid until the thread's next call of this.
const char* take_messages() noexcept;
// Whether all threads share one list.
void share_messages(bool shared);

}  // namespace foothill::api
