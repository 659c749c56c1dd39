#include "ops/card/judge.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/profile.h"
#include "lower/values/effects.h"
#include "ops/card/verdict.h"
#include "ops/checks.h"
#include "ops/type_sets.h"

namespace foothill::ops {
namespace {

// A type among a call's arguments, and the first place that has it.
struct Occurrence {
  size_t parameter;
  size_t member;
  const TypeInfo* info;
};

std::vector<Occurrence> types_of(const Call& call, size_t p) {
  std::vector<Occurrence> found;
  const auto add = [&](size_t member, const TypeInfo* info) {
    if (info != nullptr && std::ranges::find(found, info, &Occurrence::info) == found.end())
      found.push_back({p, member, info});
  };
  for (size_t m = 0; m < call[p].tensors.size(); ++m) add(m, &call[p].tensors[m]->info());
  for (size_t m = 0; m < call[p].scalars.size(); ++m) add(m, call[p].scalars[m]->info);
  if (call.parameter(p).form == Form::kDataType) add(0, find_type(static_cast<int>(call[p].integer)));
  return found;
}

class Judge {
 public:
  explicit Judge(const Call& call) : call_(call), op_(call.op) {}

  Proof proof() {
    const std::vector<Occurrence> subjects =
        op_.has_subject() ? types_of(call_, op_.subject) : std::vector<Occurrence>();
    if (subjects.empty()) require_operator();
    for (const Occurrence& subject : subjects) judge_subject(subject);
    if (!has_bfloat16(call_.soc.chip)) require_no_bfloat16();
    if (!call_.checking || subjects.empty()) return {};
    for (size_t p = 0; p < call_.size(); ++p) judge_other_tensor(p, subjects.front());
    return {tensor_types(), worst_.standing == Standing::kKnown ? worst_.evidence : Evidence::kNone, worst_.reason};
  }

 private:
  std::string chip() const { return fmt::format("{} ({})", call_.soc.name, name_of(call_.soc.chip)); }
  std::string found(const Occurrence& x) const {
    return fmt::format("{} is {}", label(call_.parameter(x.parameter), x.member), x.info->name);
  }

  void take(const Occurrence& x, Verdict verdict) {
    if (verdict.standing == Standing::kDoubtful) {
      verdict.reason = fmt::format("{}, but {}", found(x), verdict.reason);
      note_not_portable(verdict.reason);
    }
    if (std::pair(verdict.standing, verdict.evidence) > std::pair(worst_.standing, worst_.evidence))
      worst_ = std::move(verdict);
  }

  void require_operator() const {
    if (has_operator(call_.soc.chip, op_)) return;
    refuse("{} does not have this operator, by the vendor's documents; FOOTHILL_SOC picks the chip", chip());
  }

  [[noreturn]] void refuse_subject(const Occurrence& subject, const Verdict& verdict) const {
    if (verdict.evidence == Evidence::kNone) {
      refuse("{}, but for Foothill to compute it, it must be one of {}. {}", found(subject),
             to_text(subject_types(op_)), verdict.reason);
    }
    const TypeSet accepted = types_standing(op_, call_.soc, Standing::kKnown, Standing::kPresumed);
    const TypeSet doubtful = types_standing(op_, call_.soc, Standing::kDoubtful, Standing::kDoubtful);
    if ((accepted | doubtful).empty()) {
      if (verdict.evidence != Evidence::kProfile) require_operator();
      fail(verdict.code, "{}, but {} runs this operator in no type. {}", found(subject), chip(), verdict.reason);
    }
    const std::string perhaps = accepted.empty() || doubtful.empty() ? "" : ", or perhaps " + to_text(doubtful);
    fail(verdict.code, "{}, but on {} it must be one of {}{}. {}", found(subject), chip(),
         to_text(accepted.empty() ? doubtful : accepted), perhaps, verdict.reason);
  }

  void judge_subject(const Occurrence& subject) {
    Verdict verdict = verdict_on(op_, call_.soc, subject.info->type);
    if (verdict.standing == Standing::kRefused) refuse_subject(subject, verdict);
    take(subject, std::move(verdict));
    if (std::ranges::any_of(op_.accepts, [](const CardRule& rule) { return rule.companions[0].parameter != nullptr; }))
      judge_combination(subject);
  }

