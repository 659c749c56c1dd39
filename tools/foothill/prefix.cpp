#include "prefix.h"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <sstream>

#include "core/settings.h"
#include "core/text_file.h"

namespace foothill::tools {
namespace {

namespace fs = std::filesystem;

// These find the prefix by where they really lie, so they are copied.
constexpr std::array kLocatingFiles{"set_env.sh", "lib64/pkgconfig/foothill.pc"};
constexpr std::array kFoldersWithLinks{"bin", "lib64"};

// Each line of `links` has a link's path in the prefix, and its target.
void lay_out_links(const fs::path& folder, const fs::path& installed, const std::string& links) {
  for (const char* name : {"bin", "lib64/pkgconfig", "opp", "compiler"}) fs::create_directories(folder / name);
  for (const char* name : {"include", "python", "share", "tools"}) fs::create_symlink(installed / name, folder / name);
  for (const char* name : kLocatingFiles) fs::copy_file(installed / name, folder / name);
  for (const char* name : kFoldersWithLinks) {
    for (const fs::path& file : fs::directory_iterator(installed / name)) {
      if (file.filename() != "pkgconfig") fs::create_symlink(file, folder / name / file.filename());
    }
  }
  std::istringstream words(links);
  for (std::string link, target; words >> link >> target;) {
    fs::create_directories((folder / link).parent_path());
    fs::create_symlink(target, folder / link);
  }
}

// Its name follows from all that is in it, so a folder that exists is right. It gets that name when it is complete.
fs::path linked_prefix(const fs::path& installed, const std::string& links) try {
  const fs::path cache = cache_folder();
  if (cache.empty()) throw std::runtime_error("neither XDG_CACHE_HOME nor HOME names a folder for the wheel's links");
  std::string contents = installed.string() + links;
  for (const char* name : kLocatingFiles) contents += read_text_file(installed / name);
  for (const char* name : kFoldersWithLinks) {
    for (const fs::path& file : fs::directory_iterator(installed / name)) contents += file.filename();
  }
  fs::path folder = cache / fmt::format("prefix-{:016x}", std::hash<std::string>()(contents));
  if (fs::exists(folder)) return folder;
  const fs::path draft = fmt::format("{}.{}", folder.string(), getpid());
  fs::remove_all(draft);
  lay_out_links(draft, installed, links);
  std::error_code another_was_first;
  fs::rename(draft, folder, another_was_first);
  fs::remove_all(draft);
  return folder;
} catch (const fs::filesystem_error& error) {
  throw std::runtime_error(
      fmt::format("cannot make the wheel's links at {}: {}; set XDG_CACHE_HOME to a folder that you can write",
                  error.path1().string(), error.code().message()));
}

// An empty entry would stand for the current folder.
std::pair<std::string, std::string> put_first(const char* name, const std::string& folder) {
  const std::string rest(environment(name));
  if (rest.substr(0, rest.find(':')) == folder) return {name, rest};
  return {name, rest.empty() ? folder : folder + ':' + rest};
}

}  // namespace

const fs::path& prefix() {
  static const fs::path kPrefix = [] {
    const fs::path installed = fs::canonical("/proc/self/exe").parent_path().parent_path();
    const fs::path links = installed / "share/foothill/links.txt";
    return fs::exists(links) ? linked_prefix(installed, read_text_file(links)) : installed;
  }();
  return kPrefix;
}

Variables prefix_variables() {
  if (prefix().string().find(':') != std::string::npos)
    throw std::runtime_error(fmt::format("{} has a colon in it, which a search path cannot hold", prefix().string()));
  return {{"ASCEND_HOME_PATH", prefix()},
          {"ASCEND_TOOLKIT_HOME", prefix()},
          {"ASCEND_HOME", prefix()},
          {"ASCEND_CUSTOM_PATH", prefix()},
          {"ASCEND_OPP_PATH", prefix() / "opp"},
          put_first("PATH", prefix() / "bin"),
          put_first("LD_LIBRARY_PATH", library_folder()),
          put_first("PYTHONPATH", prefix() / "python/site-packages"),
          put_first("PKG_CONFIG_PATH", library_folder() / "pkgconfig"),
          put_first("CMAKE_PREFIX_PATH", prefix())};
}

void export_variables(const Variables& variables) {
  for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
}

}  // namespace foothill::tools
