// The subcommands of `foothill`. Each returns the exit status, and throws for a mistake in its use.
#pragma once

#include <string>
#include <vector>

namespace foothill::tools {

struct CheckOptions {
  std::string json;
  std::string suppress;
  std::string soc;
  bool warnings_as_errors = false;
  bool stop_at_error = false;
  bool stop_at_nan = false;
  bool fail_if_unchecked = false;
};

int check_command(const CheckOptions& options, const std::vector<std::string>& command);
int trace_command(const std::string& output, const std::vector<std::string>& command);
int info_command();
int ops_command(const std::string& name);
int missing_command(const std::vector<std::string>& binaries);

}  // namespace foothill::tools
