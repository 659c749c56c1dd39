#include "ir/interpreter.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/float_mode.h"
#include "ir/segments.h"

namespace foothill {
namespace {

std::byte* element_at(const Task& task, size_t slot, int64_t offset) {
  return task.addresses[slot] + offset * size_of(task.operand(slot).type);
}

double real_at(const Task& task, size_t slot, int64_t offset) {
  const DType type = task.operand(slot).type;
  if (type != DType::kInt4)
    return convert(Value::at(element_at(task, slot, offset), type), type, DType::kDouble).as<double>();
  offset += task.operand(slot).high_nibble ? 1 : 0;
  const int nibble = std::to_integer<int>(task.addresses[slot][offset / 2]) >> (offset % 2 * 4) & 15;
  return nibble < 8 ? nibble : nibble - 16;
}

void put(const Task& task, size_t slot, int64_t offset, const Value& value) {
  std::memcpy(element_at(task, slot, offset), value.bytes.data(), size_of(task.operand(slot).type));
}

void put_real(const Task& task, size_t slot, int64_t offset, double value) {
  put(task, slot, offset, convert(Value::of(value), DType::kDouble, task.operand(slot).type));
}

Value combined(const Instruction& step, std::span<const Value> terms) {
  const auto combine = [&](const Value& a, const Value& b) { return evaluate(step.primitive, step.type, a, b); };
  Value total;
  Value group;
  for (size_t run = 0; run < terms.size(); run += kReductionRun) {
    std::vector<Value> lanes(kReductionLanes, identity_of(step.primitive, step.type));
    for (size_t i = run; i < std::min<size_t>(run + kReductionRun, terms.size()); ++i)
      lanes[i % kReductionLanes] = combine(lanes[i % kReductionLanes], terms[i]);
    for (size_t half = kReductionLanes / 2; half > 0; half /= 2) {
      for (size_t i = 0; i < half; ++i) lanes[i] = combine(lanes[i], lanes[i + half]);
    }
    group = run % kReductionGroup == 0 ? lanes[0] : combine(group, lanes[0]);
    const size_t next = run + kReductionRun;
    if (next >= terms.size() || next % kReductionGroup == 0)
      total = run < kReductionGroup ? group : combine(total, group);
  }
  return total;
}

// Runs code a row at a time, and each instruction for the whole row before the next.
class CodeInterpreter {
 public:
  explicit CodeInterpreter(const Task& task)
      : task_(task),
        code_(task.program->code),
        length_(task.program->has_total ? task.count : task.extent_of(0, task.row_rank)),
        values_(code_.size(), std::vector<Value>(length_)) {}

  std::optional<Fault> run() {
    for (int64_t first = 0; first < task_.count; first += length_) {
      for (size_t i = 0; i < code_.size(); ++i) {
        for (int64_t column = 0; column < length_; ++column) values_[i][column] = result(i, first, column);
      }
    }
    return fault_;
  }

 private:
  Value result(size_t i, int64_t first, int64_t column) {
    const Instruction& step = code_[i];
    const auto input = [&](size_t k) { return values_[step.inputs[k]][column]; };
    const auto offset = [&](size_t k) { return input(k).as<int64_t>(); };
    const auto here = [&] { return task_.offset_of(step.slot, 0, task_.rank, first + column); };
    const auto load = [&](int64_t at) { return Value::at(element_at(task_, step.slot, at), step.type); };
    switch (step.opcode) {
      case Opcode::kLoad: return load(here());
      case Opcode::kArgument: return task_.arguments[step.slot];
      case Opcode::kConstant: return task_.program->constants[step.slot];
      case Opcode::kConvert: return convert(input(0), code_[step.inputs[0]].type, step.type);
      case Opcode::kApply: return evaluate(step.primitive, step.type, input(0), input(1), input(2));
      case Opcode::kPosition: return Value::of(here());
      case Opcode::kOffset: return Value::of(moved(step, offset(0), offset(1)));
      case Opcode::kGather: return offset(0) == kNoOffset ? Value() : load(here() + offset(0));
      case Opcode::kReduce: return column == 0 ? combined(step, values_[step.inputs[0]]) : values_[i][0];
      case Opcode::kScan:
        return column == 0 ? input(0) : evaluate(step.primitive, step.type, values_[i][column - 1], input(0));
      case Opcode::kStore: put(task_, step.slot, here(), input(0)); break;
      case Opcode::kScatter:
        if (offset(1) != kNoOffset) put(task_, step.slot, here() + offset(1), input(0));
        break;
      case Opcode::kAccumulate:
        if (offset(1) == kNoOffset) break;
        put(task_, step.slot, here() + offset(1),
            evaluate(step.primitive, step.type, load(here() + offset(1)), input(0)));
        break;
      case Opcode::kTotal:
        if (column == 0) put(task_, step.slot, 0, combined(step, values_[step.inputs[0]]));
    }
    return {};
  }

