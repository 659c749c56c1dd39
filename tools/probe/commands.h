// The two things that the program does. Each returns the exit status, and throws if it cannot go on.
#pragma once

#include <string>
#include <vector>

namespace foothill::probe {

struct ProbeOptions {
  std::string output = "foothill-profile.csv";
  std::vector<std::string> operators;  // empty: all
  int device = 0;
  double time_limit = 60;  // of one call, in seconds
};

int probe_command(const ProbeOptions& options);
int compare_command(const std::string& path);

}  // namespace foothill::probe
