// What the table in table.cpp says of each operator's call, whatever the type that is tried.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "ops/operator.h"

namespace foothill::probe {

extern const std::string_view kTable;

using Shape = std::vector<int64_t>;

// How a type follows from the one that is tried.
enum class Typing : uint8_t {
  kSame,
  kFloating,   // FLOAT for an integer or BOOL
  kSummed,     // INT64 for those
  kStatistic,  // FLOAT for a 16-bit float
  kReal,       // the type of a complex number's parts
  kInexact,    // kFloating and kReal together
  kComplex,    // the complex type with such parts
};

// Of one parameter.
struct Ingredient {
  bool present = true;
  std::vector<Shape> shapes{};  // one for a tensor, and one for each member of a list
  std::variant<std::monostate, Typing, DType> type{};
  std::string_view values{};  // what follows the "="
  bool compared = true;
};

struct Recipe {
  std::vector<Ingredient> ingredients;  // one for each parameter
  const ops::Operator* forward = nullptr;
};

// Null if there is none. The name may start with "aclnn".
const ops::Operator* find_operator(std::string_view name);
const Recipe& recipe_of(const ops::Operator& op);
// "1,2.5" gives 1 and 2.5.
std::vector<double> numbers_in(std::string_view text);

}  // namespace foothill::probe
