#include "operators/arguments.h"

#include <dlfcn.h>

#include <stdexcept>

namespace foothill::test {
namespace {

using enum Role;

void* find_symbol(const std::string& name) {
  void* symbol = dlsym(RTLD_DEFAULT, name.c_str());
  if (symbol == nullptr) throw std::runtime_error(name + " is not exported");
  return symbol;
}

// Every parameter is a pointer or an integer, so it travels as one word, and the callee ignores the spare ones.
using Words = std::array<intptr_t, 8>;

__attribute__((no_sanitize("undefined"))) aclnnStatus call_with_words(void* function, const Words& w) {
  using Function = aclnnStatus (*)(intptr_t, intptr_t, intptr_t, intptr_t, intptr_t, intptr_t, intptr_t, intptr_t);
  return reinterpret_cast<Function>(function)(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7]);
}

intptr_t word(int64_t number) { return number; }
intptr_t word(const void* pointer) { return reinterpret_cast<intptr_t>(pointer); }

// Neither 0 nor 1, so that every term of a formula shows, and no FLOAT16 or BFLOAT16, so that early rounding does.
Number ordinary(aclDataType type, Random& random) {
  if (is_integral(type)) return convert(static_cast<double>(random.between(2, 5)), type);
  return convert({random.uniform(1.1, 1.9), random.uniform(-1, 1)}, type);
}

Scalar ordinary_scalar(aclDataType type, Random& random) { return {ordinary(type, random), type}; }

Numbers ordinary_numbers(aclDataType type, size_t count, Random& random) {
  Numbers numbers(count);
  for (Number& number : numbers) number = ordinary(type, random);
  return numbers;
}

View random_view(aclDataType type, const Shape& shape, Layout layout, Random& random) {
  if (layout == Layout::kDense) return dense(type, shape, random.numbers(type, count_of(shape)));
  return random.view(type, shape);
}

View repeated_view(aclDataType type, const Shape& shape, Random& random) {
  View view = random.view(type, shape);
  for (int64_t& stride : view.strides) stride = random.one_in(2) ? 0 : stride;
  return view;
}

aclDataType usual_out_type(const Operator& op, aclDataType type) {
  if (op.rule == Rule::kCompare) return ACL_BOOL;
  const bool to_floating = op.rule == Rule::kToFloating || op.rule == Rule::kToFloat || op.rule == Rule::kDivide;
  return to_floating && is_integral(type) ? ACL_FLOAT : type;
}

}  // namespace

std::span<View> views_of(Argument& argument) {
  if (auto* view = std::get_if<View>(&argument)) return {view, 1};
  if (auto* views = std::get_if<Views>(&argument)) return *views;
  return {};
}

std::span<const View> views_of(const Argument& argument) { return views_of(const_cast<Argument&>(argument)); }

std::string to_text(const Arguments& arguments) {
  std::string text;
  for (const Argument& argument : arguments) {
    for (const View& view : views_of(argument)) text += "\n  " + to_text(view);
    if (const auto* scalar = std::get_if<Scalar>(&argument))
      text += "\n  " + name_of(scalar->type) + " " + to_text(scalar->value);
  }
  return text;
}

aclnnStatus call_by_name(const std::string& name, const Arguments& arguments) {
  Descriptors describe;
  const auto phase_one = [&](uint64_t* size, aclOpExecutor** executor) {
    Words words{};
    size_t used = 0;
    for (const Argument& argument : arguments) {
      words.at(used++) = std::visit([&](const auto& held) { return word(describe(held)); }, argument);
    }
    words.at(used) = word(size);
    words.at(used + 1) = word(executor);
    return call_with_words(find_symbol("aclnn" + name + "GetWorkspaceSize"), words);
  };
  return call(phase_one, reinterpret_cast<PhaseTwo>(find_symbol("aclnn" + name)));
}

Arguments make_arguments(const Operator& op, aclDataType type, const std::vector<Shape>& shapes, Layout layout,
                         Random& random) {
  const aclDataType wide = is_integral(type) ? ACL_INT64 : ACL_DOUBLE;
  const aclDataType scalar_type = kind_of(type) == Kind::kFloating ? ACL_DOUBLE : type;
  bool whole_shape_given = false;  // one input has to keep it
  const auto input = [&](aclDataType of) {
    if (layout != Layout::kBroadcast) return random_view(of, shapes[0], layout, random);
    if (std::exchange(whole_shape_given, true)) return random.view(of, random.shrunk(shapes[0]));
    return op.in_place() ? random.view(of, shapes[0]) : repeated_view(of, shapes[0], random);
  };
  const auto list = [&](bool written) {
    Views members;
    for (const Shape& shape : shapes) {
      const bool repeated = layout == Layout::kBroadcast && !written;
      members.push_back(repeated ? repeated_view(type, shape, random) : random_view(type, shape, layout, random));
    }
    return members;
  };
  const auto argument = [&](Role role) -> Argument {
    switch (role) {
      case kTensor: return input(type);
      case kMask: return input(ACL_BOOL);
      case kScalar:
      case kCoefficient:
      case kSetting: return ordinary_scalar(scalar_type, random);
      case kList: return list(op.in_place());
      case kListScalar: return ordinary_scalar(wide, random);
      case kScalarList: {
        Scalars scalars(shapes.size());
        for (Scalar& scalar : scalars) scalar = ordinary_scalar(wide, random);
        return scalars;
      }
      case kHeldScalar: return strided(type, {1}, {1}, 3, ordinary_numbers(type, 1, random));
      case kHeldScalars:
        return strided(type, {std::ssize(shapes)}, {2}, 3, ordinary_numbers(type, shapes.size(), random));
      case kMode: return int64_t{op.mode};
      case kScalarMode: return Scalar{op.mode, ACL_INT64};
      case kHeldMode: return filled(ACL_INT8, {1}, op.mode);
      case kOutType: return int64_t{type};
      case kOut: return random_view(usual_out_type(op, type), shapes[0], layout, random);
      case kOutList: return list(true);
    }
    return nullptr;
  };
  Arguments arguments;
  for (const Parameter& parameter : op.parameters) arguments.push_back(argument(parameter.role));
  return arguments;
}

void draw_wild_scalars(const Operator& op, Arguments& arguments, Random& random) {
  for (size_t p = 0; p < arguments.size(); ++p) {
    const Role role = op.parameters[p].role;
    if (role == kScalar || role == kCoefficient || role == kListScalar) {
      auto& scalar = std::get<Scalar>(arguments[p]);
      scalar.value = random.number(scalar.type);
    } else if (role == kScalarList) {
      for (Scalar& scalar : std::get<Scalars>(arguments[p])) scalar.value = random.number(scalar.type);
    } else if (role == kHeldScalar || role == kHeldScalars) {
      const auto& held = std::get<View>(arguments[p]);
      held.write(random.numbers(held.type, count_of(held.shape)));
    }
  }
}

void draw_mixed_types(const Operator& op, Arguments& arguments, Random& random) {
  for (size_t p = 0; p < arguments.size(); ++p) {
    const Role role = op.parameters[p].role;
    if (role == kTensor || role == kOut) {
      auto& view = std::get<View>(arguments[p]);
      view = random.view(random.pick(role == kOut ? op.out_types : op.types), view.shape);
    } else if (role == kScalar || role == kCoefficient) {
      // A coefficient that is a BOOL casts to whatever type is deduced.
      arguments[p] = ordinary_scalar(role == kScalar ? random.pick(op.types) : ACL_BOOL, random);
    }
  }
  if (op.name == "Cast") arguments[1] = int64_t{std::get<View>(arguments[2]).type};
}

}  // namespace foothill::test
