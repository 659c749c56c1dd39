// A stand-in for the vendor's `npu-smi info`. Build scripts take the chip's name from the third word of its seventh
// line, so the table keeps that place, and says at the top whose it is.
#include <fmt/format.h>

#include <exception>
#include <string_view>

#include "backend/backend.h"

namespace foothill::tools {
namespace {

constexpr int kMisuse = 2;
constexpr size_t kWidths[] = {26, 10, 48};

void print_rule(char line) {
  for (const size_t width : kWidths) fmt::print("+{}", std::string(width + 2, line));
  fmt::print("+\n");
}

void print_row(std::string_view number, std::string_view name, std::string_view middle, std::string_view right) {
  fmt::print("| {:<{}} | {:<{}} | {:<{}} |\n", fmt::format("{:<5} {}", number, name), kWidths[0], middle, kWidths[1],
             right, kWidths[2]);
}

void print_info() {
  const Settings settings = Settings::from_environment();
  const std::unique_ptr<Backend> backend = make_backend(settings);
  const std::string_view chip = std::string_view(settings.soc_name).substr(std::string_view("Ascend").size());
  print_rule('-');
  fmt::print("| {:<{}} |\n", "npu-smi from Foothill " FOOTHILL_VERSION ": these are stand-ins, not Ascend cards",
             kWidths[0] + kWidths[1] + kWidths[2] + 6);
  print_rule('-');
  print_row("NPU", "Name", "Health", "Runs on");
  print_row("Chip", "", "Back end", "Memory (MiB)");
  print_rule('=');
  for (int device = 0; device < backend->device_count(); ++device) {
    print_row(std::to_string(device), chip, "OK", backend->describe(device));
    print_row("0", "", settings.backend == BackendKind::kCuda ? "cuda" : "cpu",
              std::to_string(backend->memory(device).total >> 20));
    print_rule('=');
  }
}

}  // namespace
}  // namespace foothill::tools

int main(int argc, char** argv) try {
  if (argc != 2 || std::string_view(argv[1]) != "info") {
    fmt::print(stderr, "npu-smi: this is Foothill's stand-in, whose one command is `npu-smi info`, with no options\n");
    return foothill::tools::kMisuse;
  }
  foothill::tools::print_info();
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "npu-smi: {}\n", error.what());
  return 1;
}
