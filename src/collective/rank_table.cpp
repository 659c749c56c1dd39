#include "collective/rank_table.h"

#include <charconv>
#include <nlohmann/json.hpp>
#include <set>

#include "core/error.h"
#include "core/hash.h"
#include "hccl/hccl_types.h"

namespace foothill::collective {
namespace {

constexpr int kTablePort = 60000;

class TableReader {
 public:
  explicit TableReader(std::string_view origin) : origin_(origin) {}

  [[noreturn]] void refuse(const std::string& cause) const {
    fail(HCCL_E_PARA, "the rank table {} {}", origin_, cause);
  }

  // Users write numbers where the manual has strings. Empty if it is absent.
  std::string text(const nlohmann::json& object, const char* key) const {
    if (!object.contains(key)) return "";
    const nlohmann::json& value = object[key];
    if (value.is_structured())
      refuse(fmt::format("has a JSON {} for {}, which must be a string", value.type_name(), key));
    return value.is_string() ? value.get<std::string>() : value.dump();
  }

  uint32_t number(const nlohmann::json& object, const char* key) const {
    const std::string digits = text(object, key);
    uint32_t value = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
    if (error != std::errc() || end != digits.data() + digits.size())
      refuse(fmt::format("has \"{}\" for a {}, which must be a whole number", digits, key));
    return value;
  }

  const nlohmann::json& list(const nlohmann::json& object, const char* key) const {
    if (!object.contains(key) || !object[key].is_array() || object[key].empty())
      refuse(fmt::format("lacks a {}, which must be a list that is not empty", key));
    return object[key];
  }

 private:
  std::string_view origin_;
};

// Of what the table says, so that machines may save it in different ways.
std::string token_of(const std::map<uint32_t, std::string>& places) {
  uint64_t hash = 0;
  for (const auto& [rank, place] : places) {
    for (const char letter : place) hash = mixed(mixed(hash, rank), static_cast<uint8_t>(letter));
  }
  return fmt::format("{:0{}x}", hash, kTokenBytes);
}

}  // namespace

Joiner parse_rank_table(std::string_view text, std::string_view origin, uint32_t rank, const Options& options) {
  const TableReader read(origin);
  nlohmann::json table;
  try {
    table = nlohmann::json::parse(text);
  } catch (const nlohmann::json::exception& error) {
    read.refuse(fmt::format("is not JSON in UTF-8: {}", error.what()));
  }
  const nlohmann::json& servers = read.list(table, "server_list");
  if (const std::string status = read.text(table, "status"); status != "completed")
    read.refuse(fmt::format("has the status \"{}\", but it must be \"completed\"", status));
  if (table.contains("server_count") && read.number(table, "server_count") != servers.size())
    read.refuse(
        fmt::format("has a server_count of {}, but lists {}", read.number(table, "server_count"), servers.size()));

  std::map<uint32_t, std::string> places;
  std::string root_host;
  for (const nlohmann::json& server : servers) {
    std::set<uint32_t> taken;
    for (const nlohmann::json& device : read.list(server, "device")) {
      const uint32_t its_rank = read.number(device, "rank_id");
      const uint32_t id = read.number(device, "device_id");
      const std::string place = fmt::format("{} {}", read.text(server, "server_id"), id);
      if (!places.emplace(its_rank, place).second) read.refuse(fmt::format("lists rank {} twice", its_rank));
      if (!taken.insert(id).second)
        read.refuse(fmt::format("gives device {} of one server to two ranks, but each needs its own", id));
      if (its_rank == 0)
        root_host = read.text(server, is_address(read.text(server, "host_ip")) ? "host_ip" : "server_id");
    }
  }
  if (places.size() > kMostRanks)
    read.refuse(fmt::format("has {} ranks, but the limit is {}", places.size(), kMostRanks));
  if (places.rbegin()->first >= places.size())
    read.refuse(
        fmt::format("has {} ranks, which must count from 0, but one is {}", places.size(), places.rbegin()->first));
  if (rank >= places.size()) read.refuse(fmt::format("has {} ranks, but rank is {}", places.size(), rank));
  if (servers.size() == 1) root_host = "127.0.0.1";
  if (!is_address(root_host))
    read.refuse(
        fmt::format("gives rank 0 the server \"{}\", which needs an address as its host_ip or server_id", root_host));
  return {.root = {{root_host, options.base_port.value_or(kTablePort)}, token_of(places)},
          .rank = static_cast<int>(rank),
          .ranks = static_cast<int>(places.size()),
          .root_may_be_late = true,
          .root_shows_the_way = true};
}

}  // namespace foothill::collective
