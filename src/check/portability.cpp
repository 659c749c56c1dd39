#include "check/portability.h"

#include <cctype>

#include "core/json_text.h"
#include "core/settings.h"

namespace foothill::check {
namespace {

// A note without its sizes and addresses, which may differ at each turn of a loop.
std::string wording_of(std::string_view note) {
  std::string wording;
  bool in_number = false;
  for (const char letter : note) {
    const auto code = static_cast<unsigned char>(letter);
    in_number = (in_number ? std::isalnum(code) : std::isdigit(code)) != 0;
    if (!in_number) wording += letter;
  }
  return wording;
}

nlohmann::json record_of(std::string_view chip, const Proof& proof, const Site* site) {
  return {{"chip", chip}, {"operator", site->call}, {"types", proof.types}, {"evidence", proof.evidence}};
}

}  // namespace

Portability::Portability(Sites& sites, Reporter& reporter)
    : sites_(sites), reporter_(reporter), requires_proof_(environment(kRequireProvenVariable) == "1") {}

bool Portability::add(std::string_view chip, const Proof& proof, const std::string& note, const Site* site) {
  const std::tuple call(static_cast<const void*>(site->call), proof.evidence, std::string_view(proof.types), chip);
  auto found = calls_.find(call);
  const bool is_new = found == calls_.end();
  if (is_new) found = calls_.try_emplace(Call(call)).first;
  if (proof.evidence != Evidence::kNone && note.empty()) {
    // If this is not its first use, the log has the call already.
    if (is_new) reporter_.log(record_of(chip, proof, site));
    return false;
  }
  const auto [doubt, is_first] = found->second.insert({site, wording_of(note)});
  if (is_first && reporter_.has_log()) log_doubt(chip, proof, note, site);
  if (!requires_proof_) return false;
  const std::string subject = fmt::format("{} ({}) is not known to run on {}", site->call, proof.types, chip);
  return reporter_.report(kUnproven, fmt::format("{}: {}", subject, note.empty() ? proof.gap : note),
                          {{site, "was called"}}, subject + doubt->second);
}

void Portability::log_doubt(std::string_view chip, const Proof& proof, const std::string& note, const Site* site) {
  const UsersLine line = sites_.users_line(site);
  nlohmann::json record = record_of(chip, proof, site);
  record["place"] = json_of(line.frame);
  record["place"]["near"] = line.is_near;
  record["place"]["through"] = line.through ? json_of(*line.through) : nullptr;
  record["not_portable"] = !note.empty();
  record["suppressed"] = reporter_.is_suppressed(kUnproven, {{site, "was called"}});
  if (!logged_.insert(json_text(record) + wording_of(note)).second) return;
  record["reason"] = note.empty() ? proof.gap : note;
  reporter_.log(std::move(record));
}

}  // namespace foothill::check
