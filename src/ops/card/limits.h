// The words in which a body states a card's limits of shape and option. What a card is known to refuse is refused, and
// what is only past a documented limit is computed, and reported by check mode as not portable.
#pragma once

#include <string>
#include <string_view>

#include "core/evidence.h"
#include "ops/arguments.h"

namespace foothill::ops {

// How it is known that a card refuses something.
struct Refusal {
  Evidence evidence{};
  const char* citation = "";
  int code = ACLNN_ERR_PARAM_INVALID;   // the card's, where that is known
  ChipSet chips{Chip::kA2, Chip::kA3};  // that the evidence is about
};

constexpr Refusal reported(const char* report, int code = ACLNN_ERR_PARAM_INVALID) {
  return {Evidence::kCardMessage, report, code};
}

// "x has shape [2, 3]"
std::string shape_text(const In& x);

// "<found>, but on Ascend910B3 (Atlas A2) <rule>. Evidence: ..."
[[noreturn]] void refuse_as_card(const Refusal& refusal, const Soc& soc, std::string_view found, std::string_view rule);

// The limits that one document gives.
class Limits {
 public:
  constexpr explicit Limits(Evidence document) : document_(document) {}

  // "<found>, but by the manual <rule>"
  void note(std::string_view found, std::string_view rule) const;
  void note_if_above(std::string_view what, int64_t value, int64_t most) const;
  void note_unless_multiple(std::string_view what, int64_t value, int64_t unit) const;
  void note_if_strided(const In& x) const;
  void note_if_empty(const In& x) const;

 private:
  Evidence document_;
};

inline constexpr Limits kManualLimits(Evidence::kManual);
// From the pages of Huawei's PyTorch plug-in, in Ascend/op-plugin and Ascend/pytorch.
inline constexpr Limits kPlugInLimits(Evidence::kPlugInDocs);

}  // namespace foothill::ops
