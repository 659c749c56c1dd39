#include "kinds/random_code.h"

#include <algorithm>

namespace foothill::test {
namespace {

constexpr int64_t kMostElements = 3 * kReductionRun;

class CodeDrawer {
 public:
  CodeDrawer(Dice& dice, Kind kind, bool bad_indices)
      : dice_(dice), kind_(kind), bad_indices_(bad_indices), wild_(dice.one_in(4)) {}

  Sample draw() {
    draw_extents();
    values_.push_back(load(Level::kElement));
    for (int64_t steps = dice_.between(1, 9); steps > 0; --steps) values_.push_back(next_value());
    if (kind_ == Kind::kRows) values_.push_back(combine(along_rows(), any_value()));
    if (kind_ == Kind::kScatter) {
      scatter();
    } else {
      store(Level::kElement, values_.back());
      for (int64_t more = dice_.pick({0, 0, 1, 2}); more > 0; --more) store_another();
    }
    sample_.program = builder_.finish();
    // A gather whose value nothing uses has been dropped.
    for (size_t slot = 0; slot < sample_.arrays.size(); ++slot) {
      if (!sample_.program->operands[slot].sparse) sample_.arrays[slot].strides.resize(rank_);
    }
    if (dice_.one_in(2)) put_an_output_on_an_input();
    return std::move(sample_);
  }

 private:
  void draw_extents() {
    rank_ = dice_.between(1, 5);
    sample_.row_rank = dice_.one_in(3) ? dice_.between(1, static_cast<int64_t>(rank_)) : 1;
    int64_t room = dice_.one_in(4) ? kMostElements : kMostElements / 16;
    for (size_t d = 0; d < rank_; ++d) {
      const bool may_be_long = d == 0 ? dice_.one_in(2) : d + 1 == rank_;
      room /= sample_.extents.emplace_back(dice_.size(may_be_long ? room : std::min<int64_t>(room, d == 0 ? 70 : 6)));
    }
  }

  DType computed_type() {
    using enum DType;
    return dice_.pick({kFloat, kFloat, kFloat, kFloat, kDouble, kInt32, kInt64});
  }
  DType stored_type() { return dice_.one_in(2) ? DType::kFloat : static_cast<DType>(dice_.between(0, kTypeCount - 1)); }
  Level any_level() { return dice_.pick({Level::kTask, Level::kRow, Level::kRow, Level::kElement, Level::kElement}); }
  ValueId any_value() { return dice_.one_in(2) ? values_.back() : dice_.pick(values_); }

  // The dimensions that an operand of this level may move along. An input leaves some of them out.
  std::vector<size_t> dims_of(Level level, bool broadcasts) {
    std::vector<size_t> dims;
    for (size_t d = level == Level::kRow ? sample_.row_rank : 0; d < rank_ && level != Level::kTask; ++d) {
      if (!broadcasts || !dice_.one_in(4)) dims.push_back(d);
    }
    return dims;
  }

  uint16_t add_operand(DType type, Level level, const std::vector<size_t>& dims) {
    sample_.add_somehow(dice_, type, dims, [&] { return dice_.value(type, wild_); });
    return builder_.add_operand(type, level);
  }

  ValueId noting(Level level, ValueId value) {
    if (level != Level::kElement) row_values_.push_back(value);
    return value;
  }

  ValueId load(Level level) {
    const bool broadcasts = !values_.empty();
    const uint16_t slot = add_operand(stored_type(), level, dims_of(level, broadcasts));
    return noting(level, builder_.convert(builder_.load(slot), computed_type()));
  }

  ValueId next_value() {
    // A gather takes up to three operands, and so do the effects.
    const bool has_room = sample_.arrays.size() + 6 <= kMaxOperands;
    switch (dice_.between(has_room ? 0 : 3, kind_ == Kind::kRows ? 8 : 6)) {
      case 0: return combine(any_value(), load(any_level()));
      case 1: return combine(any_value(), position());
      case 2: return combine(any_value(), gather());
      case 3: return combine(any_value(), uniform());
      case 4: return builder_.convert(builder_.convert(any_value(), stored_type()), computed_type());
      case 5: return builder_.apply(dice_.pick({Primitive::kNeg, Primitive::kAbs}), {any_value()});
      case 6: return combine(any_value(), any_value());
      default: return combine(any_value(), along_rows());
    }
  }

