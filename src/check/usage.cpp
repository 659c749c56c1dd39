#include "check/usage.h"

#include <algorithm>
#include <map>
#include <set>

#include "check/pairing.h"
#include "core/float_mode.h"

namespace foothill::check {
namespace {

using Touch = CallUsage::Touch;

// What becomes of a value, from the least to the most.
enum class Fate : uint8_t { kDiscarded, kMoved, kUsed };

bool is_choice(const Instruction& step) {
  return step.opcode == Opcode::kApply && step.primitive == Primitive::kSelect;
}

Footprint whole_operand(const Task& task, size_t slot) {
  Footprint bytes = task.footprint(slot);
  bytes.start = 0;
  return bytes;
}

Footprint placed(Footprint bytes, const std::byte* address) {
  bytes.start += reinterpret_cast<uintptr_t>(address);
  return bytes;
}

// For the kinds without code, which touch all of each operand that is not sparse, and compute with all that they read.
std::vector<Touch> touches_of_head(const Task& task) {
  std::vector<Touch> touches;
  for (const Action action : {Action::kRead, Action::kWrite}) {
    for (size_t i = 0; i < task.operand_count(); ++i) {
      if (action == Action::kRead ? task.operand(i).read : task.operand(i).written)
        touches.push_back({i, action, {whole_operand(task, i)}, task.operand(i).sparse});
    }
  }
  return touches;
}

class CodeReader {
 public:
  CodeReader(const Task& task, std::span<const Task> earlier)
      : task_(task), code_(task.program->code), known_(task, earlier), fates_(code_.size()) {}

  std::vector<Touch> touches() && {
    find_fates();
    for (size_t i = 0; i < code_.size(); ++i) {
      const Opcode opcode = code_[i].opcode;
      const bool reads = opcode == Opcode::kLoad || opcode == Opcode::kGather || opcode == Opcode::kAccumulate;
      if (!reads || fates_[i] == Fate::kDiscarded) continue;
      touch_of_load_[i] = touches_.size();
      touches_.push_back(touch_of(code_[i], Action::kRead));
      touches_.back().only_moves = fates_[i] == Fate::kMoved;
    }
    for (const Instruction& step : code_) {
      if (!step.has_effect()) continue;
      touches_.push_back(touch_of(step, Action::kWrite));
      if (step.opcode != Opcode::kStore) continue;
      if (!add_routes(step.inputs[0], {}, touches_.back())) touches_.back().sources = sources_of(step.inputs[0]);
    }
    return std::move(touches_);
  }

 private:
  // The inputs that the result may be a copy of. A condition that holds for the whole task rules out one of two.
  std::span<const ValueId> passed_on(const Instruction& step) {
    const std::span inputs(step.inputs);
    if (step.opcode == Opcode::kConvert || step.opcode == Opcode::kStore || step.opcode == Opcode::kScatter)
      return inputs.first(1);
    if (!is_choice(step)) return {};
    if (!code_[inputs[0]].uniform() || known_.dims_of(inputs[0]) != DimSet{0}) return inputs.last(2);
    return inputs.subspan(known_.holds(inputs[0], 0) ? 1 : 2, 1);
  }

  void find_fates() {
    for (size_t i = code_.size(); i-- > 0;) {
      const Instruction& step = code_[i];
      if (step.has_effect()) fates_[i] = step.opcode == Opcode::kAccumulate ? Fate::kUsed : Fate::kMoved;
      if (fates_[i] == Fate::kDiscarded) continue;
      const std::span<const ValueId> passed = passed_on(step);
      for (const ValueId input : passed) fates_[input] = std::max(fates_[input], fates_[i]);
      const std::span<const ValueId> inputs = step.used_inputs();
      for (const ValueId input : is_choice(step) ? inputs.first(1) : inputs.subspan(passed.size()))
        fates_[input] = Fate::kUsed;
    }
  }

  Touch touch_of(const Instruction& step, Action action) {
    const bool is_indexed =
        step.opcode == Opcode::kGather || step.opcode == Opcode::kScatter || step.opcode == Opcode::kAccumulate;
    if (const std::optional<Pairing> pairing = is_indexed ? pairing_of(task_, step, known_) : std::nullopt) {
      if (std::vector<Footprint> bytes = source_bytes(*pairing); !bytes.empty())
        return {step.slot, action, std::move(bytes)};
    }
    return {step.slot, action, {whole_operand(task_, step.slot)}, is_indexed};
  }

