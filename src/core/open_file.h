// A file descriptor that closes itself.
#pragma once

#include <unistd.h>

#include <utility>

namespace foothill {

class OpenFile {
 public:
  // Takes what a system call has returned, which is negative if it failed.
  explicit OpenFile(int number = -1) : number_(number) {}
  OpenFile(OpenFile&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  OpenFile& operator=(OpenFile&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~OpenFile() {
    if (is_open()) close(number_);
  }

  bool is_open() const { return number_ >= 0; }
  int number() const { return number_; }

 private:
  int number_;
};

}  // namespace foothill
