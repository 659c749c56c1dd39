// A kernel that the user wrote in Triton, and one launch of it. It computes its own addresses, so unlike a task it has
// no footprint: it may touch any memory that was live when it was queued.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/footprint.h"

namespace foothill {

// A place in the kernel's source that reaches outside the kernel.
struct Statement {
  enum class Verb : uint8_t { kLoad, kStore, kAtomic, kPrint, kAssert };
  static constexpr int kUnknown = -1;

  Verb verb{};
  std::string place;         // file:line
  int parameter = kUnknown;  // that its pointers come from
  size_t element_bytes = 0;
  size_t vector_bytes = 0;  // the most that it touches at once
  std::string text;         // to print, or of the assertion
  char notation = 0;        // to print in: f, d, u or x
  std::vector<int64_t> shape;

  bool touches_memory() const { return verb <= Verb::kAtomic; }
};

// Each back end adds its code. It lasts for good, as it does in Triton's own cache.
struct UserKernel {
  std::string name;
  std::vector<std::string> parameters;
  std::vector<Statement> statements;
  int64_t cost = 0;    // of one program, as in ir/cost.h
  bool polls = false;  // it may wait in a loop for another program, another stream or the host
};

// The memory that kernels may touch, by rising address.
using Reach = std::vector<ByteRange>;

// The first range that meets the bytes, or null.
const ByteRange* find_in(const Reach& reach, ByteRange bytes);

struct KernelLaunch;

// Programs are numbered with the grid's first axis the fastest.
struct ProgramPlace {
  static constexpr int64_t kSomeProgram = -1;

  int64_t program = 0;
  size_t statement = 0;
};

// Check mode's view of a launch. Unless the kernel polls, a launch that has one runs its programs in order.
class LaunchWatcher {
 public:
  virtual ~LaunchWatcher() = default;
  virtual void touched(const KernelLaunch& launch, ProgramPlace place, ByteRange bytes) = 0;
  // The launch fails, since an address is out of its reach.
  virtual void strayed(const KernelLaunch& launch, ProgramPlace place, const std::string& message) = 0;
};

struct KernelLaunch {
  const UserKernel* kernel = nullptr;
  std::array<int32_t, 3> grid{};
  std::vector<uint64_t> arguments;
  std::shared_ptr<LaunchWatcher> watcher{};

  int64_t programs() const { return int64_t{grid[0]} * grid[1] * grid[2]; }
  std::array<int32_t, 3> id_of(int64_t program) const {
    return {static_cast<int32_t>(program % grid[0]), static_cast<int32_t>(program / grid[0] % grid[1]),
            static_cast<int32_t>(program / grid[0] / grid[1])};
  }
  int64_t cost() const;

  // "program (3, 0, 0) at add.py:12"
  std::string describe(ProgramPlace place) const;
  // "add_kernel, program (3, 0, 0) at add.py:12, loads from x_ptr[1024]"
  std::string describe(ProgramPlace place, uintptr_t address) const;
};

}  // namespace foothill
