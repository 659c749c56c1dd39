#include <algorithm>

#include "core/error.h"
#include "core/threads.h"
#include "ops/chapters.h"
#include "ops/elementwise/table.h"
#include "ops/legacy/families.h"

namespace foothill::ops {
namespace {

void take_signature(Operator& op) {
  if (op.parameters.empty()) op.parameters = op.body.signature;
  if (op.parameters.size() != op.body.signature.size()) {
    fail(ACLNN_ERR_INNER, "{} names {} parameters, but its function has {}", op.name, op.parameters.size(),
         op.body.signature.size());
  }
  for (size_t p = 0; p < op.parameters.size(); ++p) {
    const Parameter& declared = op.body.signature[p];
    Parameter& parameter = op.parameters[p];
    parameter.form = declared.form;
    parameter.optional = declared.optional;
    parameter.written = declared.written;
    parameter.as_scalars = declared.as_scalars;
    parameter.names_group = declared.names_group;
    if (!declared.is_input()) parameter.role = declared.role;
  }
}

// "InplaceNLLLoss2d" gives "nll_loss2d".
std::string header_for(std::string_view name) {
  if (name.starts_with("Inplace")) name.remove_prefix(std::string_view("Inplace").size());
  const auto is_upper = [&](size_t i) { return i < name.size() && name[i] >= 'A' && name[i] <= 'Z'; };
  std::string words;
  for (size_t i = 0; i < name.size(); ++i) {
    const bool after_digit = i > 0 && name[i - 1] <= '9';
    const bool starts_word = i + 1 < name.size() && name[i + 1] >= 'a';
    if (i > 0 && is_upper(i) && (starts_word || !(is_upper(i - 1) || after_digit))) words += '_';
    words += is_upper(i) ? static_cast<char>(name[i] - 'A' + 'a') : name[i];
  }
  return words;
}

size_t subject_of(const Operator& op) {
  const auto found = std::ranges::find_if(op.parameters, [](const Parameter& parameter) {
    return parameter.holds_tensors() && parameter.role != Role::kMask && !parameter.optional;
  });
  return static_cast<size_t>(found - op.parameters.begin());
}

// What a definition leaves unsaid.
Operator completed(Operator op) {
  if (op.body.is_composite()) take_signature(op);
  for (Parameter& parameter : op.parameters)
    parameter.may_be_on_host = parameter.may_be_on_host || (op.legacy && !parameter.written);
  if (!op.legacy && std::ranges::none_of(op.parameters, &Parameter::written))
    op.parameters.push_back(result("out", op.body.on_lists));
  if (op.body.on_lists) op.missing_on.insert(op.missing_on.begin(), {Chip::kTraining, Chip::kInference, Chip::kEdge});
  if (op.header.name.empty()) op.header = guessed(header_for(op.name).c_str());
  if (op.legacy) op.function = fmt::format("aclopCompileAndExecute({})", op.name);
  if (op.function.empty()) op.function = "aclnn" + op.name;
  op.subject = subject_of(op);
  for (CardRule& rule : op.accepts) {
    if (rule.evidence == Evidence::kManual && rule.types.empty())
      rule.types = listed_types(op, op.parameters[op.subject]);
  }
  return op;
}

// Its own rules, strongest first, and then those that like() borrows.
std::vector<CardRule> resolved_rules(const Operator& op, const std::vector<Operator>& all) {
  std::vector<CardRule> rules;
  for (const CardRule& rule : op.accepts) {
    if (rule.lender == nullptr)
      rules.insert(std::ranges::upper_bound(rules, rule.evidence, {}, &CardRule::evidence), rule);
  }
  for (const CardRule& reference : op.accepts) {
    if (reference.lender == nullptr) continue;
    const auto lender = std::ranges::find(all, reference.lender, &Operator::name);
    if (lender == all.end()) fail(ACLNN_ERR_INNER, "{} is like {}, which is no operator", op.name, reference.lender);
    for (CardRule rule : resolved_rules(*lender, all)) {
      rule.lender_is_legacy = op.legacy;
      if (rule.lender == nullptr) rule.lender = reference.lender;
      rule.companions = {};
      rules.push_back(rule);
    }
  }
  return rules;
}

Operator inplace_form(Operator op) {
  op.inplace_form_of = op.name;
  op.name.insert(0, "Inplace");
  op.function = "aclnn" + op.name;
  op.parameters[0].types = listed_types(op, op.parameters[0]) & listed_types(op, op.parameters.back());
  op.parameters.pop_back();
  op.parameters[0].name = "selfRef";
  op.parameters[0].written = true;
  return op;
}

std::vector<Operator> collect(bool legacy) {
  std::vector<Operator> all;
  const auto add = [&](std::span<const Family> families) {
    for (const Family family : families) {
      for (Operator& op : family()) {
        if (op.legacy != legacy) continue;
        all.push_back(completed(std::move(op)));
        if (all.back().has_inplace_form) all.push_back(inplace_form(all.back()));
      }
    }
  };
  for (const Chapter& chapter : chapters()) add(chapter.families);
  if (legacy) {
    add(kAdapterFamilies);
    std::ranges::sort(all, {}, &Operator::name);
    if (const auto twin = std::ranges::adjacent_find(all, {}, &Operator::name); twin != all.end())
      fail(ACLNN_ERR_INNER, "the legacy operator {} is defined twice", twin->name);
  }
  std::vector<std::vector<CardRule>> rules;
  rules.reserve(all.size());
  for (const Operator& op : all) rules.push_back(resolved_rules(op, all));
  for (size_t i = 0; i < all.size(); ++i) all[i].accepts = std::move(rules[i]);
  return all;
}

// Never destroyed: queued tasks point to the names.
const std::vector<Operator>& collect_for_good(bool legacy) {
  auto operators = std::make_unique<std::vector<Operator>>();
  // A family's table is built on the stack.
  const auto fill = [&] { *operators = collect(legacy); };
  has_ample_stack() ? fill() : run_on_own_thread(fill);
  return *operators.release();
}

}  // namespace

size_t Operator::place_of(std::string_view parameter) const {
  const auto found = std::ranges::find(parameters, parameter, &Parameter::name);
  if (found == parameters.end()) fail(ACLNN_ERR_INNER, "{} has no parameter {}", name, parameter);
  return static_cast<size_t>(found - parameters.begin());
}

const std::vector<Operator>& catalog() {
  static const auto& all = collect_for_good(false);
  return all;
}

const std::vector<Operator>& legacy_catalog() {
  static const auto& all = collect_for_good(true);
  return all;
}

const Operator* find_legacy(std::string_view name) {
  const auto found = std::ranges::lower_bound(legacy_catalog(), name, std::less(), &Operator::name);
  return found != legacy_catalog().end() && found->name == name ? &*found : nullptr;
}

}  // namespace foothill::ops
