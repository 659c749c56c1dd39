#include "collective/options.h"

#include <ifaddrs.h>
#include <net/if.h>

#include <algorithm>
#include <charconv>
#include <ranges>
#include <tuple>

#include "collective/socket.h"
#include "core/error.h"
#include "core/settings.h"
#include "hccl/hccl_types.h"

namespace foothill::collective {
namespace {

std::optional<int> number_in(const char* variable, int least, int most) {
  const std::string_view text = environment(variable);
  if (text.empty()) return std::nullopt;
  int number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end() || number < least || number > most)
    fail(HCCL_E_PARA, "{} is \"{}\", but it must be a whole number from {} to {}", variable, text, least, most);
  return number;
}

// A list of prefixes, or after "=" of whole names. A leading "^" asks for all the others.
bool is_chosen(std::string_view name, std::string_view list) {
  const bool excludes = list.starts_with('^');
  list.remove_prefix(excludes ? 1 : 0);
  const bool is_exact = list.starts_with('=');
  list.remove_prefix(is_exact ? 1 : 0);
  const auto matches = [&](const auto& part) {
    const std::string_view word(part.begin(), part.end());
    return is_exact ? name == word : name.starts_with(word);
  };
  return std::ranges::any_of(std::views::split(list, ','), matches) != excludes;
}

std::string address_of_interface(std::string_view list) {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) fail(HCCL_E_SYSCALL, "cannot list the network interfaces: {}", std::strerror(errno));
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);
  // Loopback is the last choice, Docker's bridge the one before, and IPv4 comes before IPv6.
  std::vector<std::tuple<bool, bool, std::string, int, std::string>> found;
  for (const ifaddrs* each = first; each != nullptr; each = each->ifa_next) {
    const std::string name = each->ifa_name;
    const int family = each->ifa_addr != nullptr ? each->ifa_addr->sa_family : AF_UNSPEC;
    if ((family != AF_INET && family != AF_INET6) || (each->ifa_flags & IFF_UP) == 0 || !is_chosen(name, list))
      continue;
    found.emplace_back((each->ifa_flags & IFF_LOOPBACK) != 0, name.starts_with("docker"), name, family,
                       endpoint_of(each->ifa_addr).host);
  }
  if (found.empty()) fail(HCCL_E_PARA, "HCCL_SOCKET_IFNAME is \"{}\", which names no interface with an address", list);
  return std::get<4>(std::ranges::min(found));
}

}  // namespace

Options Options::from_environment() {
  Options options;
  if (const std::string host(environment("HCCL_IF_IP")); !host.empty()) {
    if (!is_address(host)) fail(HCCL_E_PARA, "HCCL_IF_IP is \"{}\", but it must be an IPv4 or IPv6 address", host);
    options.host = host;
  } else if (const std::string_view list = environment("HCCL_SOCKET_IFNAME"); !list.empty()) {
    options.host = address_of_interface(list);
  }
  options.base_port = number_in("HCCL_IF_BASE_PORT", 1024, 65520);
  if (const auto seconds = number_in("HCCL_CONNECT_TIMEOUT", 1, 7200))
    options.connect_timeout = std::chrono::seconds(*seconds);
  if (const auto seconds = number_in("HCCL_EXEC_TIMEOUT", 0, INT32_MAX))
    options.timeout = *seconds == 0 ? kNoLimit : std::chrono::seconds(*seconds);
  if (const auto mebibytes = number_in("HCCL_BUFFSIZE", 1, INT32_MAX))
    options.buffer_bytes = static_cast<size_t>(*mebibytes) << 20;
  return options;
}

}  // namespace foothill::collective
