#include "check/portability.h"

#include <cctype>

#include "core/json_text.h"
#include "core/settings.h"

namespace foothill::check {
namespace {

nlohmann::json record_of(std::string_view chip, const Proof& proof, const Site* site) {
  return {{"chip", chip}, {"operator", site->call}, {"types", proof.types}, {"evidence", proof.evidence}};
}

}  // namespace

Note::Note(std::string message) : text(std::move(message)) {
  bool in_word = false;
  bool in_number = false;  // a word that starts with a digit, as 0x7f does and FLOAT16 does not
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    if (!in_word) in_number = std::isdigit(code) != 0;
    in_word = std::isalnum(code) != 0;
    if (!in_word || !in_number) wording += letter;
  }
}

Portability::Portability(Sites& sites, Reporter& reporter)
    : sites_(sites), reporter_(reporter), requires_proof_(environment(kRequireProvenVariable) == "1") {}

bool Portability::add(std::string_view chip, const Proof& proof, const std::vector<Note>& notes, const Site* site) {
  const std::tuple call(static_cast<const void*>(site->call), proof.evidence, std::string_view(proof.types), chip);
  auto found = calls_.find(call);
  const bool is_new = found == calls_.end();
  if (is_new) found = calls_.try_emplace(Call(call)).first;
  if (proof.evidence != Evidence::kNone && notes.empty()) {
    // If this is not its first use, the log has the call already.
    if (is_new) reporter_.log(record_of(chip, proof, site));
    return false;
  }
  if (notes.empty()) return add_doubt(found->second, chip, proof, Note(""), site);
  bool made_error = false;
  for (const Note& note : notes) made_error = add_doubt(found->second, chip, proof, note, site) || made_error;
  return made_error;
}

bool Portability::add_doubt(Doubts& doubts, std::string_view chip, const Proof& proof, const Note& note,
                            const Site* site) {
  const bool is_first = doubts.insert({site, note.wording}).second;
  if (is_first && reporter_.has_log()) log_doubt(chip, proof, note, site);
  if (!requires_proof_) return false;
  const std::string subject = fmt::format("{} ({}) is not known to run on {}", site->call, proof.types, chip);
  return reporter_.report(kUnproven, fmt::format("{}: {}", subject, note.text.empty() ? proof.gap : note.text),
                          {{site, "was called"}}, subject + note.wording);
}

void Portability::log_doubt(std::string_view chip, const Proof& proof, const Note& note, const Site* site) {
  const UsersLine line = sites_.users_line(site);
  nlohmann::json record = record_of(chip, proof, site);
  record["place"] = json_of(line.frame);
  record["place"]["near"] = site->near != nullptr;
  record["place"]["through"] = line.through ? json_of(*line.through) : nullptr;
  record["not_portable"] = !note.text.empty();
  record["suppressed"] = reporter_.is_suppressed(kUnproven, {{site, "was called"}});
  record["wording"] = note.wording;
  if (!logged_.insert(json_text(record)).second) return;
  record["reason"] = note.text.empty() ? proof.gap : note.text;
  reporter_.log(std::move(record));
}

}  // namespace foothill::check
