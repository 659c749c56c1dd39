#include "double/emulator.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <ucontext.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <vector>

#include "double/temporary_folder.h"
#include "double/thread_state.h"

namespace foothill::cuda::testing {
namespace {

constexpr unsigned kWarp = 32;

// Where a thread has stopped.
enum class Stop : uint8_t { kStart, kWarpBarrier, kBlockBarrier, kEnd };

struct Fiber {
  ucontext_t context;
  Stop stop;
  std::array<char, 128 << 10> stack;
};

struct Block {
  HostKernel kernel = nullptr;
  const void* table = nullptr;
  ucontext_t scheduler{};
  std::vector<std::unique_ptr<Fiber>> fibers;
  std::array<unsigned, kWarp> brought{};
  std::array<unsigned, kWarp> exchanged{};
  bool on_fibers = false;
  bool diverged = false;
  unsigned long order = 0;
};

// Never destroyed: a stream may run kernels while the process exits.
Block& block = *new Block;

void stop_at(Stop stop);
const unsigned* exchange(unsigned word);
ThreadState state{{}, {}, [] { stop_at(Stop::kBlockBarrier); }, exchange};

void stop_at(Stop stop) {
  if (block.on_fibers) {
    block.fibers[state.thread.x]->stop = stop;
    swapcontext(&block.fibers[state.thread.x]->context, &block.scheduler);
  } else {
    block.diverged = true;
  }
}

const unsigned* exchange(unsigned word) {
  block.brought[state.thread.x % kWarp] = word;
  stop_at(Stop::kWarpBarrier);
  return block.exchanged.data();
}

void run_thread() {
  block.kernel(block.table);
  block.fibers[state.thread.x]->stop = Stop::kEnd;
}

Stop resume(unsigned thread) {
  Fiber& fiber = *block.fibers[thread];
  if (fiber.stop == Stop::kStart) {
    getcontext(&fiber.context);
    fiber.context.uc_stack = {.ss_sp = fiber.stack.data(), .ss_flags = 0, .ss_size = fiber.stack.size()};
    fiber.context.uc_link = &block.scheduler;
    makecontext(&fiber.context, run_thread, 0);
  }
  state.thread.x = thread;
  block.on_fibers = true;
  swapcontext(&block.scheduler, &fiber.context);
  block.on_fibers = false;
  return fiber.stop;
}

// 0 to count - 1, up or down by the toss of a repeatable coin.
auto some_order(unsigned count) {
  block.order = block.order * 6364136223846793005UL + 1442695040888963407UL;
  return [count, down = block.order >> 63 != 0](unsigned i) { return down ? count - 1 - i : i; };
}

// Up to the next barrier of the whole block.
Stop run_warp(unsigned first) {
  Stop stop = Stop::kWarpBarrier;
  while (stop == Stop::kWarpBarrier && !block.diverged) {
    const auto order = some_order(kWarp);
    const bool fresh = block.fibers[first]->stop == Stop::kStart;
    stop = resume(first + order(0));
    for (unsigned i = 1; i < kWarp; ++i) {
      if (fresh && stop == Stop::kEnd) {
        // The first thread met no barrier, so the others need no stack of their own.
        state.thread.x = first + order(i);
        block.kernel(block.table);
      } else if (resume(first + order(i)) != stop) {
        block.diverged = true;
      }
    }
    block.exchanged = block.brought;
  }
  return stop;
}

void run_block(unsigned threads) {
  while (block.fibers.size() < threads) block.fibers.push_back(std::make_unique_for_overwrite<Fiber>());
  for (const std::unique_ptr<Fiber>& fiber : block.fibers) fiber->stop = Stop::kStart;
  for (Stop stop = Stop::kStart; stop != Stop::kEnd && !block.diverged;) {
    const auto order = some_order(threads / kWarp);
    stop = run_warp(order(0) * kWarp);
    for (unsigned i = 1; i < threads / kWarp; ++i) {
      if (run_warp(order(i) * kWarp) != stop) block.diverged = true;
    }
  }
}

std::string contents_of(const std::filesystem::path& file) {
  std::ostringstream bytes;
  bytes << std::ifstream(file, std::ios::binary).rdbuf();
  return bytes.str();
}

}  // namespace

std::string compile_for_host(std::string_view source) {
  const TemporaryFolder folder;
  std::ofstream(folder.path() / "kernel.cpp") << source;
  const std::string command = fmt::format(
      "cd '{}' && '{}' -std=c++17 -O0 -pipe -w -shared -fPIC -fvisibility=hidden -fno-exceptions -ffp-contract=off "
      "-fno-asynchronous-unwind-tables -fno-strict-aliasing -fsanitize=alignment -fsanitize-undefined-trap-on-error "
      "-nostdlib -include '{}' kernel.cpp -o kernel.so 2>log",
      folder.path().string(), HOST_COMPILER, HOST_CUDA_HEADER);
  if (std::system(command.c_str()) != 0) throw std::runtime_error(contents_of(folder.path() / "log"));
  return contents_of(folder.path() / "kernel.so");
}

HostModule::HostModule(std::string_view library) {
  const TemporaryFolder folder;
  const std::filesystem::path file = folder.path() / "kernel.so";
  std::ofstream(file, std::ios::binary) << library;
  handle_ = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle_ == nullptr) throw std::runtime_error(dlerror());
  *static_cast<ThreadState**>(dlsym(handle_, "emulated_thread")) = &state;
}

HostModule::~HostModule() { dlclose(handle_); }

HostKernel HostModule::find(const std::string& name) const {
  return reinterpret_cast<HostKernel>(dlsym(handle_, name.c_str()));
}

void emulate(HostKernel kernel, unsigned blocks, unsigned threads, const void* table) {
  block.kernel = kernel;
  block.table = table;
  block.diverged = false;
  const auto order = some_order(blocks);
  for (unsigned i = 0; i < blocks; ++i) {
    state.block.x = order(i);
    run_block(threads);
    if (block.diverged) throw std::runtime_error("only some threads of a warp or a block reached a barrier");
  }
}

}  // namespace foothill::cuda::testing
