#include "double/emulator.h"

#include <dlfcn.h>
#include <fmt/core.h>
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

struct Fiber {
  ucontext_t context;
  bool done;
  std::array<char, 128 << 10> stack;
};

struct Block {
  HostKernel kernel = nullptr;
  const void* table = nullptr;
  ucontext_t scheduler{};
  std::vector<std::unique_ptr<Fiber>> fibers;
  bool on_fibers = false;
  bool diverged = false;
  unsigned long order = 0;
};

// Never destroyed: a stream may run kernels while the process exits.
Block& block = *new Block;

void barrier();
ThreadState state{.thread = {}, .block = {}, .barrier = barrier};

void barrier() {
  if (block.on_fibers) {
    swapcontext(&block.fibers[state.thread.x]->context, &block.scheduler);
  } else {
    block.diverged = true;
  }
}

void run_thread() {
  block.kernel(block.table);
  block.fibers[state.thread.x]->done = true;
}

// Whether the thread has ended.
bool resume(unsigned thread) {
  state.thread.x = thread;
  block.on_fibers = true;
  swapcontext(&block.scheduler, &block.fibers[thread]->context);
  block.on_fibers = false;
  return block.fibers[thread]->done;
}

bool start(unsigned thread) {
  while (block.fibers.size() <= thread) block.fibers.push_back(std::make_unique_for_overwrite<Fiber>());
  Fiber& fiber = *block.fibers[thread];
  fiber.done = false;
  getcontext(&fiber.context);
  fiber.context.uc_stack = {.ss_sp = fiber.stack.data(), .ss_flags = 0, .ss_size = fiber.stack.size()};
  fiber.context.uc_link = &block.scheduler;
  makecontext(&fiber.context, run_thread, 0);
  return resume(thread);
}

// 0 to count - 1, up or down by the toss of a repeatable coin.
auto some_order(unsigned count) {
  block.order = block.order * 6364136223846793005UL + 1442695040888963407UL;
  return [count, down = block.order >> 63 != 0](unsigned i) { return down ? count - 1 - i : i; };
}

void run_block(unsigned threads) {
  const auto first_order = some_order(threads);
  bool done = start(first_order(0));
  for (unsigned i = 1; i < threads; ++i) {
    if (done) {
      // The first thread met no barrier, so the others need no stack of their own.
      state.thread.x = first_order(i);
      block.kernel(block.table);
    } else if (start(first_order(i))) {
      block.diverged = true;
    }
  }
  while (!done && !block.diverged) {
    const auto order = some_order(threads);
    done = resume(order(0));
    for (unsigned i = 1; i < threads; ++i) block.diverged |= resume(order(i)) != done;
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
    if (block.diverged) throw std::runtime_error("only some threads of a block reached a barrier");
  }
}

}  // namespace foothill::cuda::testing
