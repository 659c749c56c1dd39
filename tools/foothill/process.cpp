#include "process.h"

#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <memory>

#include "core/text_file.h"
#include "prefix.h"

namespace foothill::tools {
namespace {

constexpr int kCannotRun = 127;
constexpr int kKilledBySignal = 128;

volatile pid_t child = 0;

// The command decides what a signal means, and the summary is still printed. One from the terminal reaches it anyway.
void pass_on(int signal, siginfo_t* info, void* /*context*/) {
  if (child > 0 && info->si_pid != 0) kill(child, signal);
}

std::vector<char*> words_of(const std::vector<std::string>& command) {
  std::vector<char*> words(command.size() + 1);
  for (size_t i = 0; i < command.size(); ++i) words[i] = const_cast<char*>(command[i].c_str());
  return words;
}

void prepare_for_children() {
  // If it is ignored, a child leaves no status to wait for.
  std::signal(SIGCHLD, SIG_DFL);
  export_variables(prefix_variables());
}

int cannot_run(const std::string& program, int error) {
  fmt::print(stderr, "foothill: cannot run {}: {}\n", program, std::strerror(error));
  return kCannotRun;
}

}  // namespace

void require_command(const std::vector<std::string>& command) {
  if (command.empty()) throw std::runtime_error("no program to run; put it after \"--\", as in: -- ./app");
}

std::string output_of(const std::vector<std::string>& command) {
  prepare_for_children();
  const std::unique_ptr<FILE, int (*)(FILE*)> output(std::tmpfile(), std::fclose);
  if (!output) throw std::system_error(errno, std::generic_category(), "cannot create a temporary file");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_adddup2(&actions, fileno(output.get()), stream);
  pid_t started = 0;
  const int error = posix_spawnp(&started, command[0].c_str(), &actions, nullptr, words_of(command).data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot run " + command[0]);
  waitpid(started, nullptr, 0);
  return read_text_file(fmt::format("/proc/self/fd/{}", fileno(output.get())));
}

int become(const std::vector<std::string>& command) {
  export_variables(prefix_variables());
  execvp(command[0].c_str(), words_of(command).data());
  return cannot_run(command[0], errno);
}

int become_probe(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), std::filesystem::canonical("/proc/self/exe").replace_filename("foothill-probe"));
  execv(arguments[0].c_str(), words_of(arguments).data());
  return cannot_run(arguments[0], errno);
}

int run_child(const std::vector<std::string>& command) {
  prepare_for_children();
  struct sigaction action{};
  action.sa_sigaction = pass_on;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);

  std::vector<char*> words = words_of(command);
  pid_t started = 0;
  if (const int error = posix_spawnp(&started, words[0], nullptr, nullptr, words.data(), environ); error != 0)
    return cannot_run(command[0], error);
  child = started;
  int status = 0;
  if (waitpid(started, &status, 0) < 0)
    throw std::system_error(errno, std::generic_category(), "cannot wait for " + command[0]);
  child = 0;
  if (WIFEXITED(status)) return WEXITSTATUS(status);
  fmt::print(stderr, "foothill: {} was ended by a signal: {}\n", command[0], strsignal(WTERMSIG(status)));
  return kKilledBySignal + WTERMSIG(status);
}

}  // namespace foothill::tools
