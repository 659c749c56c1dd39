#include "describe_cards.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/profile.h"
#include "core/table_text.h"
#include "ops/card/verdict.h"

namespace foothill::tools {
namespace {

using namespace ops;

std::string chips_in(const Operator& op, ChipSet chips) {
  std::vector<std::string_view> names;
  size_t having = 0;
  for (const Chip chip : kChips) {
    if (!has_operator(chip, op)) continue;
    ++having;
    if (chips.has(chip)) names.push_back(name_of(chip));
  }
  return names.size() == having ? "every chip that has it" : fmt::to_string(fmt::join(names, ", "));
}

std::string line_of(const Operator& op, const CardRule& rule) {
  constexpr std::array kVerbs{"runs in", "has the list", "is refused in"};
  std::string line =
      fmt::format("By {}, on {}: {} {} {}", cited(rule), chips_in(op, rule.chips), op.parameters[op.subject].name,
                  kVerbs[static_cast<size_t>(rule.claim)], to_text(rule.types & subject_types(op)));
  for (const Companion& companion : rule.companions) {
    if (companion.parameter != nullptr)
      line += fmt::format("; {} in {}", companion.parameter, to_text(companion.types));
  }
  return line;
}

}  // namespace

std::vector<std::string> rule_lines(const Operator& op) {
  std::vector<std::string> lines;
  for (const CardRule& rule : op.accepts) {
    if (rule.lender != nullptr) {
      const std::string line = fmt::format("Presumed to take the types of {}", rule.lender);
      if (std::ranges::find(lines, line) == lines.end()) lines.push_back(line);
    } else if (rule.evidence != Evidence::kNone && !(rule.types & subject_types(op)).empty()) {
      lines.push_back(line_of(op, rule));
    }
  }
  if (lines.empty()) lines.emplace_back("No list of the types that a card takes is known");
  for (const std::string_view limit : lines_in(op.limits)) lines.push_back(fmt::format("Limit: {}", limit));
  return lines;
}

std::string verdicts_line(const Operator& op, const Soc& soc, Standing best) {
  constexpr std::array kWords{"known", "presumed", "not portable", "refused"};
  std::vector<std::string> parts;
  for (auto s = static_cast<size_t>(best); s < kWords.size(); ++s) {
    const TypeSet types = types_standing(op, soc, static_cast<Standing>(s), static_cast<Standing>(s));
    if (!types.empty()) parts.push_back(fmt::format("{} in {}", kWords[s], to_text(types)));
  }
  if (parts.empty()) return "";
  return fmt::format("So on {}{}, {} is {}", soc.name, soc.profile ? " with the profile of " + soc.profile->chip : "",
                     op.parameters[op.subject].name, fmt::join(parts, "; "));
}

std::string evidence_table(const Soc& soc) {
  std::array<size_t, kEvidenceNames.size()> operators{};
  std::array<size_t, kEvidenceNames.size()> pairs{};
  for (const Operator& op : catalog()) {
    Evidence strongest = Evidence::kNone;
    for (const DType type : subject_types(op).members()) {
      const Verdict verdict = verdict_on(op, soc, type);
      if (verdict.standing == Standing::kRefused) continue;
      ++pairs[static_cast<size_t>(verdict.evidence)];
      strongest = std::min(strongest, verdict.evidence);
    }
    ++operators[static_cast<size_t>(strongest)];
  }
  std::string table =
      "| Evidence | Operators whose strongest it is | Pairs of an operator and a type that run on it "
      "|\n|---|---|---|\n";
  for (auto e = static_cast<size_t>(Evidence::kCardMessage); e < kEvidenceNames.size(); ++e)
    table += fmt::format("| {} | {} | {} |\n", kEvidenceNames[e], operators[e], pairs[e]);
  return table;
}

}  // namespace foothill::tools
