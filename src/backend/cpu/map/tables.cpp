#include "backend/cpu/map/tables.h"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace foothill::cpu {
namespace {

constexpr int64_t kEntries = 1 << 16;
constexpr int64_t kLookupCost = 12;
constexpr size_t kMostTables = 8;

void look_up(const Step* step, const Frame& frame, size_t count) {
  const auto* in = reinterpret_cast<const uint16_t*>(frame.at(step->in[0], 0));
  std::byte* out = frame.at(step->out, 0);
  const uint16_t* table = step->table;
  // Four to a store, since stores are the scarcer.
#pragma GCC unroll 2
  for (size_t i = 0; i < count / 4; ++i, in += 4) {
    const uint64_t four =
        table[in[0]] | uint64_t{table[in[1]]} << 16 | uint64_t{table[in[2]]} << 32 | uint64_t{table[in[3]]} << 48;
    std::memcpy(out + i * sizeof four, &four, sizeof four);
  }
}

}  // namespace

std::shared_ptr<const Kernel> Tables::find(const Task& task, const Kernel& kernel, Walker& walker) {
  if (task.count < kEntries || kernel.cost <= kLookupCost || task.operand_count() > 2) return nullptr;
  const Program& program = *task.program;
  const Instruction& store = program.code.back();
  const auto is_load = [](const Instruction& step) { return step.opcode == Opcode::kLoad; };
  const auto is_plain_half = [](const Operand& operand) { return is_half(operand.type) && !operand.single(); };
  if (program.outputs != 1 || std::ranges::count_if(program.code, is_load) != 1 ||
      !std::ranges::all_of(program.operands, is_plain_half))
    return nullptr;

  const std::span arguments(task.arguments, program.arguments.size());
  const auto fits = [&](const auto& table) {
    return table->program == program.id && std::ranges::equal(table->arguments, arguments);
  };
  if (const auto found = std::ranges::find_if(recent_, fits); found != recent_.end())
    return {*found, &(*found)->lookup};
  // One thread fills it, and the arguments may never come again.
  if (task.count < 8 * kEntries) return nullptr;

  const auto table = std::make_shared<Table>(
      Table{program.id, {arguments.begin(), arguments.end()}, std::vector<uint16_t>(kEntries), {}});
  std::iota(table->results.begin(), table->results.end(), 0);
  auto* start = reinterpret_cast<std::byte*>(table->results.data());
  const std::array addresses{start, start};
  const Task every_input{
      .program = &program, .count = kEntries, .addresses = addresses.data(), .arguments = task.arguments};
  const Work work(every_input, kernel);
  walker.run_alone(work);

  table->lookup.run = look_up;
  table->lookup.steps = {{.out = operand_ref(store),
                          .in = {operand_ref(*std::ranges::find_if(program.code, is_load))},
                          .table = table->results.data()}};
  table->lookup.cost = kLookupCost;
  recent_.push_front(table);
  if (recent_.size() > kMostTables) recent_.pop_back();
  return {table, &table->lookup};
}

}  // namespace foothill::cpu
