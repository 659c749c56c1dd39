#include "runtime/config.h"

#include <nlohmann/json.hpp>

#include "core/error.h"
#include "core/text_file.h"

namespace foothill::runtime {

Config parse_config(std::string_view text, std::string_view origin) {
  using nlohmann::json;
  constexpr int kDeepest = 10;
  if (text.find_first_not_of(" \t\r\n") == std::string_view::npos) return {};
  const auto limit_depth = [&](int depth, json::parse_event_t /*event*/, const json& /*value*/) {
    if (depth > kDeepest) fail(ACL_ERROR_PARSE_FILE, "{} nests more than {} levels deep", origin, kDeepest);
    return true;
  };
  json root;
  try {
    root = json::parse(text, limit_depth);
  } catch (const json::exception& error) {
    fail(ACL_ERROR_PARSE_FILE, "{} is not JSON in UTF-8: {}", origin, error.what());
  }
  if (!root.is_object())
    fail(ACL_ERROR_PARSE_FILE, "{} holds a JSON {}, but it must hold an object, such as {{}}", origin,
         root.type_name());
  const json mode = root.value("err_msg_mode", json("0"));
  if (mode != "0" && mode != "1" && mode != 0 && mode != 1) {
    fail(ACL_ERROR_FILE_ATTR_INVALID,
         "err_msg_mode in {} is {}, but it must be \"0\" (per thread) or \"1\" (per process)", origin, mode.dump());
  }
  return {.messages_per_process = mode == "1" || mode == 1};
}

Config read_config(const char* path) {
  return path == nullptr || *path == '\0' ? Config() : parse_config(read_text_file(path), path);
}

}  // namespace foothill::runtime