  ValueId combine(ValueId a, ValueId b) {
    using enum Primitive;
    const DType type = builder_.type_of(a);
    const Primitive primitive = dice_.pick({kAdd, kAdd, kSub, kSub, kMul, kMul, kDiv, kMin, kMax, kLt, kSelect});
    return builder_.apply(primitive, {a, builder_.convert(b, type), builder_.convert(any_value(), type)});
  }

  ValueId uniform() {
    const DType type = computed_type();
    if (dice_.one_in(2)) return builder_.constant(dice_.value(type, false), type);
    sample_.arguments.push_back(dice_.value(type, false));
    return builder_.argument(type);
  }

  ValueId position() {
    const Level level = any_level();
    return noting(level, builder_.position(add_operand(DType::kInt64, level, dims_of(level, true))));
  }

  ValueId along_rows() {
    const Primitive primitive = combiner();
    if (dice_.one_in(4)) return builder_.scan(primitive, any_value());
    return noting(Level::kRow, builder_.reduce(primitive, any_value()));
  }

  // Adds an indexed dimension to `dims`, and returns the index.
  ValueId index(std::vector<size_t>& dims) {
    const int64_t extent = dice_.between(1, 5);
    const DType type = dice_.pick({DType::kInt32, DType::kInt64});
    const Level level = any_level();
    const int chances = dice_.pick({2, 50, 5000});
    sample_.add_somehow(dice_, type, dims_of(level, true), [&] {
      const bool bad = bad_indices_ && dice_.one_in(chances);
      const int64_t outside = dice_.pick<int64_t>({-1, extent, extent + 7, INT32_MIN, INT64_MAX});
      return convert(Value::of(bad ? outside : dice_.between(0, extent - 1)), DType::kInt64, type);
    });
    dims.push_back(sample_.extents.size());
    sample_.extents.push_back(extent);
    ++sample_.indexed_rank;
    return builder_.load(builder_.add_operand(type, level));
  }

  std::vector<ValueId> indices(std::vector<size_t>& dims, int64_t count) {
    std::vector<ValueId> found(count);
    for (ValueId& each : found) each = index(dims);
    return found;
  }

  ValueId gather() {
    const Level level = any_level();
    std::vector<size_t> dims = dims_of(level, true);
    const std::vector<ValueId> where = indices(dims, dice_.pick({1, 1, 2}));
    const uint16_t slot = add_operand(stored_type(), level, dims);
    return builder_.convert(builder_.gather(slot, builder_.offset(slot, where)), computed_type());
  }

  void store(Level level, ValueId value) {
    builder_.store(add_operand(stored_type(), level, dims_of(level, false)), value);
  }

  void store_another() {
    if (row_values_.empty() || dice_.one_in(2)) return store(Level::kElement, any_value());
    store(Level::kRow, dice_.pick(row_values_));
  }

  Primitive combiner() {
    using enum Primitive;
    return dice_.pick({kAdd, kAdd, kMul, kMin, kMax});
  }

  // Its target may lack dimensions, or have strides that overlap, so that the order of the elements shows.
  void scatter() {
    const bool accumulates = dice_.one_in(2);
    const DType type = accumulates ? computed_type() : stored_type();
    std::vector<size_t> dims = dims_of(Level::kElement, dice_.one_in(2));
    const std::vector<ValueId> where = indices(dims, dice_.pick({0, 1, 1, 2}));
    const uint16_t slot = add_operand(type, Level::kElement, dims);
    if (dice_.one_in(3)) {
      for (int64_t& stride : sample_.arrays[slot].strides) stride = std::min(stride, dice_.between(1, 9));
    }
    const ValueId offset = builder_.offset(slot, where);
    if (!accumulates) return builder_.scatter(slot, offset, values_.back());
    builder_.accumulate(slot, offset, combiner(), values_.back());
  }

  // Operand 0 is an input with all the dimensions.
  void put_an_output_on_an_input() {
    const std::vector<Operand>& operands = sample_.program->operands;
    const Array& input = sample_.arrays[0];
    for (size_t slot = 0; slot < operands.size(); ++slot) {
      Array& output = sample_.arrays[slot];
      if (operands[slot].written && sample_.program->may_overwrite_input(slot) && output.type == input.type)
        output = input;
    }
  }

  Dice& dice_;
  Kind kind_;
  bool bad_indices_;
  bool wild_;
  size_t rank_ = 0;
  Sample sample_;
  ProgramBuilder builder_;
  std::vector<ValueId> values_;
  std::vector<ValueId> row_values_;  // these change at most from row to row
};

}  // namespace

Sample random_code(Dice& dice, Kind kind, bool bad_indices) { return CodeDrawer(dice, kind, bad_indices).draw(); }

}  // namespace foothill::test