  int64_t moved(const Instruction& step, int64_t offset, int64_t index) {
    const size_t dim = task_.rank + step.dim;
    const bool inside = index >= 0 && index < task_.extent(dim);
    if (!inside && !fault_) fault_ = {index, task_.extent(dim)};
    return inside && offset != kNoOffset ? offset + index * task_.stride(step.slot, dim) : kNoOffset;
  }

  const Task& task_;
  const std::vector<Instruction>& code_;
  int64_t length_;
  std::vector<std::vector<Value>> values_;
  std::optional<Fault> fault_;
};

// Element n counts through the dimensions from kColumn up. Its sum takes the depths from `first` up to `end`.
void interpret_sum(const Task& task, int64_t n, int64_t first, int64_t end) {
  using namespace contract;
  const auto group_size = task.arguments[kGroupSize].as<int64_t>();
  const auto at = [&](Slot slot, Dim dim, int64_t index, int64_t tap = 0) {
    return real_at(task, slot,
                   task.offset_of(slot, kColumn, task.rank, n) + index * task.stride(slot, dim) +
                       task.offset_of(slot, task.rank, task.dims(), tap));
  };
  const int64_t taps = task.extent_of(task.rank, task.dims());
  double sum = 0;
  for (int64_t k = first; k < end; ++k) {
    for (int64_t tap = 0; tap < taps; ++tap) {
      double right = at(kRight, kDepth, k, task.operand(kRight).mirrored ? taps - 1 - tap : tap);
      if (task.operand(kZeroPoint).read) right += at(kZeroPoint, kGroup, k / group_size);
      if (task.operand(kScale).read) right *= at(kScale, kGroup, k / group_size);
      sum += at(kLeft, kDepth, k, tap) * right;
    }
  }
  if (task.operand(kBias).read) sum += at(kBias, kDepth, 0);
  const int64_t place = task.offset_of(kResult, kColumn, task.rank, n);
  if (task.operand(kResult).type != DType::kInt32) return put_real(task, kResult, place, sum);
  put(task, kResult, place, Value::of(static_cast<int32_t>(static_cast<int64_t>(sum))));
}

std::optional<Fault> interpret_contract(const Task& task) {
  using namespace contract;
  const auto [bounds, fault] = has_segments(*task.program) ? read_segments(task) : Segments();
  for (int64_t n = 0; n < task.extent_of(kColumn, task.rank); ++n) {
    const int64_t row = n / task.extent(kColumn) % task.extent(kRow);
    const int64_t segment = bounds.empty() ? 0 : n / task.extent_of(kColumn, kSegment) % task.extent(kSegment);
    if (task.operand(kDepthEnds).read) {
      interpret_sum(task, n, bounds[segment], bounds[segment + 1]);
    } else if (bounds.empty() || (row >= bounds[segment] && row < bounds[segment + 1])) {
      interpret_sum(task, n, 0, task.extent(kDepth));
    } else if (row >= bounds.back() && !task.operand(kFirstRow).read) {
      interpret_sum(task, n, 0, 0);
    }
  }
  return fault;
}

void interpret_sort(const Task& task) {
  using namespace sort;
  const DType type = task.operand(kKeys).type;
  const DType wide = compute_type(type);
  const bool descending = task.arguments[kDescending] != Value();
  const auto holds = [&](Primitive primitive, const Value& a, const Value& b) {
    return evaluate(primitive, wide, a, b) != Value();
  };
  for (int64_t first = 0; first < task.count; first += task.extent(kAlong)) {
    std::vector<Value> keys(task.extent(kAlong));
    for (int64_t n = first; Value & key : keys)
      key = convert(Value::at(element_at(task, kKeys, task.offset_of(kKeys, 0, task.rank, n++)), type), type, wide);
    const auto less = [&](const Value& a, const Value& b) {
      return holds(Primitive::kLt, a, b) || (holds(Primitive::kEq, a, a) && holds(Primitive::kNe, b, b));
    };
    std::vector<int64_t> order(task.extent(kAlong));
    std::iota(order.begin(), order.end(), 0);
    const auto precedes = [&](int64_t a, int64_t b) {
      return descending ? less(keys[b], keys[a]) : less(keys[a], keys[b]);
    };
    std::ranges::sort(order, [&](int64_t a, int64_t b) { return precedes(a, b) || (a < b && !precedes(b, a)); });
    const auto start = [&](Slot slot) { return task.offset_of(slot, 0, task.rank, first); };
    const int64_t skipped = task.operand(kSkipped).read
                                ? Value::at(element_at(task, kSkipped, start(kSkipped)), DType::kInt64).as<int64_t>()
                                : 0;
    for (int64_t i = 0; i < task.extent(task.rank); ++i)
      put(task, kPositions, start(kPositions) + i * task.stride(kPositions, task.rank), Value::of(order[skipped + i]));
  }
}

class AttentionInterpreter {
 public:
  explicit AttentionInterpreter(const Task& task) : task_(task) {}

