// `foothill probe --compare`: where a profile differs from Foothill's own rules for its chip.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "commands.h"
#include "core/profile.h"
#include "core/settings.h"
#include "reference.h"

namespace foothill::probe {
namespace {

constexpr size_t kLongestQuotation = 240;

// One way in which an operator differs, and the types in which it does. The messages are those of the first type.
struct Difference {
  std::string what;
  std::vector<std::string_view> types;
  std::string card_says;
  std::string foothill_says;
};

std::string card_did(const ops::Operator* op, const Trial& trial) {
  const char* guess = op == nullptr                 ? ""
                      : op->has_guessed_signature() ? " (the signature is a guess)"
                                                    : " (the signature is known)";
  switch (trial.outcome) {
    case Outcome::kRan: return "the card ran it";
    case Outcome::kRefused: return fmt::format("the card refused it with {}", trial.code);
    case Outcome::kFailed: return fmt::format("the card failed it with {}", trial.code);
    case Outcome::kMissing: return "the library lacks it";
    case Outcome::kCrashed: return fmt::format("it crashed{}", guess);
    case Outcome::kTimedOut: return fmt::format("it hung{}", guess);
  }
  return "";
}

std::string foothill_does(const Answer& answer) {
  if (answer.code != 0) return fmt::format("Foothill refuses it with {}", answer.code);
  return answer.portable ? "Foothill runs it" : "Foothill runs it as not portable";
}

bool is_alike(const Trial& trial, const Answer& answer) {
  switch (trial.outcome) {
    case Outcome::kRan: return answer.code == 0 && trial.values != Values::kDiffer;
    case Outcome::kRefused:
    case Outcome::kFailed: return answer.code == trial.code;
    case Outcome::kMissing: return answer.code != 0;
    case Outcome::kCrashed:
    case Outcome::kTimedOut: break;
  }
  return false;
}

std::string quotation(const std::string& message) {
  return message.size() > kLongestQuotation ? message.substr(0, kLongestQuotation) + "..." : message;
}

// What is wrong is then hardly a matter of types.
std::string no_type_ran(const ops::Operator& op, const std::vector<const Trial*>& trials, const Soc& soc) {
  std::vector<std::string> outcomes;
  std::vector<std::string_view> runs;
  std::string message;
  for (const Trial* trial : trials) {
    if (const std::string did = card_did(&op, *trial); std::ranges::find(outcomes, did) == outcomes.end())
      outcomes.push_back(did);
    const bool foothill_runs = answer_to(call_of(op, trial->type), soc).code == 0;
    if (message.empty() || (foothill_runs && runs.empty())) message = trial->message;
    if (foothill_runs) runs.push_back(name_of(trial->type));
  }
  return fmt::format("{}: no type ran: {}. Foothill runs {}.{}\n", op.function, fmt::join(outcomes, ", or "),
                     runs.empty() ? "none either" : fmt::to_string(fmt::join(runs, ", ")),
                     message.empty() ? "" : " Card: " + quotation(message));
}

// Empty if there is no difference.
std::string differences_of(const std::string& name, const std::vector<const Trial*>& trials, const Soc& soc) {
  const bool some_ran = std::ranges::count(trials, Outcome::kRan, &Trial::outcome) > 0;
  const ops::Operator* op = find_operator(name);
  if (op == nullptr) return some_ran ? name + ": the card ran it, and this Foothill has no such operator\n" : "";

  std::vector<Difference> differences;
  for (const Trial* trial : trials) {
    const Answer answer = answer_to(call_of(*op, trial->type), soc);
    if (is_alike(*trial, answer)) continue;
    const std::string what =
        fmt::format("{}{}, and {}", card_did(op, *trial), trial->values == Values::kDiffer ? " with other values" : "",
                    foothill_does(answer));
    auto same = std::ranges::find(differences, what, &Difference::what);
    if (same == differences.end()) same = differences.insert(same, {what, {}, trial->message, answer.message});
    same->types.push_back(name_of(trial->type));
  }
  if (differences.empty()) return "";
  if (!some_ran && trials.size() == kTypeCount) return no_type_ran(*op, trials, soc);

  std::string text = name + '\n';
  for (const Difference& difference : differences) {
    text += fmt::format("  {}: {}\n", fmt::join(difference.types, ", "), difference.what);
    if (!difference.card_says.empty()) text += fmt::format("    Card: {}\n", quotation(difference.card_says));
    if (!difference.foothill_says.empty())
      text += fmt::format("    Foothill: {}\n", quotation(difference.foothill_says));
  }
  return text;
}

}  // namespace

int compare_command(const std::string& path) {
  const Profile profile = Profile::read(path);
  const std::optional<Soc> known = soc_named(profile.chip);
  const Soc soc = known ? *known : soc_from_environment();

  std::map<std::string, std::vector<const Trial*>> by_operator;
  for (const auto& [key, trial] : profile.trials) by_operator[trial.op].push_back(&trial);
  std::vector<std::string> reports;
  for (const auto& [name, trials] : by_operator) {
    if (std::string text = differences_of(name, trials, soc); !text.empty()) reports.push_back(std::move(text));
  }

  // A profile's text has no line ends, and no line here starts with any of it, so it cannot close the block.
  fmt::print("```text\nChip:      {}\nToolkit:   {}\n", profile.chip, profile.toolkit);
  fmt::print("Foothill:  {}, with its rules for {} ({}){}\n", FOOTHILL_VERSION, soc.name, name_of(soc.chip),
             known ? "" : ", since it does not know that chip");
  fmt::print("Tried:     {} calls of {} operators\n", profile.trials.size(), by_operator.size());
  fmt::print("Differing: {} operator{}\n", reports.size(), reports.size() == 1 ? "" : "s");
  fmt::print("{}{}```\n", reports.empty() ? "" : "\n", fmt::join(reports, ""));
  return reports.empty() ? 0 : 1;
}

}  // namespace foothill::probe
