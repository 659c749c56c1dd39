#include "check/pairing.h"

#include <algorithm>

namespace foothill::check {
namespace {

constexpr int64_t kMostIndices = int64_t{1} << 22;
constexpr int64_t kMostConditions = int64_t{1} << 18;
constexpr size_t kMostFootprints = 256;

void extend(Pairing::Axis& axis, int64_t from, int64_t to) {
  if (axis.empty()) return axis.push_back({.from = from, .to = to});
  Pairing::Run& run = axis.back();
  if (run.count == 1) {
    run = {2, run.from, from - run.from, run.to, to - run.to};
  } else if (from == run.from + run.count * run.from_step && to == run.to + run.count * run.to_step) {
    ++run.count;
  } else {
    axis.push_back({.from = from, .to = to});
  }
}

// Walked dimensions that make up one axis, since indices or conditions depend on them together.
struct Coupled {
  DimSet dims = 0;
  std::vector<const Instruction*> offsets{};
  std::vector<Guard> guards{};
};

void couple(std::vector<Coupled>& all, Coupled added) {
  std::erase_if(all, [&](const Coupled& other) {
    if ((other.dims & added.dims) == 0) return false;
    added.dims |= other.dims;
    added.offsets.insert(added.offsets.end(), other.offsets.begin(), other.offsets.end());
    added.guards.insert(added.guards.end(), other.guards.begin(), other.guards.end());
    return true;
  });
  all.push_back(std::move(added));
}

// Nothing if data decides an index.
std::optional<std::vector<Coupled>> coupled_dims(const Task& task, const Instruction& step, KnownValues& known,
                                                 std::span<const Guard> guards) {
  std::vector<Coupled> all;
  for (const Guard guard : guards) couple(all, {.dims = *known.dims_of(guard.condition), .guards = {guard}});
  if (step.opcode == Opcode::kLoad) return all;
  const std::vector<Instruction>& code = task.program->code;
  const Instruction* offset = &code[step.inputs[step.opcode == Opcode::kGather ? 0 : 1]];
  for (; offset->opcode == Opcode::kOffset; offset = &code[offset->inputs[0]]) {
    const std::optional<DimSet> dims = known.dims_of(offset->inputs[1]);
    if (!dims) return std::nullopt;
    couple(all, {*dims, {offset}});
  }
  if (offset->opcode != Opcode::kConstant || task.program->constants[offset->slot] != Value()) return std::nullopt;
  return all;
}

// Calls visit(n) for each element n of the task that is at 0 in the other dimensions, while that returns true.
template <class Visit>
bool each_element(const Task& task, DimSet dims, size_t rank, int64_t first, Visit& visit) {
  while (rank > 0 && (dims >> (rank - 1) & 1U) == 0) --rank;
  if (rank == 0) return visit(first);
  const int64_t inner = task.extent_of(0, rank - 1);
  for (int64_t i = 0; i < task.extent(rank - 1); ++i) {
    if (!each_element(task, dims, rank - 1, first + i * inner, visit)) return false;
  }
  return true;
}

// Each offset of the source once, and rising.
Pairing::Axis distinct_sources(const Pairing::Axis& axis) {
  if (axis.size() == 1) {
    const Pairing::Run& run = axis[0];
    return {{run.count, std::min(run.from, run.from + (run.count - 1) * run.from_step), std::abs(run.from_step)}};
  }
  std::vector<int64_t> offsets;
  for (const Pairing::Run& run : axis) {
    for (int64_t i = 0; i < run.count; ++i) offsets.push_back(run.from + i * run.from_step);
  }
  std::ranges::sort(offsets);
  offsets.erase(std::unique(offsets.begin(), offsets.end()), offsets.end());
  Pairing::Axis distinct;
  for (const int64_t offset : offsets) extend(distinct, offset, 0);
  return distinct;
}

}  // namespace

std::optional<Pairing> pairing_of(const Task& task, const Instruction& step, KnownValues& known,
                                  std::optional<size_t> target, std::span<const Guard> guards) {
  const std::optional<std::vector<Coupled>> all_coupled = coupled_dims(task, step, known, guards);
  if (!all_coupled) return std::nullopt;
  Pairing pairing{size_of(step.type), target ? size_of(task.operand(*target).type) : 0, {}};
  DimSet done = 0;
  for (const Coupled& coupled : *all_coupled) {
    int64_t count = 1;
    for (size_t d = 0; d < task.rank; ++d) count *= (coupled.dims >> d & 1U) != 0 ? task.extent(d) : 1;
    Pairing::Axis& axis = pairing.axes.emplace_back();
    auto add = [&](int64_t n) {
      for (const Guard guard : coupled.guards) {
        if (known.holds(guard.condition, n) != guard.holds) return true;
      }
      int64_t from = task.offset_of(step.slot, 0, task.rank, n);
      for (const Instruction* offset : coupled.offsets) {
        const auto index = known.at(offset->inputs[1], n).as<int64_t>();
        if (index < 0 || index >= task.extent(task.rank + offset->dim)) return false;
        from += index * task.stride(step.slot, task.rank + offset->dim);
      }
      extend(axis, from * pairing.from_size, target ? task.offset_of(*target, 0, task.rank, n) * pairing.to_size : 0);
      return true;
    };
    if (count > (coupled.guards.empty() ? kMostIndices : kMostConditions)) return std::nullopt;
    if (!each_element(task, coupled.dims, task.rank, 0, add)) return std::nullopt;
    done |= coupled.dims;
  }
  for (size_t d = 0; d < task.rank; ++d) {
    if ((done >> d & 1U) != 0) continue;
    pairing.axes.push_back({{.count = task.extent(d),
                             .from_step = task.stride(step.slot, d) * pairing.from_size,
                             .to_step = target ? task.stride(*target, d) * pairing.to_size : 0}});
  }
  return pairing;
}

std::vector<Footprint> source_bytes(const Pairing& pairing) {
  std::vector<Footprint> all{{.width = pairing.from_size}};
  for (const Pairing::Axis& axis : pairing.axes) {
    const Pairing::Axis runs = distinct_sources(axis);
    if (all.size() * runs.size() > kMostFootprints) return {};
    std::vector<Footprint> wider;
    for (const Pairing::Run& run : runs) {
      for (Footprint bytes : all) {
        bytes.start += static_cast<uintptr_t>(run.from);
        bytes.repeat(run.count, run.from_step);
        wider.push_back(bytes);
      }
    }
    all = std::move(wider);
  }
  return all;
}

}  // namespace foothill::check
