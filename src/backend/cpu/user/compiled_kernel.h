// A user's kernel as machine code for this processor. python/foothill_triton writes it, as a shared object that exports
// `run`, which is one program, and a description in JSON.
#pragma once

#include <string>

#include "backend/cpu/instruction_set.h"
#include "ir/user_kernel.h"

namespace foothill::cpu {

class ProgramRunner;

// Where one statement last found memory. The code moves a whole vector by itself if its address, less `begin`, is below
// `limit`. For anything else it calls back.
struct Window {
  uintptr_t begin = 0;
  uintptr_t limit = 0;
  uintptr_t shift = 0;  // from the program's addresses to the real ones
  uintptr_t end = 0;
};

// Of any signature. The description lists them by name.
using Callback = void (*)();

struct CompiledKernel : UserKernel {
  // Returns false if a callback has ended the program.
  bool (*run)(ProgramRunner* runner, const Callback* callbacks, const uint64_t* arguments, std::byte* scratch,
              Window* windows, const int32_t* id, const int32_t* grid) = nullptr;
  std::vector<Callback> callbacks;
  size_t scratch_bytes = 0;
  bool prints = false;
};

const CompiledKernel& load_compiled_kernel(const std::string& path, std::string_view description,
                                           const InstructionSet& set);

}  // namespace foothill::cpu
