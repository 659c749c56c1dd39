#include "portability.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <vector>

namespace foothill::tools {
namespace {

using nlohmann::json;
using NamedCall = PortabilityReport::Calls::value_type;

constexpr size_t kMostCallsShown = 8;
// Of a list that has to be cut, so that one reason cannot crowd out the others.
constexpr size_t kMostForOneReason = 3;
constexpr size_t kMostLinesOfCall = 2;

// The place that speaks for an unproven call.
const json& chief_place(const DistinctCall& call) { return call.places.begin()->second; }

std::map<Evidence, size_t> known_by_evidence(const PortabilityReport::Calls& calls) {
  std::map<Evidence, size_t> counts;
  for (const auto& [name, call] : calls) {
    if (call.places.empty()) ++counts[call.evidence];
  }
  return counts;
}

size_t count_suppressed(const PortabilityReport::Calls& calls) {
  return static_cast<size_t>(std::ranges::count_if(calls, [](const NamedCall& named) {
    return !named.second.places.empty() && chief_place(named.second).at("suppressed") == true;
  }));
}

std::string short_path(const std::string& file) {
  constexpr std::string_view kPackages = "-packages/";
  if (const size_t at = file.rfind(kPackages); at != std::string::npos) return file.substr(at + kPackages.size());
  std::error_code removed;
  const std::string here = std::filesystem::current_path(removed).string() + '/';
  return here != "/" && file.starts_with(here) ? file.substr(here.size()) : file;
}

// With its parameters and a template's arguments, a C++ name can fill several lines.
std::string short_name(std::string_view function) {
  std::string name;
  int depth = 0;
  for (const char letter : function) {
    if (letter == '<' || letter == '(') ++depth;
    if (depth == 0) name += letter;
    if (depth > 0 && (letter == '>' || letter == ')')) --depth;
  }
  return name;
}

std::string text_of_frame(const json& frame) {
  const std::string file = frame.at("file");
  if (!file.empty()) return fmt::format("{}:{}", short_path(file), frame.at("line").get<int>());
  const std::string function = frame.at("function");
  const std::string module = frame.at("module");
  return function.empty() ? module : fmt::format("{} in {}", short_name(function), module);
}

// The places where a call was unproven for one reason, whatever the sizes in it.
struct Doubt {
  const NamedCall* call = nullptr;
  std::vector<const json*> places;
};

// Suppressed places are left out, and so are those without a note if others have one.
std::map<std::string, Doubt> doubts_of(const NamedCall& named) {
  std::map<std::string, Doubt> by_wording;
  for (const auto& [key, place] : named.second.places) {
    if (place.at("suppressed") == true || place.at("not_portable") != chief_place(named.second).at("not_portable"))
      break;
    Doubt& doubt = by_wording[std::get<std::tuple_size_v<DistinctCall::PlaceKey> - 1>(key)];
    doubt.call = &named;
    doubt.places.push_back(&place);
  }
  return by_wording;
}

std::string text_of_places(const std::vector<const json*>& places) {
  const json& chief = *places[0];
  std::vector<std::string> lines;
  lines.reserve(places.size());
  for (const json* place : places)
    lines.push_back(fmt::format("{} {}", place->at("near") == true ? "near" : "at", text_of_frame(*place)));
  lines.erase(std::unique(lines.begin(), lines.end()), lines.end());
  if (!chief.at("through").is_null()) lines[0] += fmt::format(" (through {})", text_of_frame(chief.at("through")));
  if (const size_t all = lines.size(); all > kMostLinesOfCall + 1) {
    lines.resize(kMostLinesOfCall);
    lines.push_back(fmt::format("and at {} more lines", all - kMostLinesOfCall));
  }
  return fmt::format("{}", fmt::join(lines, ", "));
}

struct Reason {
  bool not_portable;
  std::string text;
  std::vector<Doubt> calls;
};

// A call is under each of its reasons. The doubtful come first, and of each sort those with the most calls.
std::vector<Reason> reasons_of(const PortabilityReport::Calls& calls) {
  std::map<std::pair<bool, std::string>, std::vector<Doubt>> groups;
  for (const NamedCall& named : calls) {
    for (const auto& [wording, doubt] : doubts_of(named)) {
      const json& place = *doubt.places[0];
      groups[{place.at("not_portable").get<bool>(), place.at("reason").get<std::string>()}].push_back(doubt);
    }
  }
  std::vector<Reason> reasons;
  reasons.reserve(groups.size());
  for (auto& [key, members] : groups) reasons.push_back({key.first, key.second, std::move(members)});
  std::ranges::sort(reasons, {}, [](const Reason& each) {
    return std::tuple(!each.not_portable, -std::ssize(each.calls), each.calls[0].call->first, each.text);
  });
  return reasons;
}

std::string list_of(const std::vector<Reason>& reasons, size_t suppressed, std::string_view json_option) {
  size_t listed = 0;
  size_t doubtful = 0;
  for (const Reason& reason : reasons) {
    listed += reason.calls.size();
    if (reason.not_portable) doubtful += reason.calls.size();
  }
  std::string text;
  size_t shown = 0;
  for (const Reason& reason : reasons) {
    if (shown == kMostCallsShown || (!reason.not_portable && shown < doubtful)) break;
    const size_t all = reason.calls.size();
    const bool is_cut = (reason.not_portable ? doubtful : listed) > kMostCallsShown;
    const size_t count = std::min({all, kMostCallsShown - shown, is_cut ? kMostForOneReason : all});
    text += fmt::format("  {}{}: {}\n", reason.not_portable ? "not portable" : "unproven",
                        count < all ? fmt::format(" ({} calls)", all) : "", reason.text);
    for (size_t c = 0; c < count; ++c) {
      const auto& [name, types] = reason.calls[c].call->first;
      text += fmt::format("    {} ({}) {}\n", name, types, text_of_places(reason.calls[c].places));
    }
    shown += count;
  }
  std::vector<std::string> rest;
  if (listed > shown) {
    rest.push_back(fmt::format("{} more{}", listed - shown,
                               doubtful > shown ? fmt::format(" ({} not portable)", doubtful - shown) : ""));
  }
  if (suppressed > 0) rest.push_back(fmt::format("{} suppressed", suppressed));
  if (!rest.empty()) text += fmt::format("  and {}; {} FILE lists every call\n", fmt::join(rest, " and "), json_option);
  return text;
}

}  // namespace

bool PortabilityReport::add(const json& record) {
  if (!record.contains("operator")) return false;
  DistinctCall& call = chips_[record.at("chip").get<std::string>()]
                             [{record.at("operator").get<std::string>(), record.at("types").get<std::string>()}];
  call.evidence = std::max(call.evidence, record.at("evidence").get<Evidence>());
  if (!record.contains("place")) return true;
  json place = record.at("place");
  for (const char* field : {"reason", "not_portable", "suppressed"}) place[field] = record.at(field);
  const DistinctCall::PlaceKey key{place.at("suppressed") == true,          place.at("not_portable") == false,
                                   place.at("file").get<std::string>(),     place.at("line").get<int>(),
                                   place.at("function").get<std::string>(), place.at("module").get<std::string>(),
                                   record.at("wording").get<std::string>()};
  call.places.try_emplace(key, std::move(place));
  return true;
}

std::string PortabilityReport::text(std::string_view json_option) const {
  std::string text;
  std::string example;
  for (const auto& [chip, calls] : chips_) {
    size_t known = 0;
    std::vector<std::string> shares;
    for (const auto& [evidence, count] : known_by_evidence(calls)) {
      known += count;
      shares.push_back(fmt::format("{} by {}", count, name_of(evidence)));
    }
    text += fmt::format("foothill: portability: {} of {} distinct operator {} known to run on {}{}{}\n", known,
                        calls.size(), calls.size() == 1 ? "call is" : "calls are", chip, known > 0 ? ": " : "",
                        fmt::join(shares, ", "));
    const std::vector<Reason> reasons = reasons_of(calls);
    text += list_of(reasons, count_suppressed(calls), json_option);
    if (example.empty() && !reasons.empty()) example = reasons[0].calls[0].call->first.first;
  }
  if (example.empty()) return text;
  return text + fmt::format("  `foothill ops {}` shows the rules, and `foothill probe` asks a real card\n", example);
}

json PortabilityReport::to_json() const {
  json chips = json::array();
  for (const auto& [chip, calls] : chips_) {
    json known = json::array();
    json unproven = json::array();
    for (const auto& [name, call] : calls) {
      json entry{{"operator", name.first}, {"types", name.second}};
      if (call.places.empty()) {
        entry["evidence"] = name_of(call.evidence);
        known.push_back(std::move(entry));
        continue;
      }
      for (const char* field : {"reason", "not_portable", "suppressed"}) entry[field] = chief_place(call).at(field);
      for (const auto& [key, place] : call.places) entry["places"].push_back(place);
      unproven.push_back(std::move(entry));
    }
    json evidence = json::object();
    for (const auto& [strength, count] : known_by_evidence(calls)) evidence[std::string(name_of(strength))] = count;
    chips.push_back(
        {{"chip", chip}, {"calls", calls.size()}, {"evidence", evidence}, {"known", known}, {"unproven", unproven}});
  }
  return chips;
}

}  // namespace foothill::tools
