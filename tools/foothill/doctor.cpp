// `foothill doctor`: what is wrong with a set-up, and what to do.
#include <fmt/format.h>

#include <algorithm>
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

// A release of the plug-in, and the build of PyTorch that it has been seen to work with.
struct Pairing {
  std::string_view release;
  std::string_view torch;
  std::string_view plug_in;
  bool from_pypi = false;  // which is a CUDA build. Otherwise conda-forge's CPU build
};
// The first is the one to recommend.
constexpr Pairing kPairings[] = {
    {"2.13", "2.13.0", "2.13.0"},
    {"2.10", "2.10.0", "2.10.0"},
    {"2.9", "2.9.1", "2.9.1"},
    {"2.7", "2.7.1", "2.7.1.post11", true},
};

std::string how_to_install(const Pairing& pairing) {
  if (pairing.from_pypi) {
    return fmt::format(
        "install PyPI's PyTorch, since the plug-in crashes with conda-forge's: pip install torch=={} torch_npu=={}",
        pairing.torch, pairing.plug_in);
  }
  return fmt::format(
      "install PyTorch's CPU build and the plug-in of its release, as with: micromamba install -c conda-forge "
      "'pytorch-cpu={}=cpu_mkl*' && pip install --no-deps torch_npu=={}",
      pairing.torch, pairing.plug_in);
}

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
// Importing Triton takes long, and triton-ascend's fails without a toolkit.
constexpr const char* kReadTriton = R"py(
import importlib.util, os, re
package = importlib.util.find_spec("triton")
if package and package.origin:
    is_vendors = os.path.isdir(os.path.join(os.path.dirname(package.origin), "backends", "ascend"))
    version = re.search(r"__version__ = .([^'\"]*)", open(package.origin).read())
    print("triton-ascend" if is_vendors else "Triton " + version[1])
)py";
// As in python/foothill_triton.
constexpr std::string_view kTritonRelease = "3.6";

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
    return Report::note(fmt::format("{} has no torch_npu. To use PyTorch, {}", python, how_to_install(kPairings[0])));
  const Pairing* known = std::ranges::find(kPairings, release_of(found["torch_npu"]), &Pairing::release);
  const Pairing& pairing = known != std::end(kPairings) ? *known : kPairings[0];
  const std::string remedy = how_to_install(pairing);
  if (!found.contains("torch")) return report.problem("torch_npu is installed, but torch is not", remedy);

  const std::string pair = fmt::format("torch {} and torch_npu {}", found["torch"], found["torch_npu"]);
  if (release_of(found["torch"]) != release_of(found["torch_npu"]))
    return report.problem(pair + " do not pair", remedy);
  output = output_of({python, "-c", kTryTensor});
  if (output.find("sum 3.0") != std::string::npos) return Report::fine(pair + " compute on npu");
  if (found.contains("cuda") && !pairing.from_pypi) {
    report.problem(
        fmt::format("torch is a build for CUDA {}, which this torch_npu cannot share a process with", found["cuda"]));
  }
  report.problem(fmt::format("{} do not compute on npu: {}", pair, last_line(output)), remedy);
}

void examine_triton(Report& report, const std::string& python) try {
  const std::string found = last_line(output_of({python, "-c", kReadTriton}));
  const std::string remedy = fmt::format("pip install 'triton=={}.*'", kTritonRelease);
  if (found == "triton-ascend")
    return report.problem("triton-ascend compiles kernels for a card",
                          "pip uninstall triton-ascend triton && " + remedy);
  if (!found.starts_with(fmt::format("Triton {}.", kTritonRelease))) {
    return Report::note(fmt::format("{} has {}. For kernels and torch.compile: {}", python,
                                    found.starts_with("Triton ") ? found : "no Triton", remedy));
  }
  Report::fine(found + " is the release for kernels on npu, which need no C++ compiler");
} catch (const std::system_error& error) {
  Report::note(fmt::format("Triton was not looked for: {}", error.what()));
}

// The installer's Python knows the pairs that work, so it makes the findings.
void examine_vllm(Report& report, const std::string& python) try {
  const std::string output = output_of({python, "-m", "foothill_vllm.doctor"});
  bool has_answered = false;
  std::istringstream lines(output);
  for (std::string line; std::getline(lines, line);) {
    std::istringstream fields(line);
    std::string verdict;
    std::string fact;
    std::string remedy;
    for (std::string* field : {&verdict, &fact, &remedy}) std::getline(fields, *field, '\t');
    if (verdict == "ok") Report::fine(fact);
    if (verdict == "note") Report::note(fact);
    if (verdict == "problem") report.problem(fact, remedy);
    has_answered = !fact.empty();
  }
  if (!has_answered) Report::note(fmt::format("vLLM could not be examined: {}", last_line(output)));
} catch (const std::system_error& error) {
  Report::note(fmt::format("vLLM was not looked for: {}", error.what()));
}

}  // namespace

int doctor_command(const std::string& python) {
  Report report;
  Report::fine(fmt::format("Foothill {} is in {}", FOOTHILL_VERSION, prefix().string()));
  examine_paths(report);
  examine_back_ends(report);
  examine_pytorch(report, python);
  examine_triton(report, python);
  examine_vllm(report, python);
  return report.problems() > 0 ? 1 : 0;
}

}  // namespace foothill::tools
