// Running the user's command on this copy of Foothill.
#pragma once

#include <string>
#include <vector>

namespace foothill::tools {

void require_command(const std::vector<std::string>& command);

// Runs it with this process's environment and no shell. Returns its exit status as a shell would.
int run_child(const std::vector<std::string>& command);
// Likewise, but in place of this process, so it returns only if it cannot.
int become(const std::vector<std::string>& command);
// Likewise, but returns what it wrote to its standard output and error.
std::string output_of(const std::vector<std::string>& command);

// Replaces this process with foothill-probe, and leaves the environment alone so that it finds a card's libraries.
int become_probe(std::vector<std::string> arguments);

}  // namespace foothill::tools