  std::optional<Fault> run() {
    using namespace attention;
    for (at_[kBatch] = 0; at_[kBatch] < task_.extent(kBatch); ++at_[kBatch]) {
      const int64_t sequences = has(kSequences) ? task_.extent(kSequence) : 1;
      for (at_[kSequence] = 0; at_[kSequence] < sequences; ++at_[kSequence]) run_sequence();
    }
    return fault_;
  }

 private:
  static constexpr double kUnseen = -std::numeric_limits<double>::infinity();

  bool has(attention::Slot slot) const { return task_.operand(slot).has_memory(); }
  int64_t offset(attention::Slot slot) const {
    int64_t sum = 0;
    for (size_t dim = 0; dim < task_.dims(); ++dim) sum += at_[dim] * task_.stride(slot, dim);
    return sum;
  }
  // From the present place on. An absent operand is all zeros.
  std::vector<double> line(attention::Slot slot, attention::Dim dim) const {
    std::vector<double> numbers(task_.extent(dim));
    const int64_t start = offset(slot);
    for (int64_t i = 0; i < task_.extent(dim) && has(slot); ++i)
      numbers[i] = real_at(task_, slot, start + i * task_.stride(slot, dim));
    return numbers;
  }
  double number(attention::Slot slot) const { return has(slot) ? real_at(task_, slot, offset(slot)) : 0; }
  std::vector<double> restored(attention::Slot slot, attention::Slot scale, attention::Slot zero_point,
                               attention::Dim dim) const {
    std::vector<double> numbers = line(slot, dim);
    if (!has(scale)) return numbers;
    std::ranges::transform(numbers, line(zero_point, dim), numbers.begin(), std::plus());
    std::ranges::transform(numbers, line(scale, dim), numbers.begin(), std::multiplies());
    return numbers;
  }
  static double dot(const std::vector<double>& a, const std::vector<double>& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
  }

