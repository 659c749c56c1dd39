#pragma once

#include <string>

namespace foothill {

// A small file that a user wrote, without its byte-order mark. Refuses one of over 1 MiB.
std::string read_text_file(const std::string& path);

}  // namespace foothill
