// The table in calls/ has one small call of each operator, as plain as can be: a card that refuses it should refuse it
// for its type alone.
//
// A line names operators, and then says what differs from the defaults. An indented line continues the one before.
// An in-place form has the line of its operator, and an element-wise operator may need no line.
//
//   [4,16]           the shape of each tensor that is given none
//   <Softmax         the operator whose call `@` refers to
//   /INT8            what follows, up to the next such word, holds only when this type is tried
//   x,y[2,8]:BOOL=1..4?   for the parameters x and y: a shape, a type, values and a `?`, each of which may be left out
//
//   [2,8;4,8]        the shapes of a list's members. By default it has two.
//   :FLOAT           a type, or one of the words in Typing
//   =1..4            numbers that are spread evenly over the range, shuffled
//   =1,2,3           these numbers, again and again. Also an array, an option or a text.
//   =@out            the shape and contents that `out` has after the call of the `<` operator. `@`: the same name.
//   ?                an output that is not compared, since it is random or its layout is Foothill's own
//   ~                an output that is in ND, although it may be in FRACTAL_NZ
//
// An optional parameter is null unless it is named. The line `*` has defaults for the others, by name. Beyond those an
// option is 0, a scalar is 2, a tensor holds numbers from -2 to 2 (whole ones from -8 to 8), and types are as
// type_of() in call.cpp chooses them.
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
  bool plain = false;
};

struct Recipe {
  std::vector<Ingredient> ingredients;  // one for each parameter
  const ops::Operator* forward = nullptr;
};

// Null if there is none. The name may start with "aclnn".
const ops::Operator* find_operator(std::string_view name);
const Recipe& recipe_of(const ops::Operator& op, DType tried);
// "1,2.5" gives 1 and 2.5.
std::vector<double> numbers_in(std::string_view text);

}  // namespace foothill::probe
