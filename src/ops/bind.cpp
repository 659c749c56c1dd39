#include "ops/bind.h"

#include <algorithm>
#include <bit>

#include "core/error.h"
#include "ops/programs.h"

namespace foothill::ops {
namespace {

// A bit for each input that an output of the task would overwrite too early.
unsigned endangered_inputs(const Plan& plan, const PlannedTask& planned, const Task& task) {
  unsigned endangered = 0;
  const size_t operands = task.operand_count();
  for (size_t out = 0; out < operands; ++out) {
    if (!task.operand(out).written) continue;
    const ByteRange written = task.range(out);
    for (size_t i = 0; i < operands; ++i) {
      const Operand& other = task.operand(i);
      if (i == out || !(other.read || other.written) || !written.meets(task.range(i))) continue;
      if (task.program->outputs == 1 && same_elements(task, i, task, out)) continue;
      if (!share_bytes(task.footprint(i), task.footprint(out))) continue;
      if (other.written) {
        fail(ACLNN_ERR_PARAM_INVALID, "{} and {} share memory, but both are written",
             plan.label(plan.bindings()[planned.places[out].binding]),
             plan.label(plan.bindings()[planned.places[i].binding]));
      }
      endangered |= 1U << i;
    }
  }
  return endangered;
}

// Copies each endangered input to scratch memory, densely but for its repeats, and runs the task on the copies.
void add_staged(Task task, unsigned endangered, std::span<std::byte*> addresses, TaskSink& sink) {
  const size_t rank = task.rank;
  std::array<int64_t, (kMaxOperands + 1) * kMaxRank> layout{};
  std::array<size_t, kMaxOperands + 1> offsets{};
  for (size_t i = 0; i < task.operand_count(); ++i) {
    const bool staged = (endangered >> i & 1U) != 0;
    int64_t elements = 1;
    for (size_t d = 0; d < rank; ++d) {
      const bool packed = staged && task.stride(i, d) != 0;
      layout[d] = task.extent(d);
      layout[(i + 1) * rank + d] = packed ? elements : task.stride(i, d);
      elements *= packed ? task.extent(d) : 1;
    }
    const auto bytes = static_cast<size_t>(staged ? elements * size_of(task.operand(i).type) : 0);
    offsets[i + 1] = offsets[i] + (bytes + 63) / 64 * 64;
  }

  std::byte* scratch = sink.scratch(TaskSink::Area::kStaging, offsets[task.operand_count()]);
  for (size_t i = 0; i < task.operand_count(); ++i) {
    if ((endangered >> i & 1U) == 0) continue;
    Strides shape{};
    std::array<Strides, 2> strides{};
    for (size_t d = 0; d < rank; ++d) {
      shape[rank - 1 - d] = task.stride(i, d) != 0 ? task.extent(d) : 1;
      strides[0][rank - 1 - d] = task.stride(i, d);
      strides[1][rank - 1 - d] = layout[(i + 1) * rank + d];
    }
    const std::array ends{addresses[i], scratch + offsets[i]};
    Task copy{.program = &copy_program(task.operand(i).type), .name = task.name, .addresses = ends.data()};
    Arena arena;
    lay_out(copy, Dims(shape).first(rank), strides, 1, arena);
    sink.add(copy);
    addresses[i] = ends[1];
  }
  if (task.layout != nullptr) task.layout = layout.data();
  sink.add(task);
}

}  // namespace

Task with_addresses(const Plan& plan, const PlannedTask& planned, std::byte* scratch,
                    std::span<std::byte*, kMaxOperands> addresses) {
  Task task = planned.task;
  for (size_t i = 0; i < task.operand_count(); ++i) {
    const Place& place = planned.places[i];
    const uintptr_t base = place.binding == Place::kScratch ? reinterpret_cast<uintptr_t>(scratch)
                                                            : plan.bindings()[place.binding].start();
    addresses[i] = reinterpret_cast<std::byte*>(base + static_cast<uintptr_t>(place.offset));
  }
  task.addresses = addresses.data();
  return task;
}

const Binding* bind(const Plan& plan, TaskSink& sink) {
  const auto scratch_bytes = static_cast<size_t>(plan.scratch_bytes());
  std::byte* scratch = scratch_bytes > 0 ? sink.scratch(TaskSink::Area::kCall, scratch_bytes) : nullptr;
  const Binding* first_staged = nullptr;
  for (const PlannedTask& planned : plan.tasks()) {
    std::array<std::byte*, kMaxOperands> addresses;
    const Task task = with_addresses(plan, planned, scratch, addresses);
    const unsigned endangered = endangered_inputs(plan, planned, task);
    if (endangered == 0) {
      sink.add(task);
      continue;
    }
    add_staged(task, endangered, addresses, sink);
    if (first_staged == nullptr) first_staged = &plan.bindings()[planned.places[std::countr_zero(endangered)].binding];
  }
  return first_staged;
}

}  // namespace foothill::ops
