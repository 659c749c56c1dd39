// Weighs the evidence on whether a chip runs an operator in one data type.
#pragma once

#include <string>
#include <vector>

#include "ops/operator.h"

namespace foothill::ops {

// From the best to the worst.
enum class Standing : uint8_t {
  kKnown,
  kPresumed,  // it runs, but the portability report counts it as unproven
  kDoubtful,  // it runs, and check mode reports it as not portable
  kRefused,
};

struct Verdict {
  Standing standing{};
  Evidence evidence = Evidence::kNone;  // that it runs, or that a card refuses it
  std::string reason{};                 // for a type that is not known to run
  int code = ACLNN_ERR_PARAM_INVALID;   // of a refusal
};

bool has_operator(Chip chip, const Operator& op);
// Those that Foothill computes.
inline TypeSet subject_types(const Operator& op) {
  return op.has_subject() ? listed_types(op, op.parameters[op.subject]) : TypeSet();
}

// For the subject in that type. A type that Foothill does not compute is refused.
Verdict verdict_on(const Operator& op, const Soc& soc, DType type);
// The types whose verdict is from `best` to `worst`.
TypeSet types_standing(const Operator& op, const Soc& soc, Standing best, Standing worst);

// The chip's own rules, strongest first, and then A2's unless it has a whole list of its own.
std::vector<const CardRule*> rules_for(const Operator& op, Chip chip);
// "a card's message (owner/repo#7)".
std::string cited(const CardRule& rule);
// That, and whose rule it is if it is borrowed.
std::string grounds_of(const CardRule& rule, Chip chip);
// Of a rule of the chip that lists the type.
Verdict verdict_by(const CardRule& rule, Chip chip);

}  // namespace foothill::ops
