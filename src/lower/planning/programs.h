// The programs of operators. Equal ones are one object, so back ends compile each once, and all live as long as the
// process. Any thread may call.
#pragma once

#include <memory>

#include "ir/program.h"

namespace foothill::lower {

// Verifies the program, if it is new.
const Program& interned(std::unique_ptr<const Program> program);

// Copies operand 0 to operand 1, bit for bit.
const Program& copy_program(DType type);

}  // namespace foothill::lower
