// Copies and fills. The addresses decide which memory each side is in.
#pragma once

#include "backend/backend.h"

namespace foothill::runtime {

void copy_now(const Copy& copy);
// With `stage_source`, a source in ordinary host memory is read before the call returns, and nothing is waited for.
void copy_async(const Copy& copy, bool stage_source, void* stream);

void fill_now(const Fill& fill);
void fill_async(const Fill& fill, void* stream);

}  // namespace foothill::runtime
