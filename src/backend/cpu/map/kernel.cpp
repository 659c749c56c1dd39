// The kernel compiler. It goes through a plain program once, in order, and emits the steps for one block of elements.
//
// At each moment one FLOAT value is in the accumulator. Any other value that is still needed has a home: the operand
// that it was loaded from, or a block among the thread's locals. So the compiler is a register allocator with one
// register, and its aim is that values seldom need a local:
//
// - A load emits nothing. The step that uses the value reads the operand, and widens a 16-bit float as it does so.
// - A uniform value is worked out once for the task (uniforms.cpp), and a step reads it as one number.
// - A value is stored to its output as soon as it is made, while it is still in the accumulator.
// - The accumulator is spilled to a local only if its value is needed later and has no home. Dead locals are used
// again.
// - What has no step in registers, such as any type but FLOAT, is a loop from homes to a new local.
//
// out = (a + b) * (a - s), where b is FLOAT16 and s is a scalar, becomes:
//
//   load a
//   add b, as FLOAT16
//   store to local 0     the sum is needed later, and the accumulator is needed now
//   load a
//   subtract s, a uniform
//   multiply by local 0
//   store to out
//
// At the end, neighbouring steps are joined wherever the instruction set has one function for both.
#include "backend/cpu/map/kernel.h"

#include <algorithm>
#include <map>
#include <utility>

#include "backend/cpu/map/prefetch.h"
#include "ir/dispatch.h"

namespace foothill::cpu {
namespace {

constexpr ValueId kNone = UINT16_MAX;
constexpr int64_t kLoopCost = 3;
constexpr int64_t kTranscendentalCost = 24;

constexpr int64_t cost_of(Primitive primitive) {
  if (is_transcendental(primitive)) return kTranscendentalCost;
  return primitive == Primitive::kDiv || primitive == Primitive::kSqrt ? kLoopCost : 1;
}

class Compiler {
 public:
  Compiler(const Program& program, const InstructionSet& set)
      : code_(program.code),
        operands_(program.operands),
        set_(set),
        steps_(set.accumulator ? &*set.accumulator : nullptr),
        values_(code_.size()) {
    kernel_.local_bytes = (code_.size() * sizeof(Value) + 63) / 64 * 64;
  }

  Kernel compile() {
    find_lifetimes();
    if (steps_ != nullptr) defer_products();
    save_overwritten_inputs();
    for (now_ = 0; now_ < end(); ++now_) {
      if (code_[now_].uniform() && !code_[now_].has_effect()) kernel_.uniforms.push_back(now_);
      if (is_computed(now_)) compute(code_[now_]);
      for (size_t effect = now_; effect < code_.size(); ++effect) {
        if (code_[effect].has_effect() && time_of_store(effect) == now_) store(code_[effect]);
      }
      release_dead_locals();
    }
    kernel_.steps.push_back({.function = steps_ != nullptr ? steps_->stop : nullptr});
    if (steps_ != nullptr) pair_steps();
    kernel_.run = set_.run;
    return std::move(kernel_);
  }

 private:
  struct State {
    ValueId source = kNone;  // itself, or for a conversion that its users do on the fly, the value that they read
    size_t last_use = 0;
    int uses = 0;
    bool deferred = false;    // a product that the sum which uses it computes
    std::optional<Ref> home;  // a block in memory
    DType home_type{};
  };

  ValueId end() const { return static_cast<ValueId>(code_.size()); }
  ValueId source(ValueId value) const { return values_[value].source; }

  bool is_computed(ValueId value) const {
    const Instruction& step = code_[value];
    return !step.uniform() && source(value) == value && !values_[value].deferred &&
           (step.opcode == Opcode::kConvert || step.opcode == Opcode::kApply);
  }

  // A value is stored as soon as it is made, while it is still in the accumulator.
  size_t time_of_store(size_t effect) const {
    const ValueId value = source(code_[effect].inputs[0]);
    return is_computed(value) ? value : effect;
  }

  void find_lifetimes() {
    for (ValueId i = 0; i < end(); ++i) {
      const Instruction& step = code_[i];
      const Instruction& input = code_[step.inputs[0]];
      const bool on_the_fly = steps_ != nullptr && step.opcode == Opcode::kConvert && !step.uniform() &&
                              (is_half(step.type) || (is_half(input.type) && input.opcode == Opcode::kLoad));
      values_[i].source = on_the_fly ? source(step.inputs[0]) : i;
      if (step.opcode == Opcode::kLoad && !step.uniform()) set_home(i, operand_ref(step), step.type);
      if (on_the_fly) continue;
      for (const ValueId used : step.used_inputs()) {
        ++values_[source(used)].uses;
        size_t& last_use = values_[source(used)].last_use;
        last_use = std::max(last_use, step.has_effect() ? time_of_store(i) : i);
      }
    }
  }

  bool is_float(ValueId value, Primitive primitive) const {
    const Instruction& step = code_[value];
    return step.opcode == Opcode::kApply && step.primitive == primitive && step.type == DType::kFloat &&
           !step.uniform();
  }

