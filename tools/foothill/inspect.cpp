// The two commands that describe Foothill itself.
#include <fmt/core.h>
#include <strings.h>

#include "../describe.h"
#include "backend/backend.h"
#include "check/reporter.h"
#include "commands.h"
#include "process.h"

namespace foothill::tools {
namespace {

void print_row(std::string_view name, std::string_view value) {
  if (!value.empty()) fmt::print("{:<27}{}\n", name, value);
}

void print_operator(const ops::Operator& op) {
  fmt::print("{}GetWorkspaceSize({}, ...)\n", op.function, operand_list(op));
  for (const std::string& line : {formula_of(op), "#include \"" + header_path(op) + '"'}) fmt::print("  {}\n", line);
  for (const std::string& line : type_lines(op)) fmt::print("  {}\n", line);
  for (const std::string& line : {nullable_of(op), std::string(op.body.type_rule), std::string(op.note),
                                  "Products: " + products_of(op), standing_of(op)}) {
    if (!line.empty()) fmt::print("  {}\n", line);
  }
}

}  // namespace

int info_command() {
  const Settings settings = Settings::from_environment();
  const std::unique_ptr<Backend> backend = make_backend(settings);
  print_row("version", FOOTHILL_VERSION);
  print_row("libraries", library_folder().string());
  print_row("product", fmt::format("{} ({})", settings.soc.name, name_of(settings.soc.chip)));
  print_row("back end", settings.backend == BackendKind::kCuda ? "cuda" : "cpu");
  const std::vector<int> visible = settings.visible(backend->device_count());
  print_row("devices", std::to_string(visible.size()));
  for (size_t id = 0; id < visible.size(); ++id) {
    print_row(fmt::format("device {}", id),
              fmt::format("{}, {} MiB", backend->describe(visible[id]), backend->memory(visible[id]).total >> 20));
  }
  print_row("fusion", settings.fuse ? "on" : "off");
  print_row("check mode", settings.check ? "on" : "off");
  print_row("suppressions", environment(check::kSuppressVariable));
  print_row("trace", settings.trace.empty() ? "off" : settings.trace);
  print_row("ASCEND_LAUNCH_BLOCKING", settings.launch_blocking ? "1" : "");
  print_row("ASCEND_RT_VISIBLE_DEVICES", settings.visible_devices.value_or(""));
  for (const char* name : {"ASCEND_SLOG_PRINT_TO_STDOUT", "ASCEND_GLOBAL_LOG_LEVEL"})
    print_row(name, environment(name));
  return 0;
}

int ops_command(const std::string& name) {
  for (const ops::Operator& op : ops::catalog()) {
    if (name.empty()) fmt::print("{:<38}{}\n", op.function, formula_of(op));
    for (const std::string& spelling : {op.name, op.function, op.function + "GetWorkspaceSize"}) {
      if (strcasecmp(spelling.c_str(), name.c_str()) != 0) continue;
      print_operator(op);
      return 0;
    }
  }
  if (name.empty()) return 0;
  fmt::print(stderr, "foothill: there is no operator {}; `foothill ops` lists them all\n", name);
  return 1;
}

}  // namespace foothill::tools
