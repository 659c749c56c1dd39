#include "runtime/stream/spans.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace foothill::runtime {
namespace {

constexpr size_t kMostTracedCalls = 64;

void add_once(std::vector<std::string_view>& words, std::string_view word) {
  if (std::ranges::find(words, word) == words.end()) words.push_back(word);
}

}  // namespace

Trace::Span span_of(const Batch& batch, std::span<const Task> queued, std::span<const Task> passes) {
  const bool fused = passes.size() < queued.size();
  Trace::Span span{.category = fused ? "fused" : "operator", .tasks = queued.size(), .passes = passes.size()};
  std::vector<std::string_view> names;
  for (size_t i = 0; i < queued.size(); ++i) {
    if (i > 0 && queued[i].call == queued[i - 1].call) continue;
    const Batch::Description* description = batch.description(queued[i].call);
    if (i == 0 && description != nullptr) span.origin = description->origin;
    if (span.calls.size() < kMostTracedCalls)
      span.calls.push_back(description != nullptr ? description->text : queued[i].name);
    add_once(names, queued[i].name);
  }
  span.name = fmt::format("{}{}", fused ? "fused: " : "", fmt::join(names, " + "));
  for (const Task& pass : passes) {
    span.bytes += pass.traffic();
    add_once(span.kinds, name_of(pass.program->kind));
  }
  return span;
}

Trace::Span span_of(const Batch& batch, const Command& command) {
  Trace::Span span{.category = command.category, .name = command.name};
  if (const Batch::Description* description = batch.description(command.position)) span.origin = description->origin;
  if (const auto* copy = std::get_if<Copy>(&command.action)) {
    span.category = "copy";
    span.bytes = static_cast<int64_t>(copy->width * copy->rows);
  } else if (const auto* fill = std::get_if<Fill>(&command.action)) {
    span.category = "fill";
    span.bytes = static_cast<int64_t>(fill->bytes);
  } else if (std::holds_alternative<Stamp>(command.action)) {
    span.category = "event";
  } else if (is_replay(command)) {
    span.category = "replay";
  } else if (const auto* launch = std::get_if<Launch>(&command.action)) {
    span.category = "kernel";
    span.calls = {fmt::format("{}[{}]", command.name, fmt::join((*launch)->grid, ", "))};
    span.kinds = {"Kernel"};
    span.tasks = span.passes = 1;
  }
  for (const check::Access& access : command.accesses) span.bytes += access.bytes.width;
  return span;
}

}  // namespace foothill::runtime
