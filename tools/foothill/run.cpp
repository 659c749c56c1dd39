// `foothill run` and `foothill env`: this copy of Foothill for one command, or for a shell.
#include <fmt/format.h>

#include <filesystem>

#include "commands.h"
#include "core/settings.h"
#include "prefix.h"
#include "process.h"

namespace foothill::tools {
namespace {

std::string quoted_for_shell(std::string_view text) {
  std::string quoted = "'";
  for (const char character : text) quoted += character == '\'' ? R"('\'')" : std::string(1, character);
  return quoted + '\'';
}

}  // namespace

Variables variables_of(const Machine& machine) {
  Variables variables;
  if (machine.devices > 0) variables.emplace_back("FOOTHILL_DEVICES", std::to_string(machine.devices));
  if (!machine.soc.empty()) variables.emplace_back("FOOTHILL_SOC", find_soc(machine.soc, "--soc").name);
  // The program may change its folder before it starts the runtime.
  if (const std::string_view profile = environment(kProfileVariable); !profile.empty())
    variables.emplace_back(kProfileVariable, std::filesystem::absolute(profile));
  return variables;
}

int env_command(const Machine& machine) {
  for (const Variables& variables : {prefix_variables(), variables_of(machine)}) {
    for (const auto& [name, value] : variables) fmt::print("export {}={}\n", name, quoted_for_shell(value));
  }
  return 0;
}

int run_command(const Machine& machine, const std::vector<std::string>& command) {
  require_command(command);
  export_variables(variables_of(machine));
  return become(command);
}

}  // namespace foothill::tools
