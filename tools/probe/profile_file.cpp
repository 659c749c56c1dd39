#include "profile_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <system_error>
#include <utility>

#include "core/table_text.h"

namespace foothill::probe {

ProfileFile::ProfileFile(std::string path) : path_(std::move(path)) {
  // A write past the limit on a file's size then fails as one to a full disk does.
  std::signal(SIGXFSZ, SIG_IGN);
  if (!std::filesystem::exists(path_)) return;
  if (!std::filesystem::is_regular_file(path_)) throw std::runtime_error(path_ + " is not a regular file");
  open_and_lock(0);
  if (!std::filesystem::is_empty(path_)) profile_ = Profile::read(path_);
}

ProfileFile::~ProfileFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

void ProfileFile::open_and_lock(int flags) {
  descriptor_ = open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC | flags, 0666);
  if (descriptor_ < 0) throw std::system_error(errno, std::generic_category(), "cannot write " + path_);
  if (flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    throw std::runtime_error("another probe is writing " + path_);
}

void ProfileFile::begin(const Identity& card) {
  const std::string head = head_of({card.chip, card.toolkit});
  const Profile fresh = Profile::parse(head, path_);
  if (profile_.chip.empty()) {
    if (descriptor_ < 0) open_and_lock(O_CREAT | O_EXCL);
    append(head);
    profile_ = fresh;
  } else if (lower_case(profile_.chip) != lower_case(fresh.chip) || profile_.toolkit != fresh.toolkit) {
    throw std::runtime_error(fmt::format("{} is of {} with the toolkit {}, but this is {} with {}; name another file",
                                         path_, profile_.chip, profile_.toolkit, fresh.chip, fresh.toolkit));
  }
}

void ProfileFile::add(const Trial& trial) {
  TableLayout& layout = profile_.layout;
  append((std::exchange(layout.lacks_last_line_end, false) ? layout.line_end : "") + line_of(trial, layout));
  profile_.trials[{trial.op, trial.type}] = trial;
}

void ProfileFile::append(const std::string& text) {
  const off_t size = lseek(descriptor_, 0, SEEK_END);
  for (std::string_view rest = text; !rest.empty();) {
    const ssize_t written = write(descriptor_, rest.data(), rest.size());
    if (written < 0) {
      const int error = errno;
      const char* damage = ftruncate(descriptor_, size) == 0 ? "" : ", whose last line may be cut short";
      throw std::system_error(error, std::generic_category(), fmt::format("cannot write {}{}", path_, damage));
    }
    rest.remove_prefix(written);
  }
}

}  // namespace foothill::probe
