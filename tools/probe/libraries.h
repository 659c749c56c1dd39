// The vendor's libraries, or whatever has their names on the loader's path. Only a child process loads them.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

namespace foothill::probe {

// The runtime failed at something other than an operator, which says nothing of what the card accepts.
struct RuntimeFailure : std::runtime_error {
  using runtime_error::runtime_error;
};

class Libraries {
 public:
  // Throws RuntimeFailure if there are none.
  Libraries();

  // Null if no library has it.
  void* find(const std::string& name) const;
  // Throws instead.
  void* get(const std::string& name) const;

  std::vector<std::string> paths() const;
  bool are_foothills() const;

 private:
  std::vector<void*> handles_;
};

// The function of this name, with the type that Foothill's own headers give it.
#define FOOTHILL_CALL(libraries, name) reinterpret_cast<decltype(&(name))>((libraries).get(#name))

}  // namespace foothill::probe
