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
  const auto add_work = [&](const SortedBatch& work) {
    const Batch& batch = work.batch();
    for (const SortedBatch::Section& section : work.sections()) {
      for (std::span<const Task> rest = section.recorded; !rest.empty();) {
        const std::span<const Task> call = first_call_of(rest);
        add(span_of(batch, call, call));
        rest = rest.subspan(call.size());
      }
      if (section.command != nullptr && !std::holds_alternative<Fence>(section.command->action))
        add(span_of(batch, *section.command));
    }
  };
  for (const Graph::Part& part : graph.parts) {
    add_work(*part.work);
    if (!part.then) continue;
    part.then->group ? add_work(*part.then->group->work.current())
                     : add({.category = part.then->category, .name = part.then->name});
  }
  return json_text(events, 1);
}

}  // namespace foothill::runtime
