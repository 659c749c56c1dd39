// The words in which a table says what data types a card accepts. docs/cards.md says what follows from them.
//
// A rule is about the operator's subject, and names only types that Foothill computes. The lists of tested() and
// documented() are from the tests and pages of Huawei's PyTorch plug-in: Ascend/op-plugin and Ascend/pytorch.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>

#include "core/chip.h"
#include "core/dtype.h"
#include "core/evidence.h"

namespace foothill::ops {

enum class Claim : uint8_t {
  kRuns,      // these, and perhaps more
  kRunsOnly,  // these, and no others but those of another rule
  kRefuses,
};

// A further parameter of a combination of types.
struct Companion {
  const char* parameter = nullptr;
  TypeSet types{};
};

struct CardRule {
  Evidence evidence{};
  Claim claim{};
  TypeSet types{};
  const char* citation = "";     // a public report, or a client's name
  const char* lender = nullptr;  // the operator that the rule is really of, so that here it is only a presumption
  ChipSet chips{Chip::kA2, Chip::kA3};
  std::array<Companion, 2> companions{};
  bool lender_is_legacy = false;  // as the borrower then is

  constexpr CardRule on(ChipSet its_chips) const {
    CardRule rule = *this;
    rule.chips = its_chips;
    return rule;
  }
  constexpr CardRule with(const char* parameter, TypeSet its_types) const {
    CardRule rule = *this;
    rule.companions.at(companions[0].parameter != nullptr ? 1 + size_t{companions[1].parameter != nullptr} : 0) = {
        parameter, its_types};
    return rule;
  }
};

// The whole list that a card printed when it refused a call.
constexpr CardRule printed(TypeSet types, const char* report) {
  return {Evidence::kCardMessage, Claim::kRunsOnly, types, report};
}
constexpr CardRule refused(TypeSet types, const char* report) {
  return {Evidence::kCardMessage, Claim::kRefuses, types, report};
}
constexpr CardRule tested(TypeSet types) { return {Evidence::kPlugInTests, Claim::kRuns, types}; }
// With no types, all that the operator computes.
constexpr CardRule manual(TypeSet types = {}) { return {Evidence::kManual, Claim::kRunsOnly, types}; }
// Where its list was seen only in part.
constexpr CardRule manual_in_part(TypeSet types) { return {Evidence::kManual, Claim::kRuns, types}; }
// Cards run more than the plug-in's pages list, so those are a lower bound.
constexpr CardRule documented(TypeSet types) { return {Evidence::kPlugInDocs, Claim::kRuns, types}; }
constexpr CardRule sent(TypeSet types, const char* client) { return {Evidence::kClient, Claim::kRuns, types, client}; }
// Types with no evidence that must not be refused: they are likely to be on a list, or a real program needs them.
constexpr CardRule presumed(TypeSet types) { return {Evidence::kNone, Claim::kRuns, types}; }
// For a gradient or a variant. The catalog puts that operator's rules in its place.
constexpr CardRule like(const char* name) { return {.evidence = Evidence::kNone, .lender = name}; }

}  // namespace foothill::ops
