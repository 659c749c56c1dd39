#include "backend/cuda/compile/disk_cache.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "core/settings.h"

namespace foothill::cuda {
namespace {

namespace fs = std::filesystem;

constexpr size_t kDigestSize = 16;

std::string digest(std::string_view bytes) { return fmt::format("{:016x}", std::hash<std::string_view>()(bytes)); }

// With the whole key in the file, two keys with one digest cost a recompile and never a wrong kernel.
std::string entry(std::string_view key, std::string_view image) {
  return fmt::format("{}{}{}", key, digest(image), image);
}

}  // namespace

DiskCache DiskCache::of_user() {
  const fs::path cache = cache_folder();
  return DiskCache(cache.empty() ? cache : cache / "cuda");
}

fs::path DiskCache::file_of(std::string_view key) const { return folder_ / (digest(key) + ".kernel"); }

std::optional<std::string> DiskCache::find(std::string_view key) const {
  if (folder_.empty()) return std::nullopt;
  std::ostringstream contents;
  contents << std::ifstream(file_of(key), std::ios::binary).rdbuf();
  const std::string_view bytes = contents.view();
  const std::string_view image = bytes.substr(std::min(bytes.size(), key.size() + kDigestSize));
  if (bytes != entry(key, image)) return std::nullopt;
  return std::string(image);
}

// A reader sees a whole file or none, because it gets its name only when it is complete.
void DiskCache::store(std::string_view key, std::string_view image) const {
  if (folder_.empty()) return;
  std::error_code error;
  fs::create_directories(folder_, error);
  std::string draft = folder_ / "draft-XXXXXX";
  const int file = mkstemp(draft.data());
  if (file < 0) return;
  close(file);
  const bool written = (std::ofstream(draft, std::ios::binary) << entry(key, image)).flush().good();
  if (written) fs::rename(draft, file_of(key), error);
  if (!written || error) fs::remove(draft, error);
}

}  // namespace foothill::cuda