  // The uniform factor of a product, then the other.
  std::pair<ValueId, ValueId> factors(ValueId product) const {
    const auto [a, b, unused] = code_[product].inputs;
    return code_[a].uniform() ? std::pair(a, b) : std::pair(b, a);
  }

  // A sum of two products would have to put the first aside. A multiple of an input can wait until it is added.
  void defer_products() {
    for (ValueId sum = 0; sum < end(); ++sum) {
      if (!is_float(sum, Primitive::kAdd)) continue;
      for (const ValueId term : code_[sum].used_inputs()) {
        if (!is_float(term, Primitive::kMul) || values_[term].uses != 1) continue;
        const auto [scale, input] = factors(term);
        if (!code_[scale].uniform() || code_[input].opcode != Opcode::kLoad) continue;
        values_[term].deferred = true;
        values_[input].last_use = std::max<size_t>(values_[input].last_use, sum);
        break;
      }
    }
  }

  void add_product(ValueId other, ValueId product) {
    const auto [scale, input] = factors(product);
    take(source(other));
    save_accumulator(now_ + 1);
    emit({.function = steps_->add_scaled, .in = {uniform_ref(scale), *values_[input].home}}, 2);
    accumulator_ = now_;
  }

  // Inputs are read where they lie, unless a store would get there before their last use.
  void save_overwritten_inputs() {
    for (size_t effect = 0; effect < code_.size(); ++effect) {
      if (!code_[effect].has_effect()) continue;
      for (State& value : values_) {
        if (!value.home || value.home->base != code_[effect].slot || value.last_use <= time_of_store(effect)) continue;
        const Ref copy = new_local(value.home_type);
        copy_block(copy, *value.home, value.home_type);
        value.home = copy;
      }
    }
  }

  bool has_step(Primitive primitive) const {
    return primitive == Primitive::kSelect || steps_->unary[index_of(primitive)] != nullptr ||
           steps_->with_right[index_of(primitive)][0] != nullptr;
  }

  void compute(const Instruction& step) {
    for (size_t k = 0; k < step.used_inputs().size(); ++k) {
      if (values_[step.inputs[k]].deferred) return add_product(step.inputs[1 - k], step.inputs[k]);
    }
    const DType from = code_[step.inputs[0]].type;
    const bool in_registers = steps_ != nullptr && step.type == DType::kFloat &&
                              (step.opcode == Opcode::kConvert ? is_half(from) : has_step(step.primitive));
    if (in_registers) return compute_in_accumulator(step, from);

    Step call{.loop = step.opcode == Opcode::kConvert ? set_.convert[index_of(from)][index_of(step.type)]
                                                      : set_.apply[index_of(step.type)][index_of(step.primitive)]};
    std::ranges::transform(step.used_inputs(), call.in.begin(), [&](ValueId input) { return block_of(input); });
    save_accumulator(now_);
    call.out = new_local(step.type);
    set_home(now_, call.out, step.type);
    if (steps_ != nullptr) call.function = steps_->call_loop;
    const bool slow = step.opcode == Opcode::kApply && (is_transcendental(step.primitive) || is_complex(step.type));
    emit(call, slow ? kTranscendentalCost : kLoopCost);
    accumulator_ = kNone;
  }

  void compute_in_accumulator(const Instruction& step, DType from) {
    std::vector<ValueId> inputs(step.used_inputs().size());
    std::ranges::transform(step.used_inputs(), inputs.begin(), [&](ValueId input) { return source(input); });
    const bool on_left =
        inputs.size() == 2 && inputs[0] != accumulator_ && (inputs[1] == accumulator_ || code_[inputs[0]].uniform());
    if (on_left) std::swap(inputs[0], inputs[1]);
    const bool reversed = on_left && step.primitive != Primitive::kAdd && step.primitive != Primitive::kMul;
    take(inputs[0]);
    save_accumulator(std::ranges::count(inputs, inputs[0]) > 1 ? now_ : now_ + 1);

    Step next;
    std::array<size_t, 2> formats{};
    for (size_t k = 1; k < inputs.size(); ++k) std::tie(next.in[k - 1], formats[k - 1]) = floats_of(inputs[k]);
    const size_t primitive = index_of(step.primitive);
    if (step.opcode == Opcode::kConvert) {
      next.function = steps_->round[index_of(format_of(from))];
    } else if (inputs.size() == 1) {
      next.function = steps_->unary[primitive];
    } else if (inputs.size() == 2) {
      next.function = (reversed ? steps_->with_left : steps_->with_right)[primitive][formats[0]];
    } else {
      next.function = steps_->select[formats[0]][formats[1]];
    }
    emit(next, step.opcode == Opcode::kApply ? cost_of(step.primitive) : 1);
    accumulator_ = now_;
  }

