#include "ops/card/limits.h"

#include "core/error.h"
#include "lower/values/effects.h"
#include "ops/card/verdict.h"

namespace foothill::ops {

std::string shape_text(const In& x) { return fmt::format("{} has shape {}", x.name(), to_text(x.shape())); }

void refuse_as_card(const Refusal& refusal, const Soc& soc, std::string_view found, std::string_view rule) {
  const CardRule grounds{.evidence = refusal.evidence, .citation = refusal.citation, .chips = refusal.chips};
  fail(refusal.code, "{}, but on {} ({}) {}. Evidence: {}", found, soc.name, name_of(soc.chip), rule,
       grounds_of(grounds, soc.chip));
}

void Limits::note(std::string_view found, std::string_view rule) const {
  note_not_portable(fmt::format("{}, but by {} {}", found, name_of(document_), rule));
}

void Limits::note_if_above(std::string_view what, int64_t value, int64_t most) const {
  if (value > most) note(fmt::format("{} is {}", what, value), fmt::format("it is at most {}", most));
}

void Limits::note_unless_multiple(std::string_view what, int64_t value, int64_t unit) const {
  if (value % unit != 0) note(fmt::format("{} is {}", what, value), fmt::format("it is a multiple of {}", unit));
}

void Limits::note_if_strided(const In& x) const {
  if (!x.contiguous()) note(x.name() + " is not contiguous", "this operator takes no such tensor");
}

void Limits::note_if_empty(const In& x) const {
  if (x.count() == 0) note(x.name() + " is empty", "this operator takes no such tensor");
}

}  // namespace foothill::ops