  // Returns whether its page exists.
  bool go_to_key(int64_t key) {
    using namespace attention;
    at_[kOwnKey] = key;
    at_[kKeyRow] = bounds_[kFirstKey] + key;
    if (!has(kPageTable)) return true;
    at_[kTableColumn] = at_[kKeyRow] / task_.extent(kPageRow);
    at_[kPageRow] = at_[kKeyRow] % task_.extent(kPageRow);
    at_[kPage] = static_cast<int64_t>(number(kPageTable));
    const bool exists = at_[kPage] >= 0 && at_[kPage] < task_.extent(kPage);
    if (!exists && !fault_) fault_ = {at_[kPage], task_.extent(kPage)};
    return exists;
  }

  void run_sequence() {
    using namespace attention;
    const auto argument = [&](Argument which) { return task_.arguments[which].as<int64_t>(); };
    bounds_ = {0, task_.extent(kQueryRow), 0, task_.extent(kKeyRow), argument(kLow), argument(kHigh), 0};
    if (has(kSequences)) {
      std::ranges::transform(line(kSequences, kBound), bounds_.begin(),
                             [](double x) { return static_cast<int64_t>(x); });
    }
    for (int64_t key = 0; key < bounds_[kKeyCount]; ++key) go_to_key(key);
    for (at_[kGroup] = 0; at_[kGroup] < task_.extent(kGroup); ++at_[kGroup]) {
      for (at_[kMember] = 0; at_[kMember] < task_.extent(kMember); ++at_[kMember]) {
        for (int64_t query = 0; query < bounds_[kQueryCount]; ++query) run_query(query);
      }
    }
  }

  // Of each key that the query sees.
  std::vector<std::pair<int64_t, double>> scores_of(int64_t query) {
    using namespace attention;
    const std::vector<double> own = line(kQuery, kDepth);
    std::vector<std::pair<int64_t, double>> scores;
    for (int64_t key = std::max<int64_t>(query + bounds_[kOwnLow], 0); key < bounds_[kKeyCount]; ++key) {
      if (key - query > bounds_[kOwnHigh] && key >= bounds_[kPrefix]) break;
      if (!go_to_key(key) || number(kBias) == kUnseen || number(kMask) != 0) continue;
      double sum = dot(own, restored(kKey, kKeyScale, kKeyZeroPoint, kDepth));
      if (has(kKeyPart)) sum += dot(line(kQueryPart, kPartDepth), line(kKeyPart, kPartDepth));
      scores.emplace_back(key, sum * task_.arguments[kScale].as<float>() + number(kBias));
    }
    return scores;
  }

  void run_query(int64_t query) {
    using namespace attention;
    at_[kOwnQuery] = query;
    at_[kQueryRow] = bounds_[kFirstQuery] + query;
    const std::vector<std::pair<int64_t, double>> scores = scores_of(query);
    double largest = kUnseen;
    for (const auto& [key, score] : scores) largest = std::max(largest, score);
    double total = 0;
    for (const auto& [key, score] : scores) total += std::exp(score - largest);
    std::vector<double> sums(task_.extent(kValueDepth));
    for (const auto& [key, score] : scores) {
      go_to_key(key);
      const double weight = std::exp(score - largest) / total;
      for (size_t d = 0; const double value : restored(kValue, kValueScale, kValueZeroPoint, kValueDepth))
        sums[d++] += weight * value;
    }
    for (int64_t d = 0; d < std::ssize(sums); ++d)
      put_real(task_, kResult, offset(kResult) + d * task_.stride(kResult, kValueDepth), sums[d]);
    if (!has(kLargest)) return;
    put_real(task_, kLargest, offset(kLargest), std::isnan(total) ? total : largest);
    put_real(task_, kTotal, offset(kTotal), total);
  }

  const Task& task_;
  std::array<int64_t, attention::kAllDims> at_{};
  std::array<int64_t, attention::kBounds> bounds_{};
  std::optional<Fault> fault_;
};

}  // namespace

std::optional<Fault> interpret(const Task& task) {
  const DefaultFloatMode float_mode;
  switch (task.program->kind) {
    case Kind::kContract: return interpret_contract(task);
    case Kind::kSort: interpret_sort(task); break;
    case Kind::kAttention: return AttentionInterpreter(task).run();
    default: return CodeInterpreter(task).run();
  }
  return std::nullopt;
}

}  // namespace foothill
