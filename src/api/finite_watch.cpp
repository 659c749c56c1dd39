#include "api/finite_watch.h"

#include <cmath>
#include <set>

#include "check/sites.h"

namespace foothill::api {
namespace {

// Empty if it is finite.
std::string flaw_of(const Value& value, DType type) {
  if (is_integral(type)) return "";
  for (const double part : convert(value, type, DType::kComplex128).as<std::array<double, 2>>()) {
    if (!std::isfinite(part)) return std::isnan(part) ? "a NaN" : "an infinity";
  }
  return "";
}

// An element, or a part of a complex one, is not finite if all the bits of its exponent are set.
template <class Bits>
std::string first_flaw(const std::byte* start, int64_t bytes, DType part, Bits exponent) {
  const std::span numbers(reinterpret_cast<const Bits*>(start), static_cast<size_t>(bytes) / sizeof(Bits));
  const auto found = std::ranges::find_if(numbers, [&](Bits bits) { return (bits & exponent) == exponent; });
  return found == numbers.end() ? "" : flaw_of(Value::of(*found), part);
}

std::string first_flaw(const std::byte* start, Footprint bytes, DType type) {
  using enum DType;
  if (bytes.rank > 0) {
    const Footprint::Axis outer = bytes.axes[--bytes.rank];
    std::string flaw;
    for (int64_t i = 0; i < outer.size && flaw.empty(); ++i) flaw = first_flaw(start + i * outer.stride, bytes, type);
    return flaw;
  }
  if (is_half(type)) return first_flaw<uint16_t>(start, bytes.width, type, type == kFloat16 ? 0x7C00 : 0x7F80);
  if (type == kFloat || type == kComplex64) return first_flaw<uint32_t>(start, bytes.width, kFloat, 0x7F80'0000);
  return first_flaw<uint64_t>(start, bytes.width, kDouble, 0x7FF0'0000'0000'0000);
}

}  // namespace

struct FiniteWatch::Watched {
  struct View {
    Footprint bytes;
    DType type;
    std::string label;
    std::vector<runtime::Allocations::Pointer> memory;
  };

  // Such as "a NaN in out", or empty.
  std::string flaw_in(const std::vector<View>& views) const {
    for (const View& view : views) {
      const ByteRange range = view.bytes.range();
      std::vector<std::byte> copy(range.end - range.begin);
      backend->copy(ordinal, {copy.data(), reinterpret_cast<const std::byte*>(range.begin), copy.size()});
      if (const std::string flaw = first_flaw(copy.data(), view.bytes, view.type); !flaw.empty())
        return fmt::format("{} in {}", flaw, view.label);
    }
    return "";
  }

  std::shared_ptr<Backend> backend;
  int ordinal;
  std::string description;
  const check::Site* site;
  std::vector<View> inputs{};
  std::vector<View> outputs{};
  bool had_finite_inputs = false;
};

FiniteWatch::FiniteWatch(const Executor& executor, runtime::StreamPointer stream) : stream_(std::move(stream)) {
  const lower::BoundPlan& bound = *executor.bound;
  for (size_t i = 0; i < bound.arguments.size(); ++i) {
    const lower::ArgumentSource& source = bound.plan->arguments[i];
    if (source.scalar != lower::ArgumentSource::kFixed && !flaw_of(bound.arguments[i], source.type).empty()) return;
  }
  runtime::State& state = runtime::state();
  watched_ = std::make_shared<Watched>(
      Watched{state.backend, stream_->ordinal(), executor.description, runtime::observer::here()});
  std::set<uint32_t> written;
  bound.plan->for_each_task([&](const lower::PlannedTask& planned) {
    std::array<std::byte*, kMaxOperands> addresses;
    const Task task = bound.task(planned, nullptr, addresses);
    const std::set<uint32_t> written_before = written;
    for (size_t i = 0; i < task.operand_count(); ++i) {
      const Operand& operand = task.operand(i);
      const lower::Place& place = planned.places[i];
      if (!place.in_tensor() || is_integral(operand.type) || operand.type == DType::kInt4) continue;
      const Watched::View view{task.footprint(i), operand.type, bound.plan->bindings[place.binding].label(),
                               state.allocations.meeting(task.range(i))};
      // What a store by index leaves alone is as good as an input.
      if ((operand.read || operand.sparse) && !written_before.contains(place.binding)) watched_->inputs.push_back(view);
      if (!operand.written) continue;
      watched_->outputs.push_back(view);
      written.insert(place.binding);
    }
  });
  const runtime::HostStep look = [watched = watched_] {
    watched->had_finite_inputs = watched->flaw_in(watched->inputs).empty();
  };
  stream_->submit({.action = look, .name = "search for NaN"});
}

void FiniteWatch::look_at_outputs() const {
  if (!watched_) return;
  const runtime::HostStep look = [watched = watched_] {
    const std::string flaw = watched->had_finite_inputs ? watched->flaw_in(watched->outputs) : "";
    if (flaw.empty()) return;
    const runtime::Entered entered(watched->site->call);
    runtime::observer::not_finite(fmt::format("finite inputs gave {}, in {}", flaw, watched->description),
                                  watched->site);
  };
  stream_->submit({.action = look, .name = "search for NaN"});
}

}  // namespace foothill::api
