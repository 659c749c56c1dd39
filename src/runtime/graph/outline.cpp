#include "runtime/graph/outline.h"

#include "core/json_text.h"
#include "runtime/stream/spans.h"

namespace foothill::runtime {

std::string outline_of(const Graph& graph) {
  nlohmann::json events = nlohmann::json::array();
  const auto add = [&](const Trace::Span& span) {
    const nlohmann::json details{{"bytes", span.bytes}, {"kinds", span.kinds}, {"tasks", span.tasks}};
    events.push_back({{"ph", "X"},
                      {"name", span.name},
                      {"cat", span.category},
                      {"pid", "graph"},
                      {"tid", "calls"},
                      {"ts", 10 * events.size()},
                      {"dur", 9},
                      {"args", details}});
  };
  for (const Graph::Part& part : graph.parts) {
    const Batch& batch = part.recording->batch();
    for (const SortedBatch::Section& section : part.work->sections()) {
      for (std::span<const Task> rest = section.recorded; !rest.empty();) {
        const std::span<const Task> call = first_call_of(rest);
        add(span_of(batch, call, call));
        rest = rest.subspan(call.size());
      }
      if (section.command != nullptr && !std::holds_alternative<Fence>(section.command->action))
        add(span_of(batch, *section.command));
    }
    if (part.then) add({.category = "function", .name = "host function"});
  }
  return json_text(events, 1);
}

}  // namespace foothill::runtime
