// The subcommands of `foothill`. Each returns the exit status, and throws for a mistake in its use.
#pragma once

#include <string>
#include <vector>

#include "prefix.h"

namespace foothill::tools {

// What to stand in for. Each is left to the environment unless it is given.
struct Machine {
  int devices = 0;
  std::string soc;
};
Variables variables_of(const Machine& machine);

struct CheckOptions {
  std::string json;
  std::string suppress;
  bool warnings_as_errors = false;
  bool require_proven = false;
  bool stop_at_error = false;
  bool stop_at_nan = false;
  bool fail_if_unchecked = false;
};

int run_command(const Machine& machine, const std::vector<std::string>& command);
int env_command(const Machine& machine);
int doctor_command(const std::string& python);
int install_vllm_command(const std::string& python);
int check_command(const Machine& machine, const CheckOptions& options, const std::vector<std::string>& command);
// For the pytest plug-in: the portability report of the logs in a folder, and in those below it.
int portability_command(const std::string& folder, const std::string& json_path);
int trace_command(const std::string& output, const std::vector<std::string>& command);
int info_command();
int ops_command(const std::string& name);
int missing_command(const std::vector<std::string>& binaries);

}  // namespace foothill::tools
