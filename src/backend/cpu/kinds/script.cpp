#include "backend/cpu/kinds/script.h"

#include <algorithm>
#include <map>

#include "ir/dispatch.h"

namespace foothill::cpu {
namespace {

template <Primitive P, class T>
void scan_each(void* out, const void* in, const void* before, size_t count) {
  const auto* terms = static_cast<const T*>(in);
  T total = before != nullptr ? element::apply<P>(*static_cast<const T*>(before), terms[0]) : terms[0];
  static_cast<T*>(out)[0] = total;
  for (size_t i = 1; i < count; ++i) static_cast<T*>(out)[i] = total = element::apply<P>(total, terms[i]);
}

template <Primitive P>
constexpr auto kScans = tabulate<DType, kTypeCount>([]<DType Type>() -> ScanLoop {
  if constexpr (element::has<ElementOf<Type>>(P)) return scan_each<P, ElementOf<Type>>;
  return nullptr;
});

ScanLoop scan_of(Primitive primitive, DType type) {
  using enum Primitive;
  if (primitive == kAdd || primitive == kMul) return (primitive == kAdd ? kScans<kAdd> : kScans<kMul>)[index_of(type)];
  return (primitive == kMin ? kScans<kMin> : kScans<kMax>)[index_of(type)];
}

// The level at which an instruction takes its k-th input. An offset for a whole row moves the row at once.
Level level_of_input(const Instruction& step, size_t k, Level own) {
  const bool is_offset = step.opcode == Opcode::kGather || (step.has_effect() && k == 1);
  if (is_offset) return std::max(own, std::min(step.level, Level::kRow));
  return step.opcode == Opcode::kReduce ? Level::kElement : step.level;
}

class ScriptWriter {
 public:
  ScriptWriter(const Program& program, unsigned same_in_all_rows, const InstructionSet& set)
      : program_(program), same_in_all_rows_(same_in_all_rows), set_(set) {}

  Script write() {
    for (const Instruction& step : program_.code) renamed_.push_back(add_line(step));
    order_lines();
    keep_needed_spreads();
    leave_out_repeated_work();
    choose_row_reductions();
    assign_blocks();
    find_stages();
    return std::move(script_);
  }

 private:
  ValueId end() const { return static_cast<ValueId>(lines_.size()); }

  ValueId push(const Line& line) {
    lines_.push_back(line);
    script_.widest = std::max(script_.widest, size_of(line.type));
    if (line.level == Level::kElement)
      script_.cost += line.is(Opcode::kApply) && is_transcendental(line.primitive) ? 8 : 1;
    return static_cast<ValueId>(end() - 1);
  }

  ValueId at_level(ValueId value, Level level) {
    if (lines_[value].level == level) return value;
    const auto [spread, is_new] = spreads_.try_emplace({value, level}, end());
    if (is_new)
      push({{.opcode = Opcode::kConvert, .type = lines_[value].type, .level = level, .inputs = {value}}, true, true});
    return spread->second;
  }

  ValueId add_line(const Instruction& step) {
    if (step.opcode == Opcode::kApply && step.primitive == Primitive::kAdd) {
      if (Line position = lines_[renamed_[step.inputs[0]]];
          position.is(Opcode::kPosition) && !position.origin && lines_[renamed_[step.inputs[1]]].uniform()) {
        position.origin = renamed_[step.inputs[1]];
        return push(position);
      }
    }
    Line line{step};
    for (size_t k = 0; k < step.used_inputs().size(); ++k) {
      const ValueId input = renamed_[step.inputs[k]];
      line.inputs[k] = at_level(input, level_of_input(step, k, lines_[input].level));
    }
    const auto& loops = set_.apply[index_of(step.type)];
    switch (step.opcode) {
      case Opcode::kLoad:
      case Opcode::kGather: line.may_borrow = !step.uniform(); break;
      case Opcode::kConvert:
        line.loop = set_.convert[index_of(lines_[line.inputs[0]].type)][index_of(step.type)];
        break;
      case Opcode::kApply:
        line.loop = loops[index_of(step.primitive)];
        line.repeating = set_.apply_repeating[index_of(step.type)][index_of(step.primitive)];
        break;
      case Opcode::kReduce:
      case Opcode::kScan:
        line.loop = loops[index_of(step.primitive)];
        line.scan = scan_of(step.primitive, step.type);
        line.identity = identity_of(step.primitive, step.type);
        line.carry = script_.carries++;
        script_.needs_whole_rows = true;
        break;
      case Opcode::kStore:
        script_.needs_whole_rows |= step.level != Level::kElement;
        script_.needs_order |= step.uniform() && program_.operands[step.slot].read;
        break;
      case Opcode::kAccumulate: line.loop = loops[index_of(step.primitive)]; [[fallthrough]];
      case Opcode::kScatter: script_.needs_order = true; break;
      default: break;
    }
    for (const Opcode in_order :
         {Opcode::kOffset, Opcode::kGather, Opcode::kScan, Opcode::kScatter, Opcode::kAccumulate})
      script_.can_go_across &= step.opcode != in_order;
    return push(line);
  }

