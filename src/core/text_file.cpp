#include "core/text_file.h"

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

#include "core/error.h"

namespace foothill {

std::string read_text_file(const std::string& path) {
  constexpr size_t kLargest = 1 << 20;
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  std::string text(kLargest + 1, '\0');
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (file) text.resize(std::fread(text.data(), 1, text.size(), file.get()));
  if (!file || std::ferror(file.get()) != 0)
    fail(ACL_ERROR_INVALID_FILE, "cannot read {}: {}", path, std::strerror(errno));
  if (text.size() > kLargest) fail(ACL_ERROR_INVALID_FILE_SIZE, "{} is larger than the limit of 1 MiB", path);
  return text.substr(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
}

}  // namespace foothill