  // The touches that the value is always a copy of one of. Empty if it may be anything else.
  std::vector<size_t> sources_of(ValueId value) {
    std::vector<size_t> sources;
    std::set<ValueId> pending{value};
    while (!pending.empty()) {
      // Inputs come before their users, so none is met twice.
      const ValueId last = pending.extract(std::prev(pending.end())).value();
      const std::span<const ValueId> passed = passed_on(code_[last]);
      pending.insert(passed.begin(), passed.end());
      if (!passed.empty()) continue;
      if (!touch_of_load_.contains(last)) return {};
      sources.push_back(touch_of_load_.at(last));
    }
    return sources;
  }

  // For the elements that pass the guards, where `value` is what is stored. Returns false if some route stays unknown.
  bool add_routes(ValueId value, std::vector<Guard> guards, Touch& store) {
    // Routes are kept for as long as the plan.
    constexpr size_t kMostGuards = 3;
    constexpr size_t kLongestAxis = 4096;
    const Instruction& step = code_[value];
    const std::span<const ValueId> passed = passed_on(step);
    if (passed.size() == 1) return add_routes(passed[0], std::move(guards), store);
    if (passed.size() == 2) {
      if (guards.size() == kMostGuards || !known_.dims_of(step.inputs[0])) return false;
      guards.push_back({step.inputs[0], true});
      const bool has_first = add_routes(passed[0], guards, store);
      guards.back().holds = false;
      return add_routes(passed[1], guards, store) && has_first;
    }
    if (!touch_of_load_.contains(value)) return true;
    std::optional<Pairing> pairing = pairing_of(task_, step, known_, store.slot, guards);
    const auto is_too_long = [](const Pairing::Axis& axis) { return axis.size() > kLongestAxis; };
    if (!pairing || std::ranges::any_of(pairing->axes, is_too_long)) return false;
    store.routes.emplace_back(step.slot, std::make_shared<Pairing>(std::move(*pairing)));
    return true;
  }

  const Task& task_;
  const std::vector<Instruction>& code_;
  KnownValues known_;
  std::vector<Fate> fates_;
  std::vector<Touch> touches_;
  std::map<size_t, size_t> touch_of_load_;
};

bool may_consult_arguments(const Program& program) {
  return std::ranges::any_of(program.code, [&](const Instruction& step) {
    return step.opcode == Opcode::kOffset ||
           (is_choice(step) && (!program.plain || program.code[step.inputs[0]].uniform()));
  });
}

bool is_in_scratch(const Task& task, size_t slot) { return kScratch.meets(ByteRange::of(task.addresses[slot], 1)); }

std::shared_ptr<const Move> move_of(const Task& task, const Touch& write, const std::vector<Touch>& touches) {
  if (!write.is_move()) return nullptr;
  const auto address_of = [&](size_t slot) { return reinterpret_cast<uintptr_t>(task.addresses[slot]); };
  Move move{address_of(write.slot)};
  for (const auto& [slot, pairing] : write.routes) move.routes.push_back({address_of(slot), pairing});
  for (const size_t source : write.sources) {
    for (const Footprint& bytes : touches[source].bytes)
      move.sources.push_back(placed(bytes, task.addresses[touches[source].slot]));
  }
  return std::make_shared<Move>(std::move(move));
}

}  // namespace

void CallUsage::add(const Task& task, std::span<const Task> earlier) {
  const DefaultFloatMode float_mode;
  touches_.push_back(task.program->code.empty() ? touches_of_head(task) : CodeReader(task, earlier).touches());
  depends_on_arguments_ = depends_on_arguments_ || may_consult_arguments(*task.program);
  for (const Touch& touch : touches_.back())
    moves_into_scratch_ = moves_into_scratch_ || (touch.is_move() && is_in_scratch(task, touch.slot));
}

void CallUsage::add_accesses(size_t position, const Task& task, const std::function<std::string(size_t)>& label,
                             bool with_scratch, std::vector<Access>& accesses) const {
  for (const Touch& touch : touches_[position]) {
    const bool in_scratch = is_in_scratch(task, touch.slot);
    if (in_scratch && !(with_scratch && moves_into_scratch_)) continue;
    for (const Footprint& bytes : touch.bytes) {
      accesses.push_back({placed(bytes, task.addresses[touch.slot]), touch.action, in_scratch ? "" : label(touch.slot),
                          touch.sparse, touch.only_moves, move_of(task, touch, touches_[position])});
    }
  }
}

}  // namespace foothill::check
