// The words that the tables of adapters are written in. An adapter makes a legacy operator of what Foothill has
// already.
#pragma once

#include "ops/legacy/adapted.h"
#include "ops/legacy/families.h"

namespace foothill::ops {

struct Adapter {
  const char* name;
  std::string signature;  // as signature.h describes
  // With no function, the call of an aclnn operator that computes it: "Add(x1, x2, 1, y)". An argument is a name from
  // the signature, its type as in y.type, a number, true, false, null, or a list such as [1 2]. With a function, what
  // that does, for the docs.
  const char* text;
  void (*function)(const Adapted&) = nullptr;
};

std::vector<Operator> adapters(std::initializer_list<Adapter> table);

// What is known of the types in which a card runs a legacy operator that has an adapter.
std::vector<CardRule> rules_of_adapter(std::string_view name);

}  // namespace foothill::ops
