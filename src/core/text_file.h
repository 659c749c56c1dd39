#pragma once

#include <string>

namespace foothill {

// A file that a user wrote, without its byte-order mark. Refuses one that is too large.
std::string read_text_file(const std::string& path, size_t most_mebibytes = 1);

}  // namespace foothill