  void keep_needed_spreads() {
    for (const Line& line : lines_) {
      const unsigned repeatable = line.repeating != nullptr ? repeatable_inputs(line.primitive) : 0;
      for (size_t k = 0; k < line.used_inputs().size(); ++k)
        lines_[line.inputs[k]].avoidable &= (repeatable >> k & 1) != 0;
    }
  }

  // An output may lie on an input, so nothing is written until every other line has read what it needs.
  void order_lines() {
    uses_.resize(end());
    Script::Order effects;
    for (ValueId i = 0; i < end(); ++i) {
      for (const ValueId input : lines_[i].used_inputs()) ++uses_[input];
      if (lines_[i].has_effect()) effects.push_back(i);
    }
    Script::Order last;
    for (const ValueId i : effects) {
      const Line& effect = lines_[i];
      for (const ValueId input : effect.used_inputs()) lines_[input].may_borrow &= effects.size() == 1;
      Line& value = lines_[effect.inputs[0]];
      const bool can_write = value.is(Opcode::kApply) || value.is(Opcode::kConvert) || value.is(Opcode::kGather);
      if (last.empty() && effect.is(Opcode::kStore) && effect.level == Level::kElement && can_write &&
          uses_[effect.inputs[0]] == 1) {
        value.output = effect.slot;
        last.push_back(effect.inputs[0]);
      }
    }
    for (ValueId i = 0; i < end(); ++i) {
      if (!lines_[i].has_effect() && !lines_[i].output && (uses_[i] > 0 || lines_[i].uniform()))
        (lines_[i].uniform() ? script_.for_task : script_.for_whole_rows).push_back(i);
    }
    last.insert(last.end(), effects.begin(), effects.end());
    script_.for_whole_rows.insert(script_.for_whole_rows.end(), last.begin(), last.end());
  }

  void leave_out_repeated_work() {
    std::vector<bool> same(end());
    for (const ValueId i : script_.for_task) same[i] = true;
    kept_.resize(end());
    for (const ValueId i : script_.for_whole_rows) {
      const Line& line = lines_[i];
      if (line.is(Opcode::kLoad) || line.is(Opcode::kPosition)) {
        same[i] = (same_in_all_rows_ >> line.slot & 1) != 0;
      } else if (line.spreads || line.is(Opcode::kConvert) || line.is(Opcode::kApply)) {
        same[i] = !line.output && std::ranges::all_of(line.used_inputs(), [&](ValueId input) { return same[input]; });
      }
      if (same[i]) continue;
      script_.for_later_rows.push_back(i);
      for (const ValueId input : line.used_inputs()) kept_[input] = same[input];
    }
  }

  bool widens_half(const Line& line) const { return line.is(Opcode::kConvert) && is_half(lines_[line.inputs[0]].type); }

  // Only neighbours can be absorbed, since a line between them could take the block of an input.
  void choose_row_reductions() {
    const Script::Order& order = script_.for_whole_rows;
    for (size_t n = 0; n < order.size(); ++n) {
      Line& line = lines_[order[n]];
      if (!line.is(Opcode::kReduce) || line.type != DType::kFloat) continue;
      const ValueId input = line.inputs[0];
      Line& terms = lines_[input];
      const auto& by_format = set_.reduce_row[index_of(line.primitive)];
      RowReduction of_both = nullptr;
      if (widens_half(terms)) of_both = by_format[index_of(format_of(lines_[terms.inputs[0]].type))];
      if (line.primitive == Primitive::kAdd && terms.is(Opcode::kApply) && terms.primitive == Primitive::kMul &&
          !lines_[terms.inputs[0]].spreads && !lines_[terms.inputs[1]].spreads)
        of_both = set_.sum_products;
      terms.absorbed = of_both != nullptr && order[n - 1] == input && uses_[input] == 1 && !kept_[input];
      line.reduce_row = terms.absorbed ? of_both : by_format[index_of(Format::kFloat)];
    }
  }

