// The two ways to make an operator's body of a formula.
#pragma once

#include <span>
#include <utility>

#include "lower/values/math.h"
#include "ops/call.h"

namespace foothill::ops {

class Formula {
 public:
  // `text` is for the reference, with {0}, {1}, ... for the inputs. `function` takes a Val for each.
  template <class Function>
  Formula(std::string text, Function function) : text_(std::move(text)), build_(spread(std::function(function))) {}

  const std::string& text() const { return text_; }
  Val operator()(std::span<const Val> inputs) const { return build_(inputs); }

 private:
  using Build = std::function<Val(std::span<const Val>)>;

  template <class... Inputs>
  static Build spread(const std::function<Val(Inputs...)>& function) {
    return [function](std::span<const Val> inputs) {
      return [&]<size_t... I>(std::index_sequence<I...>) {
        return function(inputs[I]...);
      }(std::index_sequence_for<Inputs...>());
    };
  }

  std::string text_;
  Build build_;
};

// How the deduced type leads to the type of the result.
enum class Rule : uint8_t {
  kPromote,     // it is the deduced type
  kSameInputs,  // likewise, and the tensor inputs have one type
  kSameType,    // likewise, and the output has it too
  kToFloating,  // integers and BOOL compute in DOUBLE for a DOUBLE or COMPLEX128 output, otherwise in FLOAT
  kToFloat,     // integers and BOOL compute in FLOAT
  kTruncate,    // as kToFloating, but an integer or BOOL output gets the truncated result
  kCompare,     // the result is BOOL, and a scalar is rounded to the deduced type first
  kConvert,     // nothing is deduced: inputs keep their types, and any type converts to any other
};

// What a formula cannot say.
struct Particulars {
  Rule rule = Rule::kPromote;
  const Formula* (*choose)(const Call&) = nullptr;  // another formula for these arguments, or null
  void (*check)(const Call&) = nullptr;             // further refusals and notes, after the common checks
  bool strict_coefficient = false;                  // even a 0 or 1 must have a type that casts to the deduced one
};

// Tensors that broadcast and promote, and one output.
Body elementwise(const Formula& formula, Particulars particulars = {});
// Lists of one type, member by member.
Body memberwise(const Formula& formula, Particulars particulars = {});

// For those two.
inline size_t output_of(const Call& call) { return call.parameter(0).written ? 0 : call.size() - 1; }
const Formula& chosen_formula(const Call& call, const Formula& usual, const Particulars& particulars);
// A tensor or a scalar as an input of a formula that works on the deduced type.
Val formula_input(const Val& tensor, Role role, DType deduced, Rule rule);
Val formula_input(const Call& call, size_t p, size_t member, DType deduced, Rule rule);
// What to store one value to, to fill a member of the output, whose elements may overlap.
Val fill_target(const Call& call, size_t member = 0);
// An INT8 product wraps to INT8 even when the output is wider.
Val formula_result(const Val& result, DType deduced, DType output, Rule rule);

}  // namespace foothill::ops
