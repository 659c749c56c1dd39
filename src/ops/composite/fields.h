// For an operator with too many parameters for a function: its arguments are a struct. Each version of the operator
// lists, in the order of its C function, the field that each parameter goes to. A field that it lacks stays empty.
#pragma once

#include <algorithm>

#include "ops/composite/composite.h"

namespace foothill::ops {

template <class Arguments>
struct Field {
  // `Owner` is the struct, or a base of it.
  template <class T, class Owner>
  Field(T Owner::* member, const char* name, TypeSet types = {})
      : parameter(ParameterType<T>::declare()), read([member](Arguments& given, const Call& call, size_t p) {
          given.*member = ParameterType<T>::read(call, p);
        }) {
    parameter.name = name;
    parameter.types = types;
  }
  // An optional tensor for a feature that Foothill lacks. It has no field, since it must be null.
  Field(const char* name, const char* feature, TypeSet types = kEveryType | kInt4)
      : parameter(ParameterType<std::optional<In>>::declare()), read([feature](Arguments&, const Call& call, size_t p) {
          if (call[p].present) refuse_present(call.parameter(p).name, feature);
        }) {
    parameter.name = name;
    parameter.types = types;
  }

  Parameter parameter;
  std::function<void(Arguments&, const Call&, size_t)> read;
};

template <class Arguments>
using Fields = std::vector<Field<Arguments>>;

// For a version that adds parameters ahead of the one named `next`.
template <class Arguments>
Fields<Arguments> with_fields_before(std::string_view next, Fields<Arguments> fields, const Fields<Arguments>& added) {
  const auto place = std::ranges::find(fields, next, [](const auto& field) { return field.parameter.name; });
  fields.insert(place, added.begin(), added.end());
  return fields;
}

template <class Arguments>
Body composite(const char* text, void (*function)(const Arguments&), const Fields<Arguments>& fields) {
  const auto plan = [function, fields](const Call& call) {
    require_as_declared(call);
    Arguments given{};
    for (size_t p = 0; p < fields.size(); ++p) fields[p].read(given, call, p);
    function(given);
  };
  Body body{.plan = plan, .text = text};
  for (const Field<Arguments>& field : fields) body.signature.push_back(field.parameter);
  return body;
}

}  // namespace foothill::ops
