#include "runtime/config.h"

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>

#include "core/error.h"
#include "core/text_file.h"

namespace foothill::runtime {
namespace {

bool nests_beyond(const nlohmann::json& value, int levels) {
  return value.is_structured() && std::any_of(value.begin(), value.end(), [&](const auto& inner) {
           return levels == 0 || nests_beyond(inner, levels - 1);
         });
}

std::optional<int> default_device_in(const nlohmann::json& root, std::string_view origin) {
  if (!root.contains("defaultDevice")) return std::nullopt;
  const nlohmann::json& section = root["defaultDevice"];
  if (section.is_object() && !section.contains("default_device")) return std::nullopt;
  const nlohmann::json& given = section.is_object() ? section["default_device"] : section;
  const std::string text = given.is_string() ? given.get<std::string>() : given.dump();
  int device = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), device);
  if (!section.is_object() || error != std::errc() || end != text.data() + text.size()) {
    fail(ACL_ERROR_FILE_ATTR_INVALID, R"(defaultDevice in {} is {}, but it must be like {{"default_device": "0"}})",
         origin, section.dump());
  }
  return device;
}

}  // namespace

Config parse_config(std::string_view text, std::string_view origin) {
  using nlohmann::json;
  constexpr int kDeepest = 10;
  if (text.find_first_not_of(" \t\r\n") == std::string_view::npos) return {};
  json root;
  try {
    root = json::parse(text);
  } catch (const json::exception& error) {
    fail(ACL_ERROR_PARSE_FILE, "{} is not JSON in UTF-8: {}", origin, error.what());
  }
  if (nests_beyond(root, kDeepest)) fail(ACL_ERROR_PARSE_FILE, "{} nests more than {} levels deep", origin, kDeepest);
  if (!root.is_object())
    fail(ACL_ERROR_PARSE_FILE, "{} holds a JSON {}, but it must hold an object, such as {{}}", origin,
         root.type_name());
  const json mode = root.value("err_msg_mode", json("0"));
  if (mode != "0" && mode != "1" && mode != 0 && mode != 1) {
    fail(ACL_ERROR_FILE_ATTR_INVALID,
         "err_msg_mode in {} is {}, but it must be \"0\" (per thread) or \"1\" (per process)", origin, mode.dump());
  }
  return {.messages_per_process = mode == "1" || mode == 1, .default_device = default_device_in(root, origin)};
}

Config read_config(const char* path) {
  return path == nullptr || *path == '\0' ? Config() : parse_config(read_text_file(path), path);
}

}  // namespace foothill::runtime
