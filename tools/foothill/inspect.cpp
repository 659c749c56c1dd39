// The two commands that describe Foothill itself.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <strings.h>

#include <algorithm>

#include "../describe.h"
#include "../describe_cards.h"
#include "../pytorch_names.h"
#include "backend/backend.h"
#include "check/reporter.h"
#include "commands.h"
#include "core/profile.h"
#include "core/table_text.h"
#include "ops/atb/families.h"
#include "prefix.h"

namespace foothill::tools {
namespace {

void print_row(std::string_view name, std::string_view value) {
  if (!value.empty()) fmt::print("{:<27}{}\n", name, value);
}

void print_operator(const ops::Operator& op, const Soc& soc) {
  if (op.legacy) {
    fmt::print("{}: {}\n  {}\n", op.function, legacy_signature(op), formula_of(op));
  } else {
    fmt::print("{}GetWorkspaceSize({}, ...)\n  {}\n  #include \"{}\"\n", op.function, operand_list(op), formula_of(op),
               header_path(op));
  }
  if (!op.body.adapts) {
    for (const std::string& line : type_lines(op)) fmt::print("  {}\n", line);
  }
  for (const std::string& line : {pytorch_line(op), nullable_of(op), std::string(op.body.type_rule),
                                  std::string(op.note), "Chips: " + chips_of(op), source_of(op)}) {
    if (!line.empty()) fmt::print("  {}\n", line);
  }
  fmt::print("  On a card:\n");
  for (const std::string& line : rule_lines(op)) fmt::print("    {}\n", line);
  fmt::print("    {}\n", verdicts_line(op, soc, ops::Standing::kKnown));
}

// The function in torch.add, aten::add_.Tensor or torch.nn.Conv2d.
std::string bare_pytorch_name(std::string name) {
  if (name.starts_with("aten::")) name = name.substr(0, name.find('.'));
  name.erase(0, name.find_last_of(".:") + 1);
  if (name.ends_with('_') && !name.ends_with("__")) name.pop_back();
  return lower_case(name);
}

// Returns false if there is no operator behind it.
bool print_behind_pytorch(const std::string& name, const Soc& soc) {
  std::vector<std::string> wanted{name, "native_" + name, '_' + name, "linalg_" + name};
  const auto decompositions = pytorch_decompositions();
  if (const auto parts = decompositions.find(name); parts != decompositions.end()) {
    fmt::print("In PyTorch, {} becomes one or more of: {}\n", name, fmt::join(parts->second, ", "));
    wanted.insert(wanted.end(), parts->second.begin(), parts->second.end());
  }
  bool found = false;
  for (const ops::Operator& op : ops::catalog()) {
    const std::vector<std::string> names = pytorch_names_of(op);
    if (std::ranges::find_first_of(names, wanted) == names.end()) continue;
    print_operator(op, soc);
    found = true;
  }
  return found;
}

}  // namespace

int info_command() {
  const Settings settings = Settings::from_environment();
  const std::unique_ptr<Backend> backend = make_backend(settings);
  print_row("version", FOOTHILL_VERSION);
  print_row("libraries", library_folder().string());
  print_row("chip", fmt::format("{} ({})", settings.soc.name, name_of(settings.soc.chip)));
  print_row("name that programs see", settings.soc_name != settings.soc.name ? settings.soc_name : "");
  if (const Profile* profile = settings.soc.profile.get()) {
    print_row("profile", fmt::format("{}: {} trials on {}, toolkit {}", environment(kProfileVariable),
                                     profile->trials.size(), profile->chip, profile->toolkit));
  }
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
  const Soc soc = Settings::from_environment().soc;
  const auto print_if_named = [&](const ops::Operator& op) {
    if (name.empty()) fmt::print("{:<37} {}\n", op.function, formula_of(op));
    const bool is_named = std::ranges::any_of(
        std::array{op.name, op.function, op.function + "GetWorkspaceSize"},
        [&](const std::string& spelling) { return strcasecmp(spelling.c_str(), name.c_str()) == 0; });
    if (is_named) print_operator(op, soc);
    return is_named;
  };
  // Check mode's report names these too.
  if (name.starts_with("atb::")) {
    const ops::AtbOperators& atb = ops::atb_operators();
    if (print_if_named(atb.linear) || print_if_named(atb.cache_keys_and_values) || print_if_named(atb.rope)) return 0;
  }
  const bool found = std::ranges::any_of(ops::catalog(), print_if_named) ||
                     (!name.empty() && print_behind_pytorch(bare_pytorch_name(name), soc));
  if (std::ranges::any_of(ops::legacy_catalog(), print_if_named) || found || name.empty()) return 0;
  fmt::print(stderr, "foothill: there is no operator {}; `foothill ops` lists them all\n", name);
  return 1;
}

}  // namespace foothill::tools
