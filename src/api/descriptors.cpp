#include "api/descriptors.h"

namespace foothill::api {

Descriptors& descriptors() {
  // Never destroyed: a program's own static objects may hold handles.
  static auto& tables = *new Descriptors;
  return tables;
}

}  // namespace foothill::api
