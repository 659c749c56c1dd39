// One thread's part in the launch of a user's kernel. It runs programs, and does what their code calls back for: every
// access but that of a whole vector inside its window. So no address goes untested, and none needs a signal handler.
#pragma once

#include <atomic>
#include <exception>
#include <mutex>
#include <string_view>

#include "backend/cpu/device/translation.h"
#include "backend/cpu/user/compiled_kernel.h"
#include "core/float_mode.h"

namespace foothill::cpu {

// Of several failures, that of the first program is kept. Any thread may call it.
class FirstFailure {
 public:
  void note(int64_t program, const std::exception_ptr& failure) noexcept;
  bool is_before(int64_t program) const { return program_.load(std::memory_order_relaxed) < program; }
  bool has_happened() const { return is_before(INT64_MAX); }
  // Once the threads are done.
  void rethrow() const;

 private:
  std::mutex mutex_;
  std::atomic<int64_t> program_ = INT64_MAX;
  std::exception_ptr failure_;
};

class ProgramRunner {
 public:
  static size_t memory_bytes(const CompiledKernel& kernel) {
    return kernel.scratch_bytes + kernel.statements.size() * sizeof(Window);
  }
  // Null for an unknown name.
  static Callback callback_named(std::string_view name);

  // `memory` is this thread's own, and starts on a cache line.
  ProgramRunner(const KernelLaunch& launch, const Reach& reach, const Translation& translation, FirstFailure& failure,
                std::byte* memory);

  void run(int64_t first_program, int64_t end);

 private:
  // The callbacks. Each returns false or null if the program has to end. A mask has a bit for each lane that counts.
  static bool move_run(ProgramRunner& self, size_t statement, uintptr_t address, uint64_t mask, std::byte* lanes);
  template <size_t Size>
  static bool move_each(ProgramRunner& self, size_t statement, const uintptr_t* addresses, uint64_t mask,
                        std::byte* lanes);
  static std::byte* find_shared(ProgramRunner& self, size_t statement, uintptr_t address);
  static bool print(ProgramRunner& self, size_t statement, int64_t position, uint64_t bits);
  static bool fail_assertion(ProgramRunner& self, size_t statement);

  // The real address of these bytes.
  std::byte* find(size_t statement, uintptr_t address, size_t bytes) {
    const Window& window = windows_[statement];
    if (address >= window.begin && address < window.end && bytes <= window.end - address)
      return reinterpret_cast<std::byte*>(address + window.shift);
    return find_elsewhere(statement, address, bytes);
  }
  std::byte* find_elsewhere(size_t statement, uintptr_t address, size_t bytes);
  const ByteRange* range_with(uintptr_t address) const { return find_in(reach_, {address, address + 1}); }
  [[noreturn]] void throw_stray(size_t statement, uintptr_t address) const;
  // No exception may pass through the kernel's code.
  template <class Work>
  bool succeeds(Work work) noexcept;

  const KernelLaunch& launch_;
  const CompiledKernel& kernel_;
  const Reach& reach_;
  const Translation& translation_;
  FirstFailure& failure_;
  DefaultFloatMode float_mode_;
  std::byte* scratch_;
  Window* windows_;
  int64_t program_ = 0;
  int64_t polls_ = 0;
};

}  // namespace foothill::cpu