  // The first argument that is outside the rule's combination, and what the rule lists for it.
  std::optional<std::pair<Occurrence, TypeSet>> misfit(const CardRule& rule) const {
    for (const Companion& companion : rule.companions) {
      if (companion.parameter == nullptr) continue;
      for (const Occurrence& x : types_of(call_, op_.place_of(companion.parameter))) {
        if (!companion.types.has(x.info->type)) return std::pair(x, companion.types);
      }
    }
    return std::nullopt;
  }

  // A profile has one combination for each type of the subject, so the others are left to the rules.
  void judge_combination(const Occurrence& subject) {
    std::vector<const CardRule*> rules = rules_for(op_, call_.soc.chip);
    std::erase_if(rules, [&](const CardRule* rule) {
      return rule->claim == Claim::kRefuses || !rule->types.has(subject.info->type);
    });
    for (const CardRule* rule : rules) {
      if (misfit(*rule)) continue;
      if (rule != rules.front()) take(subject, verdict_by(*rule, call_.soc.chip));
      return;
    }
    const auto outside = rules.empty() ? std::nullopt : misfit(*rules.front());
    if (!outside) return;
    const auto& [x, listed] = *outside;
    const std::string beside = fmt::format("with {} of {}", call_.parameter(op_.subject).name, subject.info->name);
    const std::string grounds = grounds_of(*rules.front(), call_.soc.chip);
    if (rules.front()->claim == Claim::kRunsOnly)
      refuse("{}, but {} on {} it must be one of {}. Evidence: {}", found(x), beside, chip(), to_text(listed), grounds);
    take(x, {.standing = Standing::kDoubtful,
             .reason = fmt::format("{} only {} is known to run, by {}", beside, to_text(listed), grounds)});
  }

  void require_no_bfloat16() const {
    const Trial* trial = call_.soc.profile ? call_.soc.profile->find(op_.function, DType::kBFloat16) : nullptr;
    if (trial != nullptr && trial->outcome == Outcome::kRan) return;
    for (size_t p = 0; p < call_.size(); ++p) {
      const TypeSet listed = listed_types(op_, call_.parameter(p));
      if (call_.parameter(p).bfloat16_on_any_chip || !listed.has(DType::kBFloat16)) continue;
      for (const Occurrence& x : types_of(call_, p)) {
        if (x.info->type != DType::kBFloat16) continue;
        refuse("{}, but on {} it must be one of {}. Evidence: the manual, by which this chip has no BFLOAT16", found(x),
               chip(), to_text(listed.without(DType::kBFloat16)));
      }
    }
  }

  bool is_companion(size_t p) const {
    return std::ranges::any_of(op_.accepts, [&](const CardRule& rule) {
      return std::ranges::any_of(rule.companions, [&](const Companion& companion) {
        return companion.parameter != nullptr && op_.place_of(companion.parameter) == p;
      });
    });
  }

  // The evidence is about the subject, so another tensor's type is never refused on it.
  void judge_other_tensor(size_t p, const Occurrence& subject) {
    const Parameter& parameter = call_.parameter(p);
    if (p == op_.subject || !parameter.holds_tensors() || !parameter.types.empty() || is_companion(p)) return;
    // An in-place form's subject has fewer types than its other inputs.
    const Operator& plain = op_.plain_form();
    TypeSet judged = subject_types(plain);
    // Only a wide result is the caller's choice. Others follow from the operator, as a comparison's BOOL does.
    if (!parameter.is_input()) judged = judged & (kComplexTypes | kDouble);
    for (const Occurrence& x : types_of(call_, p)) {
      if (x.info == subject.info || !judged.has(x.info->type)) continue;
      Verdict verdict = verdict_on(plain, call_.soc, x.info->type);
      if (verdict.standing == Standing::kRefused) {
        verdict = {.standing = Standing::kDoubtful,
                   .reason = fmt::format("{} is refused in that type", call_.parameter(op_.subject).name)};
      }
      take(x, std::move(verdict));
    }
  }

  std::string tensor_types() const {
    std::vector<std::string_view> names;
    const auto add_those_of = [&](size_t p) {
      for (const Tensor* tensor : call_[p].tensors) {
        if (std::ranges::find(names, tensor->info().name) == names.end()) names.push_back(tensor->info().name);
      }
    };
    add_those_of(op_.subject);
    for (size_t p = 0; p < call_.size(); ++p) add_those_of(p);
    return fmt::to_string(fmt::join(names, ", "));
  }

  const Call& call_;
  const Operator& op_;
  Verdict worst_{Standing::kKnown, Evidence::kProfile};
};

}  // namespace

Proof judge_types(const Call& call) { return Judge(call).proof(); }

}  // namespace foothill::ops
