#include "api/legacy/objects.h"

namespace foothill::api {

LegacyObjects& legacy_objects() {
  // Never destroyed: a program's own static objects may hold handles.
  static auto& tables = *new LegacyObjects;
  return tables;
}

}  // namespace foothill::api
