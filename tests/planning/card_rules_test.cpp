// How evidence is weighed, on operators made for the purpose, and what every rule in the catalog keeps to.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/profile.h"
#include "ops/card/verdict.h"
#include "ops/type_sets.h"

namespace foothill::ops {
namespace {

using enum Standing;

const Soc kOfA2{"Ascend910B3", Chip::kA2};
const Soc kOfTraining{"Ascend910A", Chip::kTraining};

Operator accepting(std::vector<CardRule> rules) {
  Operator op;
  op.function = "aclnnTried";
  op.parameters = {{"self", Form::kTensor, Role::kOperand}};
  op.computes = kUsualTypes;
  op.accepts = std::move(rules);
  return op;
}

// Each type that is computed and not named here is refused.
void expect_standings(const Operator& op, const Soc& soc, TypeSet known, TypeSet presumed, TypeSet doubtful) {
  EXPECT_EQ(to_text(types_standing(op, soc, kKnown, kKnown)), to_text(known));
  EXPECT_EQ(to_text(types_standing(op, soc, kPresumed, kPresumed)), to_text(presumed));
  EXPECT_EQ(to_text(types_standing(op, soc, kDoubtful, kDoubtful)), to_text(doubtful));
}

constexpr TypeSet kHalfAndFloat{kFloat16, kFloat};
constexpr TypeSet kCoinTosses{kDouble, kComplex64, kComplex128, kInt8, kUInt8};

TEST(CardRules, ADocumentedListIsALowerBound) {
  expect_standings(accepting({documented(kHalfAndFloat | kInt64)}), kOfA2, kHalfAndFloat | kInt64, {kBFloat16},
                   kCoinTosses);
  expect_standings(accepting({documented({kFloat, kDouble})}), kOfA2, {kFloat, kDouble}, {},
                   kCoinTosses.without(kDouble));
}

TEST(CardRules, AWholeListLeavesNoDoubt) {
  expect_standings(accepting({manual(kHalfAndFloat)}), kOfA2, kHalfAndFloat, {}, {});
  expect_standings(accepting({tested({kBool}), manual(kHalfAndFloat), presumed({kInt8})}), kOfA2, kHalfAndFloat | kBool,
                   {kInt8}, {});
  const Verdict verdict = verdict_on(accepting({printed(kFloats, "some/project#7")}), kOfA2, kDouble);
  EXPECT_EQ(verdict.standing, kRefused);
  EXPECT_EQ(verdict.code, 161002);
  EXPECT_THAT(verdict.reason, testing::HasSubstr("a card's message (some/project#7)"));
}

TEST(CardRules, WeakerEvidenceThanAWholeListIsOnlyAPresumption) {
  const Operator op = accepting({manual({kFloat}), documented(kHalfAndFloat), sent({kInt8}, "a client")});
  expect_standings(op, kOfA2, {kFloat}, {kFloat16, kInt8}, {});
}

TEST(CardRules, TestsAndClientsAloneRefuseNothing) {
  constexpr TypeSet kWiderIntegers{kBool, kInt16, kInt32, kInt64};
  expect_standings(accepting({}), kOfA2, {}, kFloats | kWiderIntegers, kCoinTosses);
  expect_standings(accepting({tested({kFloat}), sent({kFloat16}, "a client")}), kOfA2, kHalfAndFloat,
                   kWiderIntegers | kBFloat16, kCoinTosses);
}

TEST(CardRules, ARefusalThatWasSeenOutranksAPage) {
  const Operator op = accepting({refused(kComplexTypes, "some/project#7"), documented(kUsualTypes)});
  expect_standings(op, kOfA2, kRealTypes, {}, {});
}

TEST(CardRules, AnotherChipOnlyBorrowsThoseOfA2) {
  const Operator op = accepting({manual(kFloats)});
  expect_standings(op, kOfTraining, {}, kHalfAndFloat, {});
  expect_standings(op, {"Ascend950PR", Chip::kAscend950}, {}, kFloats, {});
  expect_standings(accepting({printed({kFloat16}, "some/project#7").on(kOlderChips), manual(kFloats)}), kOfTraining,
                   {kFloat16}, {}, {});
}

TEST(CardRules, AProfileOutranksThemAll) {
  Operator op = accepting({printed(kFloats | kInt8 | kInt16, "some/project#7")});
  Soc soc = kOfTraining;
  soc.profile = std::make_shared<Profile>(Profile::parse(head_of({.chip = "mine"}) +
                                                             "aclnnTried,BFLOAT16,ran,0,agree\n"
                                                             "aclnnTried,INT64,ran,0,unchecked\n"
                                                             "aclnnTried,DOUBLE,ran,0,differ\n"
                                                             "aclnnTried,UINT64,ran,0,unchecked\n"
                                                             "aclnnTried,FLOAT,refused,561103,unchecked,no {} kernel\n"
                                                             "aclnnTried,INT8,crashed,0,unchecked\n"
                                                             "aclnnTried,INT16,missing,0,unchecked\n"
                                                             "aclnnTried,INT32,timed-out,0,unchecked\n",
                                                         ""));
  expect_standings(op, soc, {kBFloat16, kInt64}, {kFloat16}, {kDouble, kInt8, kInt16});
  EXPECT_EQ(verdict_on(op, soc, kFloat).code, 561103);
  EXPECT_THAT(verdict_on(op, soc, kFloat).reason, testing::EndsWith("no {} kernel"));
  EXPECT_THAT(verdict_on(op, soc, kUInt64).reason, testing::HasSubstr("The profile's card runs that type"));
  op.missing_on = {Chip::kTraining};
  expect_standings(op, soc, {kBFloat16, kInt64}, {}, {kDouble});
}

TEST(CardRules, InTheCatalogAreConsistent) {
  for (const Operator& op : catalog()) {
    SCOPED_TRACE(op.name);
    const Soc soc = has_operator(Chip::kA2, op) ? kOfA2 : Soc{"Ascend910_9391", Chip::kA3};
    EXPECT_FALSE(types_standing(op, soc, kKnown, kPresumed).empty());
    if (!op.inplace_form_of.empty()) continue;
    const std::vector<const CardRule*> rules = rules_for(op, Chip::kA2);
    const auto whole = std::ranges::find(rules, Claim::kRunsOnly, &CardRule::claim);
    for (const CardRule& rule : op.accepts) {
      if (rule.lender != nullptr) continue;
      EXPECT_FALSE(rule.types.empty());
      EXPECT_EQ(to_text(rule.types.without(listed_types(op, op.parameters[op.subject]))), "") << "are not computed";
      EXPECT_EQ(*rule.citation != '\0', rule.evidence == Evidence::kCardMessage || rule.evidence == Evidence::kClient);
      for (const Companion& companion : rule.companions) {
        if (companion.parameter == nullptr) continue;
        EXPECT_TRUE(op.parameters[op.place_of(companion.parameter)].name == std::string(companion.parameter));
      }
      if (whole == rules.end() || (*whole)->evidence != Evidence::kCardMessage || !rule.chips.has(Chip::kA2)) continue;
      EXPECT_EQ(to_text(rule.types.without((*whole)->types)), "") << "are added to a list that a card printed";
    }
  }
}

}  // namespace
}  // namespace foothill::ops
