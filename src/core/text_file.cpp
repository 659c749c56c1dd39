#include "core/text_file.h"

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

#include "core/error.h"

namespace foothill {

std::string read_text_file(const std::string& path, size_t most_mebibytes) {
  constexpr size_t kPiece = 1 << 16;
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  std::string text;
  while (file && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0) {
    const size_t before = text.size();
    text.resize(before + kPiece);
    text.resize(before + std::fread(text.data() + before, 1, kPiece, file.get()));
    if (text.size() > most_mebibytes << 20)
      fail(ACL_ERROR_INVALID_FILE_SIZE, "{} is larger than the limit of {} MiB", path, most_mebibytes);
  }
  if (!file || std::ferror(file.get()) != 0)
    fail(ACL_ERROR_INVALID_FILE, "cannot read {}: {}", path, std::strerror(errno));
  return text.substr(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
}

}  // namespace foothill
