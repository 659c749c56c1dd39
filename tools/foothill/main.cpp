#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "commands.h"
#include "core/settings.h"
#include "process.h"

using namespace foothill::tools;

namespace {

constexpr int kMisuse = 2;

CLI::App* add_runner(CLI::App& app, const char* name, const char* description) {
  return app.add_subcommand(name, description)
      ->footer(fmt::format("The program comes last: foothill {} [OPTIONS] -- COMMAND...", name));
}

void add_machine(CLI::App& command, Machine& machine) {
  command.add_option("--devices", machine.devices, "How many devices the CPU stands in for")
      ->check(CLI::Range(1, foothill::kMaxDevices))
      ->option_text("N");
  command.add_option("--soc", machine.soc, "The chip to stand in for, such as Ascend910B3")->option_text("NAME");
}

}  // namespace

int main(int argc, char** argv) {
  // What follows "--" is the user's command, which no option parser may interpret.
  char** const end = argv + argc;
  char** const dashes = std::find(argv, end, std::string_view("--"));
  const std::vector<std::string> command(std::min(dashes + 1, end), end);

  CLI::App app("Tools for Foothill, which runs AscendCL and aclnn programs on CPUs and NVIDIA GPUs.", "foothill");
  app.set_version_flag("--version", "foothill " FOOTHILL_VERSION);
  app.require_subcommand(1);

  Machine machine;
  CLI::App* run = add_runner(app, "run", "Run a program on Foothill");
  CLI::App* env = app.add_subcommand("env", R"sh(Print the settings for a shell, as in: eval "$(foothill env)")sh");
  std::string python = "python3";
  CLI::App* doctor = app.add_subcommand("doctor", "Say what is wrong with this set-up, and what to do");
  doctor->add_option("--python", python, "The Python whose packages to look at")->option_text("FILE")->take_last();
  CLI::App* install = app.add_subcommand("install", "Install vLLM and the Python of its Ascend plug-in, unchanged");
  install->add_option("CLIENT")->required()->check(CLI::IsMember({"vllm"}));
  install->add_option("--python", python, "The Python to install it for")->option_text("FILE")->take_last();

  CheckOptions options;
  CLI::App* check =
      add_runner(app, "check", "Run a program, report its mistakes, and say how much of it a card is known to run");
  check->add_option("--json", options.json, "Also write the findings and every operator call to FILE")
      ->option_text("FILE");
  check->add_option("--suppress", options.suppress, "Ignore what FILE lists, a KIND or KIND:PATTERN on each line")
      ->option_text("FILE");
  check->add_flag("--warnings-as-errors", options.warnings_as_errors, "Fail after a warning too");
  check->add_flag("--require-proven", options.require_proven,
                  "Make an error of each operator call that is not known to run on the chip");
  check->add_flag("--stop-at-error", options.stop_at_error, "End the program at the first error");
  check->add_flag("--stop-at-nan", options.stop_at_nan,
                  "End it at the first operator that makes a NaN or an infinity of finite inputs");
  check->add_flag("--fail-if-unchecked", options.fail_if_unchecked, "Fail if no process started Foothill's runtime");
  for (CLI::App* each : {run, env, check}) add_machine(*each, machine);

  std::string word;
  CLI::App* trace = add_runner(app, "trace", "Run a program and write a timeline that Perfetto opens");
  trace->add_option("-o,--output", word, "Where to write it")->required()->option_text("FILE");
  // With no group, the help leaves it out.
  CLI::App* portability = app.add_subcommand("portability")->group("");
  portability->add_option("FOLDER", word)->required();
  portability->add_option("--json", options.json);
  CLI::App* info = app.add_subcommand("info", "Show the back end, the devices and the settings");
  CLI::App* ops = app.add_subcommand("ops", "List the operators, or show one with its types and chips");
  ops->add_option("NAME", word, "Such as Muls, aclnnMuls, or PyTorch's layer_norm");
  CLI::App* missing =
      app.add_subcommand("missing", "List what programs and the libraries under them need and Foothill lacks");
  std::vector<std::string> binaries;
  missing->add_option("BINARY", binaries)->required();
  app.add_subcommand("probe", "Record what a real card runs and refuses, or compare that with Foothill");

  try {
    // That program reads its own options.
    if (argc > 1 && argv[1] == std::string_view("probe")) return become_probe({argv + 2, end});
    app.parse(static_cast<int>(dashes - argv), argv);
    if (*run) return run_command(machine, command);
    if (*check) return check_command(machine, options, command);
    if (*trace) return trace_command(word, command);
    if (!command.empty()) throw std::runtime_error("only run, check and trace take a command");
    if (*env) return env_command(machine);
    if (*doctor) return doctor_command(python);
    if (*install) return install_vllm_command(python);
    if (*portability) return portability_command(word, options.json);
    if (*info) return info_command();
    return *ops ? ops_command(word) : missing_command(binaries);
  } catch (const CLI::ParseError& error) {
    if (app.exit(error) == 0) return 0;
    if ((*run || *check || *trace) && dashes == end) fmt::print(stderr, "The program to run comes after \"--\".\n");
  } catch (const std::exception& error) {
    fmt::print(stderr, "foothill: {}\n", error.what());
  }
  return kMisuse;
}
