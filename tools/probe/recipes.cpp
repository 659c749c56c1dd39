#include "recipes.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <stdexcept>
#include <utility>

namespace foothill::probe {
namespace {

using ops::Operator;
using Words = std::vector<std::string_view>;

constexpr size_t kDefaultMembers = 2;

// Leaves out the empty ones.
Words split(std::string_view text, std::string_view separators) {
  Words words;
  while (!text.empty()) {
    const size_t length = std::min(text.find_first_of(separators), text.size());
    if (length > 0) words.push_back(text.substr(0, length));
    text.remove_prefix(std::min(length + 1, text.size()));
  }
  return words;
}

// Takes `mark` and all that follows it off the text, and returns what follows.
std::optional<std::string_view> cut(std::string_view& text, char mark) {
  const size_t place = text.find(mark);
  if (place == std::string_view::npos) return std::nullopt;
  return std::exchange(text, text.substr(0, place)).substr(place + 1);
}

const Operator& named_operator(std::string_view name) {
  const Operator* op = find_operator(name);
  if (op == nullptr) throw std::logic_error(fmt::format("the probe's table names {}, which is no operator", name));
  return *op;
}

// `text` is without its "[".
std::vector<Shape> shapes_in(std::string_view text) {
  std::vector<Shape> shapes;
  for (const std::string_view member : split(text, ";]")) {
    const std::vector<double> sizes = numbers_in(member);
    shapes.emplace_back(sizes.begin(), sizes.end());
  }
  if (shapes.empty()) shapes.emplace_back();
  return shapes;
}

decltype(Ingredient::type) type_named(std::string_view name) {
  constexpr std::array kTypings{"same", "floating", "summed", "statistic", "real", "inexact", "complex"};
  if (const auto found = std::ranges::find(kTypings, name); found != kTypings.end())
    return static_cast<Typing>(found - kTypings.begin());
  for (size_t t = 0; t < kTypeCount; ++t) {
    if (name_of(static_cast<DType>(t)) == name) return static_cast<DType>(t);
  }
  throw std::logic_error(fmt::format("the probe's table names {}, which is no type", name));
}

// Applies a word such as "x,y[2,8]:BOOL=1..4?" to the ingredient, if it names the parameter.
void apply(std::string_view word, std::string_view parameter, Ingredient& ingredient) {
  const bool uncompared = cut(word, '?').has_value();
  const bool plain = cut(word, '~').has_value();
  const auto values = cut(word, '=');
  const auto type = cut(word, ':');
  const auto shapes = cut(word, '[');
  if (const Words names = split(word, ","); std::ranges::find(names, parameter) == names.end()) return;
  ingredient.present = true;
  if (uncompared) ingredient.compared = false;
  if (plain) ingredient.plain = true;
  if (values) ingredient.values = *values;
  if (type) ingredient.type = type_named(*type);
  if (shapes) ingredient.shapes = shapes_in(*shapes);
}

std::vector<Shape> default_shapes(const ops::Parameter& parameter, const Shape& common) {
  if (parameter.is_list()) return {kDefaultMembers, common};
  // A foreach operator may take its numbers as a tensor.
  if (parameter.role == ops::Role::kPerMember) return {{kDefaultMembers}};
  return {parameter.role == ops::Role::kCoefficient ? Shape{1} : common};
}

Recipe recipe_from(const Operator& op, const Words& defaults, const Words& words) {
  Recipe recipe;
  Shape common{4, 16};
  for (const std::string_view word : words) {
    if (word.starts_with('[')) common = shapes_in(word.substr(1)).front();
    if (word.starts_with('<')) recipe.forward = &named_operator(word.substr(1));
  }
  for (const ops::Parameter& parameter : op.parameters) {
    Ingredient ingredient{.shapes = default_shapes(parameter, common)};
    for (const std::string_view word : defaults) apply(word, parameter.name, ingredient);
    ingredient.present = !parameter.optional;
    for (const std::string_view word : words) apply(word, parameter.name, ingredient);
    recipe.ingredients.push_back(std::move(ingredient));
  }
  return recipe;
}

// The first parameter stands for the last as well.
Recipe in_place(Recipe recipe) {
  recipe.ingredients.front().compared = recipe.ingredients.back().compared;
  recipe.ingredients.pop_back();
  return recipe;
}

// A misspelt name would leave a parameter with its default, unnoticed.
void require_parameters(const Words& operators, const Words& words) {
  std::set<std::string_view> known;
  for (const std::string_view name : operators) {
    for (const ops::Parameter& parameter : named_operator(name).parameters) known.insert(parameter.name);
  }
  for (const std::string_view word : words) {
    for (const std::string_view name : split(word.substr(0, word.find_first_of("</[:=?")), ",")) {
      if (!known.contains(name))
        throw std::logic_error(fmt::format("the probe's table gives {} a parameter {}", operators.front(), name));
    }
  }
}

// By operator, or "*".
std::map<std::string_view, Words> read_table() {
  struct Line {
    Words operators;
    Words words;
  };
  std::vector<Line> lines;
  bool wants_operators = false;
  for (const std::string_view text : split(kTable, "\n")) {
    if (text.starts_with('#')) continue;
    if (!text.starts_with(' ')) {
      lines.emplace_back();
      wants_operators = true;
    }
    for (const std::string_view word : split(text, " ")) {
      if (wants_operators) {
        std::ranges::copy(split(word, ","), std::back_inserter(lines.back().operators));
        wants_operators = word.ends_with(',');
      } else {
        lines.back().words.push_back(word);
      }
    }
  }
  std::map<std::string_view, Words> table;
  for (const Line& line : lines) {
    if (line.operators.front() != "*") require_parameters(line.operators, line.words);
    for (const std::string_view name : line.operators) {
      if (!table.emplace(name, line.words).second)
        throw std::logic_error(fmt::format("the probe's table has two lines for {}", name));
    }
  }
  return table;
}

}  // namespace

const Operator* find_operator(std::string_view name) {
  static const auto by_name = [] {
    std::map<std::string_view, const Operator*> all;
    for (const Operator& op : ops::catalog()) all[op.name] = all[op.function] = &op;
    return all;
  }();
  const auto found = by_name.find(name);
  return found == by_name.end() ? nullptr : found->second;
}

const Recipe& recipe_of(const Operator& op, DType tried) {
  static auto table = read_table();
  static std::map<std::pair<const Operator*, DType>, Recipe> recipes;
  const std::pair key(&op, tried);
  if (recipes.contains(key)) return recipes[key];
  if (!op.inplace_form_of.empty()) return recipes[key] = in_place(recipe_of(named_operator(op.inplace_form_of), tried));
  Words words;
  for (bool holds = true; const std::string_view word : table[op.name]) {
    if (word.starts_with('/')) holds = word.substr(1) == name_of(tried);
    if (holds) words.push_back(word);
  }
  return recipes[key] = recipe_from(op, table["*"], words);
}

std::vector<double> numbers_in(std::string_view text) {
  std::vector<double> numbers;
  for (const std::string_view word : split(text, ",")) numbers.push_back(std::stod(std::string(word)));
  return numbers;
}

}  // namespace foothill::probe
