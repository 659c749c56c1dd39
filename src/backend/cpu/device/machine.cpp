#include "backend/cpu/device/machine.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <optional>
#include <string>
#include <vector>

#include "core/threads.h"

namespace foothill::cpu {
namespace {

// The folders of the process's cgroup and of its ancestors, whose limits all apply. Version 1 has a tree for each list
// of controllers, and in a container its root is the container's own.
std::vector<std::string> cgroup_folders() {
  std::vector<std::string> folders;
  std::ifstream membership("/proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(membership, id, ':') &&
                                          std::getline(membership, controllers, ':') &&
                                          std::getline(membership, path);) {
    const std::string root = "/sys/fs/cgroup/" + controllers;
    folders.push_back(root);
    for (; path.starts_with('/'); path.resize(path.rfind('/'))) folders.push_back(root + path);
  }
  return folders;
}

// Empty for a missing file, and for "max" and -1, which mean no limit.
std::optional<size_t> limit_in(std::ifstream& file) {
  long long number = 0;
  return file >> number && number > 0 ? std::optional<size_t>(number) : std::nullopt;
}

std::optional<size_t> limit_in(const std::string& path) {
  std::ifstream file(path);
  return limit_in(file);
}

}  // namespace

size_t usable_threads() {
  const cpu_set_t allowed = usable_processors();
  size_t threads = CPU_COUNT(&allowed) > 0 ? CPU_COUNT(&allowed) : sysconf(_SC_NPROCESSORS_ONLN);
  const auto limit_to = [&](std::optional<size_t> quota, std::optional<size_t> period) {
    if (quota && period) threads = std::min(threads, (*quota + *period - 1) / *period);
  };
  for (const std::string& folder : cgroup_folders()) {
    std::ifstream both(folder + "/cpu.max");
    const std::optional<size_t> quota = limit_in(both);
    limit_to(quota, limit_in(both));
    limit_to(limit_in(folder + "/cpu.cfs_quota_us"), limit_in(folder + "/cpu.cfs_period_us"));
  }
  return threads;
}

size_t usable_memory() {
  auto bytes = static_cast<size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  for (const std::string& folder : cgroup_folders()) {
    for (const char* name : {"/memory.max", "/memory.limit_in_bytes"})
      bytes = std::min(bytes, limit_in(folder + name).value_or(bytes));
  }
  return bytes;
}

size_t last_level_cache() {
  // sysconf() adds up the caches of all dies. Even one, in a server, is for many more cores than one process gets.
  constexpr size_t kLeast = 8 << 20;
  constexpr size_t kMost = 64 << 20;
  return std::clamp(limit_in("/sys/devices/system/cpu/cpu0/cache/index3/size").value_or(0) << 10, kLeast, kMost);
}

}  // namespace foothill::cpu