  void store(const Instruction& effect) {
    const ValueId value = effect.inputs[0];
    const bool just_looped = steps_ != nullptr && value == now_ && kernel_.steps.back().function == steps_->call_loop;
    if (just_looped && values_[value].uses == 1) {
      kernel_.steps.back().function = steps_->call_loop_into_operand;
      copy_block(operand_ref(effect), block_of(value), effect.type);
    } else if (steps_ != nullptr && (effect.type == DType::kFloat || source(value) != value)) {
      take(source(value));
      emit({.function = steps_->store[index_of(format_of(effect.type))], .out = operand_ref(effect)});
      // An operand that is also read is never streamed, so the value can be read back from it.
      const bool stays = effect.type == DType::kFloat && operands_[effect.slot].read && is_computed(value);
      if (stays && !values_[value].home) set_home(value, operand_ref(effect), effect.type);
    } else {
      copy_block(operand_ref(effect), block_of(value), effect.type);
    }
  }

  void copy_block(Ref to, Ref from, DType type) {
    emit({.function = steps_ != nullptr ? steps_->store_bytes : nullptr,
          .out = to,
          .in = {from},
          .loop = set_.convert[index_of(type)][index_of(type)]});
  }

  // Puts a FLOAT value in the accumulator.
  void take(ValueId value) {
    if (accumulator_ == value) return;
    save_accumulator(now_);
    const auto [block, format] = floats_of(value);
    emit({.function = steps_->load[format], .in = {block}});
    accumulator_ = value;
  }

  void save_accumulator(size_t needed_from) {
    if (accumulator_ == kNone || code_[accumulator_].uniform()) return;
    if (!values_[accumulator_].home && values_[accumulator_].last_use >= needed_from) spill();
  }

  Ref store_accumulator() {
    const Ref local = new_local(DType::kFloat);
    emit({.function = steps_->store[index_of(Format::kFloat)], .out = local});
    return local;
  }

  void spill() { set_home(accumulator_, store_accumulator(), DType::kFloat); }

  // Where a step of the accumulator finds a value, and in which Format.
  std::pair<Ref, size_t> floats_of(ValueId value) const {
    if (code_[value].uniform()) return {uniform_ref(value), index_of(Format::kUniform)};
    return {*values_[value].home, index_of(format_of(values_[value].home_type))};
  }

  // A block in memory that holds the value in its own type.
  Ref block_of(ValueId value) {
    const DType type = code_[value].type;
    State& state = values_[source(value)];
    if (code_[value].uniform() && !state.home) {
      // It is filled once for the task, so it shares its place with nothing.
      set_home(value, fresh_local(type), type);
      kernel_.spreads.push_back({value, state.home->offset});
    }
    if (state.home && state.home_type == type) return *state.home;
    take(source(value));
    if (state.home) return short_lived_.emplace_back(store_accumulator());
    spill();
    return *state.home;
  }

  void set_home(ValueId value, Ref home, DType type) {
    values_[value].home = home;
    values_[value].home_type = type;
  }

  Ref fresh_local(DType type) {
    const Ref local{.offset = static_cast<uint32_t>(kernel_.local_bytes)};
    kernel_.local_bytes += std::max<size_t>(set_.block * size_of(type), 64);
    return local;
  }

  Ref new_local(DType type) {
    std::vector<Ref>& spare = spare_[size_of(type)];
    if (spare.empty()) return fresh_local(type);
    const Ref local = spare.back();
    spare.pop_back();
    return local;
  }

  void release_dead_locals() {
    for (const Ref local : std::exchange(short_lived_, {})) spare_[sizeof(float)].push_back(local);
    for (size_t i = 0; i <= now_; ++i) {
      const State& value = values_[i];
      if (value.last_use != now_ || !value.home || value.home->base != Ref::kLocals || code_[i].uniform()) continue;
      spare_[size_of(value.home_type)].push_back(*value.home);
    }
  }

  void pair_steps() {
    std::vector<Step>& steps = kernel_.steps;
    for (size_t i = 0; i + 1 < steps.size(); ++i) {
      const auto fits = [&](const auto& pair) {
        return pair[0] == steps[i].function && pair[1] == steps[i + 1].function;
      };
      const auto pair = std::ranges::find_if(steps_->pairs, fits);
      if (pair == steps_->pairs.end()) continue;
      steps[i].function = (*pair)[2];
      steps[++i].function = nullptr;
    }
  }

  void emit(const Step& step, int64_t cost = 1) {
    kernel_.steps.push_back(step);
    kernel_.cost += cost;
  }

  const std::vector<Instruction>& code_;
  const std::vector<Operand>& operands_;
  const InstructionSet& set_;
  const AccumulatorSteps* steps_;
  std::vector<State> values_;
  std::map<int64_t, std::vector<Ref>> spare_;  // by element size
  std::vector<Ref> short_lived_;
  ValueId now_ = 0;
  ValueId accumulator_ = kNone;
  Kernel kernel_;
};

}  // namespace

Kernel compile(const Program& program, const InstructionSet& set) {
  Kernel kernel = Compiler(program, set).compile();
  if (!use_direct_loop(program, set, kernel) && set.accumulator)
    kernel.prefetching_steps = with_prefetches(kernel.steps, program, set);
  return kernel;
}

}  // namespace foothill::cpu
