#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace foothill {

// File and function names need not be UTF-8.
inline std::string json_text(const nlohmann::json& value, int indent = -1) {
  return value.dump(indent, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace foothill
