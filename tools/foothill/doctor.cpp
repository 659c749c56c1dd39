// `foothill doctor`: what is wrong with a set-up, and what to do.
#include <fmt/format.h>

#include <map>
#include <sstream>

#include "backend/backend.h"
#include "commands.h"
#include "core/error.h"
#include "prefix.h"
#include "process.h"

namespace foothill::tools {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kInstallPair =
    "install PyTorch's CPU build and the plug-in of its release, as with: micromamba install -c conda-forge "
    "'pytorch-cpu=2.13.0=cpu_mkl*' && pip install torch_npu==2.13.0";

// It imports neither package, since a bad pair crashes.
constexpr const char* kReadVersions = R"(
import importlib.util, os, runpy
print("python found")
for name in "torch", "torch_npu":
    package = importlib.util.find_spec(name)
    if package and package.origin:
        facts = runpy.run_path(os.path.join(os.path.dirname(package.origin), "version.py"))
        print(name, facts["__version__"])
        if facts.get("cuda"): print("cuda", facts["cuda"])
)";
constexpr const char* kTryTensor = "import torch, torch_npu; print('sum', torch.ones(3).to('npu').sum().item())";

class Report {
 public:
  static void fine(std::string_view fact) { fmt::print("ok       {}\n", fact); }
  static void note(std::string_view fact) { fmt::print("note     {}\n", fact); }
  void problem(std::string_view fact, std::string_view remedy = {}) {
    fmt::print("PROBLEM  {}\n", fact);
    if (!remedy.empty()) fmt::print("         fix: {}\n", remedy);
    ++problems_;
  }
  int problems() const { return problems_; }

 private:
  int problems_ = 0;
};

bool has_other_toolkit(const fs::path& libraries) {
  std::error_code unreadable;
  const fs::path entries = fs::canonical(libraries / "libascendcl.so", unreadable);
  return !unreadable && !fs::exists(entries.parent_path() / "libfoothill_core.so", unreadable);
}

void examine_paths(Report& report) {
  constexpr std::string_view kRemedy =
      R"sh(start the program with `foothill run -- COMMAND`, or set the shell up with `eval "$(foothill env)"`)sh";
  const int before = report.problems();
  std::istringstream path{std::string(environment("LD_LIBRARY_PATH"))};
  bool is_on_path = false;
  for (std::string folder; !is_on_path && std::getline(path, folder, ':');) {
    std::error_code unreadable;
    is_on_path = fs::exists(fs::path(folder) / "libfoothill_core.so", unreadable);
    if (has_other_toolkit(folder))
      report.problem(fmt::format("LD_LIBRARY_PATH leads to a real toolkit first, in {}", folder), kRemedy);
  }
  for (const char* name : {"ASCEND_HOME_PATH", "ASCEND_TOOLKIT_HOME"}) {
    if (const fs::path home = environment(name); !home.empty() && has_other_toolkit(home / "lib64"))
      report.problem(fmt::format("{} names a real toolkit, {}", name, home.string()), kRemedy);
  }
  if (report.problems() > before) return;
  if (is_on_path) return Report::fine("programs in this shell find Foothill");
  Report::note(fmt::format("this shell is not set up for Foothill, so {}", kRemedy));
}

void examine_back_ends(Report& report) {
  Settings settings;
  try {
    settings = Settings::from_environment();
    const std::unique_ptr<Backend> backend = make_backend(settings);
    Report::fine(fmt::format("device 0 is {}", backend->describe(0)));
  } catch (const Error& error) {
    return report.problem(error.what());
  }
  if (settings.backend == BackendKind::kCuda) return;
  try {
    Report::fine(fmt::format("FOOTHILL_BACKEND=cuda would use {}", make_cuda_backend(settings)->describe(0)));
  } catch (const Error& error) {
    Report::note(error.what());
  }
}

// "2.13" of "2.13.0+cpu".
std::string release_of(const std::string& version) {
  return version.substr(0, version.find('.', version.find('.') + 1));
}

std::string last_line(std::string text) {
  text.erase(text.find_last_not_of('\n') + 1);
  return text.empty() ? "it printed nothing, so it may have crashed" : text.substr(text.rfind('\n') + 1);
}

void examine_pytorch(Report& report, const std::string& python) {
  std::string output;
  try {
    output = output_of({python, "-c", kReadVersions});
  } catch (const std::system_error& error) {
    return Report::note(fmt::format("PyTorch was not looked for: {}", error.what()));
  }
  std::map<std::string, std::string> found;
  std::istringstream lines(output);
  for (std::string name, version; lines >> name && std::getline(lines >> std::ws, version);) found[name] = version;
  if (!found.contains("python") || found.contains("Traceback"))
    return report.problem(fmt::format("{} could not tell PyTorch's version: {}", python, last_line(output)));
  if (!found.contains("torch_npu"))
    return Report::note(fmt::format("{} has no torch_npu. To use PyTorch, {}", python, kInstallPair));
  if (!found.contains("torch")) return report.problem("torch_npu is installed, but torch is not", kInstallPair);

  const int before = report.problems();
  const std::string pair = fmt::format("torch {} and torch_npu {}", found["torch"], found["torch_npu"]);
  if (release_of(found["torch"]) != release_of(found["torch_npu"])) report.problem(pair + " do not pair", kInstallPair);
  if (found.contains("cuda"))
    report.problem(
        fmt::format("torch is a build for CUDA {}, which torch_npu cannot share a process with", found["cuda"]),
        kInstallPair);
  if (report.problems() > before) return;
  output = output_of({python, "-c", kTryTensor});
  if (output.find("sum 3.0") != std::string::npos) return Report::fine(pair + " compute on npu");
  report.problem(fmt::format("{} do not compute on npu: {}", pair, last_line(output)), kInstallPair);
}

}  // namespace

int doctor_command(const std::string& python) {
  Report report;
  Report::fine(fmt::format("Foothill {} is in {}", FOOTHILL_VERSION, prefix().string()));
  examine_paths(report);
  examine_back_ends(report);
  examine_pytorch(report, python);
  return report.problems() > 0 ? 1 : 0;
}

}  // namespace foothill::tools
