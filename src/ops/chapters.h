// The families of operators, grouped as the folders and the reference group them.
#pragma once

#include <span>

#include "ops/operator.h"

namespace foothill::ops {

struct Chapter {
  const char* name;
  const char* title;
  std::span<const Family> families;
};

std::span<const Chapter> chapters();

}  // namespace foothill::ops
