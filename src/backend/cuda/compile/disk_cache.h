// Compiled kernels, kept between runs. Processes may share the folder, and no failure here is an error.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace foothill::cuda {

class DiskCache {
 public:
  // With an empty path it keeps nothing.
  explicit DiskCache(std::filesystem::path folder) : folder_(std::move(folder)) {}
  static DiskCache of_user();

  std::optional<std::string> find(std::string_view key) const;
  void store(std::string_view key, std::string_view image) const;

 private:
  std::filesystem::path file_of(std::string_view key) const;

  std::filesystem::path folder_;
};

}  // namespace foothill::cuda
