// The file that a probe writes. It only ever grows by whole lines, so a probe may be stopped at any moment.
#pragma once

#include <string>

#include "card.h"
#include "core/profile.h"

namespace foothill::probe {

class ProfileFile {
 public:
  // Reads it if it is there. Refuses one that is no profile, or that another probe is writing.
  explicit ProfileFile(std::string path);
  ~ProfileFile();
  ProfileFile(const ProfileFile&) = delete;
  ProfileFile& operator=(const ProfileFile&) = delete;

  // Creates it if need be. Refuses one of another chip or toolkit.
  void begin(const Identity& card);
  void add(const Trial& trial);
  const Profile& profile() const { return profile_; }

 private:
  void open_and_lock(int flags);
  void append(const std::string& text);

  std::string path_;
  int descriptor_ = -1;
  Profile profile_;
};

}  // namespace foothill::probe
