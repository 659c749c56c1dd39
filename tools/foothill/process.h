// Running the user's command on this copy of Foothill.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace foothill::tools {

std::filesystem::path library_folder();

void require_command(const std::vector<std::string>& command);

// Runs it with this process's environment and no shell. Returns its exit status as a shell would.
int run_command(const std::vector<std::string>& command);
// Likewise, but returns what it wrote to its standard output and error.
std::string output_of(const std::vector<std::string>& command);

}  // namespace foothill::tools
