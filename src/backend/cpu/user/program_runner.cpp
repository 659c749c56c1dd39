#include "backend/cpu/user/program_runner.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>
#include <memory>
#include <thread>

namespace foothill::cpu {
namespace {

constexpr int64_t kPollsPerYield = 32;

std::string printed_value(const Statement& statement, uint64_t bits) {
  switch (statement.notation) {
    case 'f': return fmt::format("{:f}", std::bit_cast<double>(bits));
    case 'd': return fmt::format("{}", static_cast<int64_t>(bits));
    case 'u': return fmt::format("{}", bits);
    case 'x': return fmt::format("0x{:0{}x}", bits, 2 * statement.element_bytes);
    default: return "";
  }
}

// As Triton's own back ends write it, with each coordinate as wide as its dimension's last.
std::string printed_index(const std::vector<int64_t>& shape, int64_t position) {
  std::vector<std::string> coordinates(shape.size());
  for (size_t d = shape.size(); d-- > 0; position /= shape[d])
    coordinates[d] = fmt::format("{:{}}", position % shape[d], fmt::formatted_size("{}", shape[d] - 1));
  return fmt::format(" idx ({})", fmt::join(coordinates, ", "));
}

}  // namespace

void FirstFailure::note(int64_t program, const std::exception_ptr& failure) noexcept {
  const std::lock_guard lock(mutex_);
  if (program >= program_) return;
  program_ = program;
  failure_ = failure;
}

void FirstFailure::rethrow() const {
  if (failure_) std::rethrow_exception(failure_);
}

Callback ProgramRunner::callback_named(std::string_view name) {
  const auto plain = [](auto* function) { return reinterpret_cast<Callback>(function); };
  static const std::map<std::string_view, Callback> kCallbacks{{"move_run", plain(move_run)},
                                                               {"move_each.1", plain(move_each<1>)},
                                                               {"move_each.2", plain(move_each<2>)},
                                                               {"move_each.4", plain(move_each<4>)},
                                                               {"move_each.8", plain(move_each<8>)},
                                                               {"find_shared", plain(find_shared)},
                                                               {"print", plain(print)},
                                                               {"fail_assertion", plain(fail_assertion)}};
  const auto found = kCallbacks.find(name);
  return found != kCallbacks.end() ? found->second : nullptr;
}

ProgramRunner::ProgramRunner(const KernelLaunch& launch, const Reach& reach, const Translation& translation,
                             FirstFailure& failure, std::byte* memory)
    : launch_(launch),
      kernel_(static_cast<const CompiledKernel&>(*launch.kernel)),
      reach_(reach),
      translation_(translation),
      failure_(failure),
      scratch_(memory),
      windows_(reinterpret_cast<Window*>(memory + kernel_.scratch_bytes)) {
  std::uninitialized_fill_n(windows_, kernel_.statements.size(), Window());
}

void ProgramRunner::run(int64_t first_program, int64_t end) {
  std::array<int32_t, 3> id = launch_.id_of(first_program);
  for (program_ = first_program; program_ < end && !failure_.is_before(program_); ++program_) {
    if (!kernel_.run(this, kernel_.callbacks.data(), launch_.arguments.data(), scratch_, windows_, id.data(),
                     launch_.grid.data())) {
      return;
    }
    if (++id[0] == launch_.grid[0]) id = launch_.id_of(program_ + 1);
  }
}

template <class Work>
bool ProgramRunner::succeeds(Work work) noexcept try {
  work();
  return true;
} catch (...) {
  failure_.note(program_, std::current_exception());
  return false;
}

void ProgramRunner::throw_stray(size_t statement, uintptr_t address) const {
  const int parameter = kernel_.statements[statement].parameter;
  std::string message = launch_.describe({program_, statement}, address) + ", which is outside device memory";
  if (parameter != Statement::kUnknown && range_with(launch_.arguments[parameter]) == nullptr) {
    message += fmt::format("; so is {} itself: it is empty, on the CPU, or was freed", kernel_.parameters[parameter]);
  }
  if (launch_.watcher) launch_.watcher->strayed(launch_, {program_, statement}, message);
  throw TaskError(ACL_ERROR_RT_VECTOR_CORE_EXCEPTION, message);
}

std::byte* ProgramRunner::find_elsewhere(size_t statement, uintptr_t address, size_t bytes) {
  const Statement& what = kernel_.statements[statement];
  uintptr_t shift = 0;
  const bool is_found = succeeds([&] {
    const ByteRange* range = range_with(address);
    if (range == nullptr) throw_stray(statement, address);
    const size_t inside = std::min(bytes, (range->end - address) / what.element_bytes * what.element_bytes);
    if (launch_.watcher && inside > 0)
      launch_.watcher->touched(launch_, {program_, statement}, {address, address + inside});
    if (inside < bytes) throw_stray(statement, address + inside);
    shift = translation_.shift_of(address);
    // With no window, a watcher sees every access.
    const size_t size = range->end - range->begin;
    if (!launch_.watcher)
      windows_[statement] = {range->begin, size + 1 - std::min(size + 1, what.vector_bytes), shift, range->end};
  });
  return is_found ? reinterpret_cast<std::byte*>(address + shift) : nullptr;
}

bool ProgramRunner::move_run(ProgramRunner& self, size_t statement, uintptr_t address, uint64_t mask,
                             std::byte* lanes) {
  const Statement& what = self.kernel_.statements[statement];
  // Adding its lowest bit clears the first stretch of a mask.
  for (; mask != 0; mask &= mask + (mask & -mask)) {
    const size_t skipped = std::countr_zero(mask) * what.element_bytes;
    const size_t bytes = std::countr_one(mask >> std::countr_zero(mask)) * what.element_bytes;
    std::byte* real = self.find(statement, address + skipped, bytes);
    if (real == nullptr) return false;
    what.verb == Statement::Verb::kLoad ? std::memcpy(lanes + skipped, real, bytes)
                                        : std::memcpy(real, lanes + skipped, bytes);
  }
  return true;
}

template <size_t Size>
bool ProgramRunner::move_each(ProgramRunner& self, size_t statement, const uintptr_t* addresses, uint64_t mask,
                              std::byte* lanes) {
  const bool loads = self.kernel_.statements[statement].verb == Statement::Verb::kLoad;
  for (; mask != 0; mask &= mask - 1) {
    const int lane = std::countr_zero(mask);
    std::byte* real = self.find(statement, addresses[lane], Size);
    if (real == nullptr) return false;
    loads ? std::memcpy(lanes + lane * Size, real, Size) : std::memcpy(real, lanes + lane * Size, Size);
  }
  return true;
}

// For an atomic or a volatile load.
std::byte* ProgramRunner::find_shared(ProgramRunner& self, size_t statement, uintptr_t address) {
  const size_t size = self.kernel_.statements[statement].element_bytes;
  if (self.kernel_.polls) {
    // It may be waiting for a program that has failed, or that has no processor.
    if (self.failure_.has_happened()) return nullptr;
    if (++self.polls_ % kPollsPerYield == 0) std::this_thread::yield();
  }
  if (address % size == 0) return self.find(statement, address, size);
  self.succeeds([&] {
    throw TaskError(ACL_ERROR_RT_VECTOR_CORE_EXCEPTION,
                    fmt::format("{}, which is not aligned to its {} bytes",
                                self.launch_.describe({self.program_, statement}, address), size));
  });
  return nullptr;
}

bool ProgramRunner::print(ProgramRunner& self, size_t statement, int64_t position, uint64_t bits) {
  const Statement& what = self.kernel_.statements[statement];
  return self.succeeds([&] {
    fmt::print("pid ({}){}{}{}\n", fmt::join(self.launch_.id_of(self.program_), ", "),
               what.notation != 0 ? printed_index(what.shape, position) : "", what.text, printed_value(what, bits));
  });
}

bool ProgramRunner::fail_assertion(ProgramRunner& self, size_t statement) {
  return self.succeeds([&] {
    const std::string& text = self.kernel_.statements[statement].text;
    throw TaskError(ACL_ERROR_RT_VECTOR_CORE_EXCEPTION,
                    fmt::format("{}, {}, fails an assertion{}{}", self.kernel_.name,
                                self.launch_.describe({self.program_, statement}), text.empty() ? "" : ": ", text));
  });
}

}  // namespace foothill::cpu
