#include "ops/card/verdict.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/profile.h"
#include "ops/type_sets.h"

namespace foothill::ops {
namespace {

// Where the plug-in lists none of these, cards run about half all the same.
constexpr TypeSet kOftenUnlisted = kComplexTypes | kDouble | kInt8 | kUInt8;

std::string lender_of(const CardRule& rule) {
  return (rule.lender_is_legacy ? "" : "aclnn") + std::string(rule.lender);
}

Verdict refusal(Evidence evidence, std::string reason) { return {Standing::kRefused, evidence, std::move(reason)}; }

// All the rules that list types, since a refusal rests on the absence from each.
Verdict refusal_as_unlisted(const Operator& op, const std::vector<const CardRule*>& rules, const CardRule& decisive,
                            Chip chip) {
  std::vector<std::string> grounds;
  for (const CardRule* rule : rules) {
    if (rule->claim == Claim::kRefuses || rule->evidence == Evidence::kNone) continue;
    const std::string text = grounds_of(*rule, chip);
    if (std::ranges::find(grounds, text) == grounds.end()) grounds.push_back(text);
  }
  const char* way_out =
      decisive.claim == Claim::kRunsOnly || op.legacy ? "" : ". If your card runs more, see `foothill probe`";
  return refusal(decisive.evidence, fmt::format("Evidence: {}{}", fmt::join(grounds, "; "), way_out));
}

Verdict verdict_by_rules(const Operator& op, Chip chip, DType type) {
  if (!has_operator(chip, op)) return refusal(Evidence::kManual, "Evidence: the vendor's documents");
  if (type == kBFloat16 && !has_bfloat16(chip))
    return refusal(Evidence::kManual, "Evidence: the manual, by which this chip has no BFLOAT16");

  const std::vector<const CardRule*> rules = rules_for(op, chip);
  const auto first = [&](auto fits) -> const CardRule* {
    const auto found = std::ranges::find_if(rules, [&](const CardRule* rule) { return fits(*rule); });
    return found != rules.end() ? *found : nullptr;
  };
  const auto naming = [&](DType named) { return first([=](const CardRule& rule) { return rule.types.has(named); }); };
  const CardRule* whole = first([](const CardRule& rule) { return rule.claim == Claim::kRunsOnly; });
  if (const CardRule* rule = naming(type)) {
    Verdict verdict = verdict_by(*rule, chip);
    const bool is_outranked = whole != nullptr && whole->lender == nullptr && whole->evidence < rule->evidence;
    if (verdict.standing != Standing::kKnown || !is_outranked) return verdict;
    return {.standing = Standing::kPresumed,
            .reason = fmt::format("that type is in {}, but not in {}", cited(*rule), cited(*whole))};
  }
  if (whole != nullptr) return refusal_as_unlisted(op, rules, *whole, chip);

  const auto runs = [&](DType other) { return naming(other) != nullptr && naming(other)->claim != Claim::kRefuses; };
  if (type == kBFloat16 && runs(kFloat16) && runs(kFloat))
    return {.standing = Standing::kPresumed, .reason = "BFLOAT16 is presumed from FLOAT16 and FLOAT"};
  // An operator of bytes alone, as one that makes a mask is, has nothing else to list.
  if (kOftenUnlisted.has(type) && !subject_types(op).without(kOftenUnlisted).empty()) {
    return {.standing = Standing::kDoubtful,
            .reason = "no evidence lists that type, and cards refuse about half of such types"};
  }
  // Tests and clients try a few types, whereas a page means to list them.
  if (const CardRule* page = first([](const CardRule& rule) { return rule.evidence == Evidence::kPlugInDocs; }))
    return refusal_as_unlisted(op, rules, *page, chip);
  return {.standing = Standing::kPresumed, .reason = "no list of this operator's types is known"};
}

Verdict verdict_by_trial(const Operator& op, const Soc& soc, const Trial& trial) {
  const std::string card = fmt::format("the profile of {}", soc.profile->chip);
  const std::string message = trial.message.empty() ? "" : ": " + trial.message;
  switch (trial.outcome) {
    case Outcome::kRan:
      if (trial.values != Values::kDiffer) return {Standing::kKnown, Evidence::kProfile};
      return {.standing = Standing::kDoubtful, .reason = fmt::format("it gave other values in {}{}", card, message)};
    case Outcome::kRefused:
    case Outcome::kFailed:
      return {Standing::kRefused, Evidence::kProfile,
              fmt::format("Evidence: {}, where it gave {}{}", card, trial.code, message), trial.code};
    case Outcome::kMissing:
    case Outcome::kCrashed:
    case Outcome::kTimedOut: break;
  }
  // These prove no refusal. The probe's own call may be at fault, and a client falls back from a missing operator.
  Verdict verdict = verdict_by_rules(op, soc.chip, trial.type);
  if (verdict.standing == Standing::kRefused) return verdict;
  return {.standing = Standing::kDoubtful,
          .reason = fmt::format("its outcome in {} is \"{}\"", card, name_of(trial.outcome))};
}

}  // namespace

bool has_operator(Chip chip, const Operator& op) { return std::ranges::count(op.missing_on, chip) == 0; }

std::vector<const CardRule*> rules_for(const Operator& op, Chip chip) {
  std::vector<const CardRule*> rules;
  for (const CardRule& rule : op.accepts) {
    if (rule.chips.has(chip)) rules.push_back(&rule);
  }
  if (std::ranges::find(rules, Claim::kRunsOnly, &CardRule::claim) != rules.end()) return rules;
  for (const CardRule& rule : op.accepts) {
    if (!rule.chips.has(chip) && rule.chips.has(Chip::kA2)) rules.push_back(&rule);
  }
  return rules;
}

std::string cited(const CardRule& rule) {
  const std::string_view name = name_of(rule.evidence);
  return *rule.citation != '\0' ? fmt::format("{} ({})", name, rule.citation) : std::string(name);
}

std::string grounds_of(const CardRule& rule, Chip chip) {
  std::string text = cited(rule);
  if (rule.lender != nullptr) text += " for " + lender_of(rule);
  if (!rule.chips.has(chip)) text += fmt::format(" on {}", name_of(Chip::kA2));
  return text;
}

Verdict verdict_by(const CardRule& rule, Chip chip) {
  if (rule.claim == Claim::kRefuses) return refusal(rule.evidence, "Evidence: " + grounds_of(rule, chip));
  const auto presumption = [](std::string reason) {
    return Verdict{Standing::kPresumed, Evidence::kNone, std::move(reason)};
  };
  if (!rule.chips.has(chip)) return presumption(fmt::format("presumed from {}", name_of(Chip::kA2)));
  if (rule.lender != nullptr) return presumption("presumed from " + lender_of(rule));
  if (rule.evidence == Evidence::kNone) return presumption("no evidence lists that type");
  return {Standing::kKnown, rule.evidence};
}

Verdict verdict_on(const Operator& op, const Soc& soc, DType type) {
  const Trial* trial = soc.profile ? soc.profile->find(op.function, type) : nullptr;
  Verdict verdict = trial != nullptr ? verdict_by_trial(op, soc, *trial) : verdict_by_rules(op, soc.chip, type);
  if (verdict.standing == Standing::kRefused || subject_types(op).has(type)) return verdict;
  const bool ran = trial != nullptr && trial->outcome == Outcome::kRan;
  return refusal(Evidence::kNone,
                 ran ? "The profile's card runs that type" : "Whether a card runs that type is not known");
}

TypeSet types_standing(const Operator& op, const Soc& soc, Standing best, Standing worst) {
  TypeSet types;
  for (const DType type : subject_types(op).members()) {
    const Standing standing = verdict_on(op, soc, type).standing;
    if (standing >= best && standing <= worst) types = types | type;
  }
  return types;
}

}  // namespace foothill::ops
