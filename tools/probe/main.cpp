// foothill-probe, which `foothill probe` runs. It is a program of its own so that it can be copied to a card's machine.
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <filesystem>

#include "commands.h"
#include "worker.h"

int main(int argc, char** argv) {
  using namespace foothill::probe;
  constexpr int kTrouble = 2;
  if (argc == 3 && argv[1] == std::string_view(kWorkerWord)) serve(std::stoi(argv[2]));
  // The profile would take the place of a standard stream that is closed, and get what is printed there.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }

  CLI::App app("Tries each operator in each data type on a card, and writes what happens to a profile.",
               "foothill probe");
  app.set_version_flag("--version", "foothill " FOOTHILL_VERSION);
  app.footer([] {
    return fmt::format("For a machine without Foothill, copy this one file there:\n  {}",
                       std::filesystem::read_symlink("/proc/self/exe").string());
  });
  ProbeOptions options;
  std::string compared;
  CLI::Option* compare =
      app.add_option("--compare", compared, "Instead, list where this profile differs from Foothill's rules")
          ->option_text("FILE");
  for (CLI::Option* option : {
           app.add_option("-o,--output", options.output, "The profile to write, or to resume (" + options.output + ")")
               ->option_text("FILE"),
           app.add_option("--only", options.operators, "Try these operators alone, such as Add,aclnnMm")
               ->delimiter(',')
               ->option_text("NAME,..."),
           app.add_option("--device", options.device, "The device to use (0)")
               ->check(CLI::Range(0, INT_MAX))
               ->option_text("N"),
           app.add_option("--time-limit", options.time_limit, fmt::format("For one call ({})", options.time_limit))
               ->option_text("SECONDS"),
       }) {
    option->excludes(compare);
  }

  try {
    app.parse(argc, argv);
    const int status = *compare ? compare_command(compared) : probe_command(options);
    if (std::fflush(stdout) != 0) throw std::system_error(errno, std::generic_category(), "cannot write the output");
    return status;
  } catch (const CLI::ParseError& error) {
    if (app.exit(error) == 0) return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "foothill: {}\n", error.what());
  }
  return kTrouble;
}
