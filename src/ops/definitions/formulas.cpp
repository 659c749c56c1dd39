#include "ops/definitions/formulas.h"

namespace foothill::ops {

const Formulas& formulas() {
  static const auto& shared = *new Formulas;
  return shared;
}

}  // namespace foothill::ops
