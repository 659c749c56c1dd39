#include "call.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <random>
#include <stdexcept>

#include "ops/card/verdict.h"
#include "ops/tiling.h"
#include "ops/type_sets.h"
#include "reference.h"

namespace foothill::probe {
namespace {

using enum DType;
using ops::Form;
using ops::Operator;
using ops::Parameter;

// No operator leaves this in an output, so one that writes nothing is found out.
constexpr double kUnwritten = 77;

DType following(DType tried, Typing typing) {
  switch (typing) {
    case Typing::kSame: return tried;
    case Typing::kFloating: return is_integral(tried) ? kFloat : tried;
    case Typing::kSummed: return is_integral(tried) ? kInt64 : tried;
    case Typing::kStatistic: return is_half(tried) ? kFloat : tried;
    case Typing::kReal: return tried == kComplex64 ? kFloat : tried == kComplex128 ? kDouble : tried;
    case Typing::kInexact: return following(following(tried, Typing::kReal), Typing::kFloating);
    case Typing::kComplex: return size_of(tried) == size_of(kDouble) ? kComplex128 : kComplex64;
  }
  return tried;
}

DType first_of(std::initializer_list<DType> choices, TypeSet allowed) {
  const auto* found = std::ranges::find_if(choices, [&](DType type) { return allowed.has(type); });
  return found == choices.end() ? *choices.begin() : *found;
}

// The type that PyTorch's plug-in gives a Python number.
DType number_type(DType tried) { return tried == kBool ? kBool : is_integral(tried) ? kInt64 : kDouble; }

DType type_of(const Operator& op, size_t p, const Ingredient& ingredient, DType tried) {
  const Parameter& parameter = op.parameters[p];
  if (p == op.subject) return tried;
  if (const auto* fixed = std::get_if<DType>(&ingredient.type)) return *fixed;
  const TypeSet listed = listed_types(op, parameter);
  if (const auto* typing = std::get_if<Typing>(&ingredient.type)) return following(tried, *typing);

  const bool is_scalar = parameter.form == Form::kScalar || parameter.form == Form::kScalarList;
  if (parameter.types_with != nullptr && parameter.is_input() && op.computes.has(tried)) {
    const DType held = parameter.role == ops::Role::kPerMember ? tried : kFloat;
    return first_of({is_scalar ? number_type(tried) : held, tried, kDouble}, parameter.types_with(tried));
  }
  // These combine with no other type.
  if (is_scalar) return (ops::kWideUnsigned & listed).has(tried) ? tried : number_type(tried);
  if (listed == op.computes) return tried;
  if (listed == TypeSet{kFloat}) return kFloat;
  // Indices and masks.
  if (!listed.has(kFloat) && !listed.has(kFloat16)) return first_of({kInt64, kBool, kUInt8, kInt32, kInt8}, listed);
  return parameter.written && !listed.has(kInt64) ? following(tried, Typing::kFloating) : tried;
}

// `count` numbers, evenly spread from 0 to 1 and never at 1/2, so that there are no ties and no zeros.
std::vector<double> shuffled_fractions(int64_t count, unsigned seed) {
  std::vector<double> fractions(count);
  // std::shuffle differs between libraries.
  std::mt19937 engine(seed);
  for (int64_t i = 0; i < count; ++i) {
    fractions[i] = (static_cast<double>(i) + 0.75) / static_cast<double>(count);
    std::swap(fractions[i], fractions[engine() % (i + 1)]);
  }
  return fractions;
}

std::vector<double> spread(double least, double most, DType type, int64_t count, unsigned seed) {
  std::vector<double> numbers = shuffled_fractions(count, seed);
  const double first = std::ceil(least);
  const double choices = std::max(std::floor(most) - first, 0.0) + 1;
  for (double& x : numbers) x = is_integral(type) ? first + std::floor(x * choices) : least + x * (most - least);
  return numbers;
}

std::vector<double> numbers_for(std::string_view values, DType type, int64_t count, unsigned seed) {
  if (values.empty()) values = type == kBool ? "0..1" : is_integral(type) ? "-8..8" : "-2..2";
  const size_t dots = values.find("..");
  if (dots == std::string_view::npos) return numbers_in(values);
  return spread(numbers_in(values.substr(0, dots)).at(0), numbers_in(values.substr(dots + 2)).at(0), type, count, seed);
}

Value value_of(double real, double imaginary, DType type) {
  if (is_complex(type)) return convert(Value::of(std::array{real, imaginary}), kComplex128, type);
  const bool is_unsigned = (ops::kWideUnsigned | kUInt8).has(type);
  return convert(Value::of(is_unsigned ? std::abs(real) : real), kDouble, type);
}

void append(Array& array, const Value& value) {
  array.bytes.append(reinterpret_cast<const char*>(value.bytes.data()), size_of(array.type));
}

Array filled(DType type, const Shape& shape, std::string_view values, unsigned seed) {
  const int64_t count = std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
  const std::vector<double> reals = numbers_for(values, type, count, seed);
  // Numbers that the table lists, such as those of a positive definite matrix, stay real.
  const bool is_listed = !values.empty() && values.find("..") == std::string_view::npos;
  const std::vector<double> imaginaries =
      is_complex(type) && !is_listed ? spread(-0.5, 0.5, type, count, ~seed) : std::vector<double>{0};
  Array array{type, shape};
  for (int64_t i = 0; i < std::min<int64_t>(count, std::ssize(reals)); ++i)
    append(array, value_of(reals[i], imaginaries[i % imaginaries.size()], type));
  // A list repeats as bytes, which keeps a large tensor cheap.
  const auto size = static_cast<size_t>(count * size_of(type));
  while (array.bytes.size() < size) array.bytes += array.bytes.substr(0, size - array.bytes.size());
  return array;
}

// What a parameter holds after the forward operator has run in FLOAT, or in FLOAT16 if it lacks that.
const Argument& after_forward(const Operator& forward, std::string_view parameter) {
  static std::map<const Operator*, Call> finished;
  const DType type = ops::subject_types(forward).has(kFloat) ? kFloat : kFloat16;
  if (!finished.contains(&forward)) finished[&forward] = computed(call_of(forward, type)).value();
  for (size_t p = 0; p < forward.parameters.size(); ++p) {
    if (forward.parameters[p].name == parameter) return finished[&forward].arguments[p];
  }
  throw std::logic_error(fmt::format("the probe's table gives {} a parameter {}", forward.name, parameter));
}

std::vector<Array> tensors_of(const Operator& op, const Recipe& recipe, size_t p, DType type) {
  const Parameter& parameter = op.parameters[p];
  const Ingredient& ingredient = recipe.ingredients[p];
  std::vector<Array> tensors;
  if (ingredient.values.starts_with('@')) {
    const std::string_view source = ingredient.values == "@" ? parameter.name : ingredient.values.substr(1);
    for (const Array& saved : after_forward(*recipe.forward, source).tensors) {
      tensors.push_back({type, saved.shape});
      for (int64_t i = 0; i < saved.count(); ++i) append(tensors.back(), saved.at(i, type));
    }
    return tensors;
  }
  std::string values(ingredient.values);
  if (!parameter.is_input()) values = fmt::to_string(kUnwritten);
  if (values.empty() && parameter.types_with != nullptr) values = "2";
  for (const Shape& shape : ingredient.shapes)
    tensors.push_back(filled(type, shape, values, static_cast<unsigned>(100 * p + tensors.size())));
  return tensors;
}

Argument argument_of(const Operator& op, size_t p, DType tried) {
  const Parameter& parameter = op.parameters[p];
  const Recipe& recipe = recipe_of(op, tried);
  const Ingredient& ingredient = recipe.ingredients[p];
  if (!ingredient.present) return {.present = false};
  if (parameter.form == Form::kText) return {.text = std::string(ingredient.values)};
  if (parameter.form == Form::kDataType) return {.integer = info_of(type_of(op, p, ingredient, tried)).code};
  if (parameter.holds_tensors()) return {.tensors = tensors_of(op, recipe, p, type_of(op, p, ingredient, tried))};

  std::vector<double> numbers = numbers_in(ingredient.values);
  if (parameter.as_scalars) {
    Argument lengths{.integers = std::vector<int64_t>(numbers.begin(), numbers.end())};
    for (const int64_t length : lengths.integers) lengths.scalars.push_back({&info_of(kInt64), Value::of(length)});
    return lengths;
  }
  if (parameter.is_array()) return {.integers = std::vector<int64_t>(numbers.begin(), numbers.end())};
  if (numbers.empty()) numbers = {parameter.has_data_type() ? 2.0 : 0.0};
  // INT64_MAX has become 2^63 as a double.
  if (!parameter.has_data_type() && !parameter.is_number())
    return {.integer = numbers[0] >= 0x1p63 ? INT64_MAX : static_cast<int64_t>(numbers[0])};
  DType type = parameter.is_real() ? kDouble : kInt64;
  if (parameter.has_data_type()) type = type_of(op, p, ingredient, tried);
  // A float parameter loses its last digits on the way to the library.
  const double number = parameter.form == Form::kFloat ? static_cast<float>(numbers[0]) : numbers[0];
  return {.scalars = std::vector(ingredient.shapes.size(), Scalar{&info_of(type), value_of(number, 0, type)})};
}

}  // namespace

Shape Array::storage() const {
  if (!tiled) return {count()};
  // A weight of INT32 holds INT4, so its tiles are as wide in bytes as those.
  const int64_t width = type == DType::kInt32 ? 8 : ops::usual_tile_width(ACL_FORMAT_FRACTAL_NZ, type);
  return ops::storage_shape(ACL_FORMAT_FRACTAL_NZ, shape, width).value();
}

aclFormat Array::format() const {
  if (tiled) return ACL_FORMAT_FRACTAL_NZ;
  switch (shape.size()) {
    case 3: return ACL_FORMAT_NCL;
    case 4: return ACL_FORMAT_NCHW;
    case 5: return ACL_FORMAT_NCDHW;
    default: return ACL_FORMAT_ND;
  }
}

Call call_of(const Operator& op, DType type) {
  Call call{&op, type};
  for (size_t p = 0; p < op.parameters.size(); ++p) {
    const Parameter& parameter = op.parameters[p];
    Argument& argument = call.arguments.emplace_back(argument_of(op, p, type));
    for (Array& array : argument.tensors) {
      array.tiled = parameter.wants_nz ||
                    (parameter.takes_nz && !parameter.is_input() && !recipe_of(op, type).ingredients[p].plain);
      // The table's shapes are whole tiles in the types that the operator computes, but not in every other.
      array.bytes.resize(static_cast<size_t>(lower::count_of(array.storage()) * size_of(array.type)));
    }
  }
  return call;
}

}  // namespace foothill::probe