  ColumnSums column_sums_of(const Script::Order& order) const {
    if (order.size() != 2 && (order.size() != 3 || !widens_half(lines_[order[1]]))) return nullptr;
    const Line& load = lines_[order.front()];
    const Line& sum = lines_[order.back()];
    const bool sums_load = load.is(Opcode::kLoad) && sum.is(Opcode::kReduce) && sum.primitive == Primitive::kAdd &&
                           sum.type == DType::kFloat;
    return sums_load ? set_.sum_columns[index_of(format_of(load.type))] : nullptr;
  }

  // Blocks of elements are used again once their value is dead, to stay within the nearest cache.
  void assign_blocks() {
    for (const ValueId i : script_.for_task) lines_[i].block = script_.blocks[index_of(Level::kTask)]++;
    std::vector<ValueId> last_user(end());
    for (const ValueId i : script_.for_whole_rows) {
      for (const ValueId input : lines_[i].used_inputs()) last_user[input] = i;
    }
    std::vector<uint16_t> spare;
    for (const ValueId i : script_.for_whole_rows) {
      Line& line = lines_[i];
      if (line.has_effect()) continue;
      const auto release_inputs = [&] {
        for (const ValueId input : line.used_inputs()) {
          const Line& used = lines_[input];
          if (used.level == Level::kElement && last_user[input] == i && !kept_[input] &&
              std::ranges::count(spare, used.block) == 0)
            spare.push_back(used.block);
        }
      };
      const bool works_in_place = line.is(Opcode::kApply);
      if (works_in_place) release_inputs();
      if (line.level == Level::kElement && !kept_[i] && !spare.empty()) {
        line.block = spare.back();
        spare.pop_back();
      } else {
        line.block = script_.blocks[index_of(line.level)]++;
      }
      if (!works_in_place) release_inputs();
    }
  }

  // A value belongs to the stage after the latest reduction that it depends on.
  void find_stages() {
    std::vector<size_t> stage_of(end());
    for (ValueId i = 0; i < end(); ++i) {
      for (const ValueId input : lines_[i].used_inputs()) stage_of[i] = std::max(stage_of[i], stage_of[input]);
      if (lines_[i].is(Opcode::kReduce)) ++stage_of[i];
    }
    const size_t last = std::ranges::max(stage_of);
    script_.stages.resize(last + 2);
    for (size_t stage = 0; stage <= last; ++stage) {
      std::vector<bool> needed(end());
      for (ValueId i = end(); i-- > 0;) {
        const Line& line = lines_[i];
        if (line.is(Opcode::kReduce)) needed[i] = stage_of[i] == stage + 1;
        if (line.has_effect()) needed[i] = stage == last && line.level == Level::kElement;
        for (const ValueId input : line.used_inputs())
          needed[input] = needed[input] || (needed[i] && lines_[input].level == Level::kElement);
      }
      for (const ValueId i : script_.for_whole_rows) {
        const Line& line = lines_[i];
        if (needed[i]) script_.stages[stage].for_each_part.push_back(i);
        if (line.level == Level::kElement || line.is(Opcode::kReduce) || stage_of[i] != stage) continue;
        script_.stages[line.has_effect() ? last + 1 : stage].once.push_back(i);
      }
      script_.stages[stage].sum_columns = column_sums_of(script_.stages[stage].for_each_part);
    }
  }

  const Program& program_;
  unsigned same_in_all_rows_;
  const InstructionSet& set_;
  Script script_;
  std::vector<Line>& lines_ = script_.lines;
  std::vector<ValueId> renamed_;  // each instruction's line
  std::vector<int> uses_;
  std::vector<bool> kept_;  // whether a line's block has to last from one tile to the next
  std::map<std::pair<ValueId, Level>, ValueId> spreads_;
};

}  // namespace

Script write_script(const Program& program, unsigned same_in_all_rows, const InstructionSet& set) {
  return ScriptWriter(program, same_in_all_rows, set).write();
}

}  // namespace foothill::cpu
