#include "profile_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <system_error>

#include "core/table_text.h"

namespace foothill::probe {

ProfileFile::ProfileFile(std::string path) : path_(std::move(path)) {
  // A write past the limit on a file's size then fails as one to a full disk does.
  std::signal(SIGXFSZ, SIG_IGN);
  if (!std::filesystem::exists(path_)) return;
  if (!std::filesystem::is_regular_file(path_)) throw std::runtime_error(path_ + " is not a regular file");
  open_and_lock(0);
  if (std::filesystem::is_empty(path_)) return;
  profile_ = Profile::read(path_);
  std::ifstream file(path_);
  const std::string text(std::istreambuf_iterator<char>(file), {});
  layout_ = layout_of(text);
  lacks_line_end_ = !text.ends_with('\n') && !text.ends_with('\r');
}

ProfileFile::~ProfileFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

ProfileFile::Layout ProfileFile::layout_of(std::string_view text) {
  const std::string line_end = text.find("\r\n") != std::string::npos ? "\r\n" : "\n";
  for (const std::string_view line : lines_in(text)) {
    for (const char separator : kCellSeparators) {
      const auto columns = cells_in(lower_case(line), separator);
      if (columns && std::ranges::count(*columns, "operator") > 0 && std::ranges::count(*columns, "outcome") > 0)
        return {*columns, separator, line_end};
    }
  }
  return {};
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
    layout_ = layout_of(head);
  } else if (lower_case(profile_.chip) != lower_case(fresh.chip) || profile_.toolkit != fresh.toolkit) {
    throw std::runtime_error(fmt::format("{} is of {} with the toolkit {}, but this is {} with {}; name another file",
                                         path_, profile_.chip, profile_.toolkit, fresh.chip, fresh.toolkit));
  }
}

void ProfileFile::add(const Trial& trial) {
  static const Layout usual = layout_of(head_of({}));
  const std::string usual_line = line_of(trial);
  std::string line(lines_in(usual_line).front());
  if (layout_.columns != usual.columns || layout_.separator != usual.separator) {
    const std::vector<std::string> cells = cells_in(line, usual.separator).value();
    std::vector<std::string> arranged;
    for (const std::string& column : layout_.columns) {
      const auto place = static_cast<size_t>(std::ranges::find(usual.columns, column) - usual.columns.begin());
      const std::string cell = place < cells.size() ? cells[place] : "";
      arranged.push_back(column == "message" && !cell.empty() ? quoted_cell(cell) : cell);
    }
    line = fmt::to_string(fmt::join(arranged, std::string(1, layout_.separator)));
  }
  append((std::exchange(lacks_line_end_, false) ? layout_.line_end : "") + line + layout_.line_end);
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
