// `foothill probe`: tries each operator in each type, and adds what happens to the profile.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "agreement.h"
#include "commands.h"
#include "profile_file.h"
#include "worker.h"

namespace foothill::probe {
namespace {

// One line that is written over on a terminal, and otherwise a line now and then.
class Progress {
 public:
  explicit Progress(size_t total) : total_(total) {}
  ~Progress() {
    if (on_terminal_) fmt::print(stderr, "\r\x1b[K");
  }
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  void show(size_t done, const Question& next) {
    constexpr std::chrono::seconds kLongestSilence(30);
    constexpr size_t kLinesInAll = 10;
    const size_t part = done * kLinesInAll / total_;
    if (!on_terminal_ && part == part_ && Clock::now() < shown_ + kLongestSilence) return;
    const std::string text = fmt::format("{} of {}: {} in {}", done + 1, total_, next.op->function, name_of(next.type));
    on_terminal_ ? fmt::print(stderr, "\r{}\x1b[K", text) : fmt::print(stderr, "{}\n", text);
    part_ = part;
    shown_ = Clock::now();
  }

 private:
  size_t total_;
  bool on_terminal_ = isatty(STDERR_FILENO) != 0;
  size_t part_ = SIZE_MAX;
  Clock::time_point shown_;
};

std::vector<const ops::Operator*> chosen_operators(const std::vector<std::string>& names) {
  std::vector<const ops::Operator*> chosen;
  for (const std::string& name : names) {
    const ops::Operator* op = find_operator(name);
    if (op == nullptr)
      throw std::runtime_error(fmt::format("there is no operator {}; `foothill ops` lists them", name));
    if (op->communicates())
      throw std::runtime_error(fmt::format("{} needs a communicator, and the probe has none", name));
    if (std::ranges::find(chosen, op) == chosen.end()) chosen.push_back(op);
  }
  if (!chosen.empty()) return chosen;
  // A guess may upset the device, so those come when the rest is safe in the file.
  for (const bool guessed : {false, true}) {
    for (const ops::Operator& op : ops::catalog()) {
      if (op.has_guessed_signature() == guessed && !op.communicates()) chosen.push_back(&op);
    }
  }
  return chosen;
}

std::vector<Question> open_questions(const std::vector<const ops::Operator*>& operators, const Profile& profile) {
  std::vector<Question> questions;
  for (const ops::Operator* op : operators) {
    for (size_t t = 0; t < kTypeCount; ++t) {
      const auto type = static_cast<DType>(t);
      if (profile.find(op->function, type) == nullptr) questions.push_back({op, type});
    }
  }
  return questions;
}

Trial trial_of(Worker& worker, const Question& question) {
  const Attempt attempt = worker.attempt(question);
  Agreement agreement{.message = attempt.message};
  if (attempt.outcome == Outcome::kRan) {
    agreement = agreement_of(call_of(*question.op, question.type), attempt.outputs);
    worker.offer_control(question);
  }
  return {question.op->function, question.type, attempt.outcome, attempt.code, agreement.values, agreement.message};
}

void introduce(const Identity& card, int device) {
  for (const std::string& path : card.libraries) fmt::print(stderr, "Loaded {}\n", path);
  if (card.is_foothill) fmt::print(stderr, "These are Foothill's own libraries, and not a card's.\n");
  fmt::print(stderr, "Device {} is {}, and the toolkit is {}.\n", device, plain_text(card.chip),
             plain_text(card.toolkit));
}

void summarize(const std::string& path, const Profile& profile) {
  std::map<Outcome, size_t> outcomes;
  size_t differing = 0;
  for (const auto& [key, trial] : profile.trials) {
    ++outcomes[trial.outcome];
    if (trial.values == Values::kDiffer) ++differing;
  }
  std::vector<std::string> counts;
  counts.reserve(outcomes.size());
  for (const auto& [outcome, count] : outcomes) counts.push_back(fmt::format("{} {}", count, name_of(outcome)));
  fmt::print("{} has {} calls: {}. The values differ from Foothill's in {}.\n", path, profile.trials.size(),
             fmt::join(counts, ", "), differing);
  if (!outcomes.contains(Outcome::kRan))
    fmt::print("No call ran. If the toolkit's operator package is missing, install it and start a new file.\n");
}

}  // namespace

int probe_command(const ProbeOptions& options) {
  constexpr double kLongestLimit = 86400;
  if (const bool in_range = options.time_limit > 0 && options.time_limit <= kLongestLimit; !in_range) {
    throw std::runtime_error(fmt::format("--time-limit is {}, but it must be above 0 and at most {} seconds",
                                         options.time_limit, kLongestLimit));
  }
  const std::vector<const ops::Operator*> operators = chosen_operators(options.operators);
  ProfileFile file(options.output);
  Worker worker(options.device, std::chrono::duration<double>(options.time_limit));
  const Identity card = worker.start();
  introduce(card, options.device);
  file.begin(card);
  if (const size_t done = file.profile().trials.size(); done > 0)
    fmt::print(stderr, "Resuming {}, which has {} calls.\n", options.output, done);

  for (const auto& [key, trial] : file.profile().trials) {
    const ops::Operator* op = find_operator(trial.op);
    if (op != nullptr && trial.values == Values::kAgree) worker.offer_control({op, trial.type});
  }

  const std::vector<Question> questions = open_questions(operators, file.profile());
  try {
    Progress progress(questions.size());
    for (size_t done = 0; done < questions.size(); ++done) {
      progress.show(done, questions[done]);
      file.add(trial_of(worker, questions[done]));
    }
  } catch (const RuntimeFailure& failure) {
    throw RuntimeFailure(fmt::format("{}\n{} has the calls so far, and the same command goes on from there.",
                                     failure.what(), options.output));
  }
  worker.finish();
  summarize(options.output, file.profile());
  return 0;
}

}  // namespace foothill::probe
