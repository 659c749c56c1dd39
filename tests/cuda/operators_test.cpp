// The kernel of every operator, compiled for the host in one go and launched as the back end would launch it.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include "backend/cuda/launch.h"
#include "backend/cuda/source.h"
#include "double/emulator.h"
#include "programs.h"
#include "workload.h"

namespace foothill::cuda::testing {
namespace {

std::string kernel_name(size_t i) { return fmt::format("kernel{}", i); }

void run_on_host(const HostModule& module, const std::string& name, std::span<const Task> tasks) {
  LaunchPacker().pack(tasks, [&](const Launch& launch) {
    ASSERT_EQ(launch.variant.walk, launch.program->has_total ? Walk::kReduce : Walk::kDense);
    ASSERT_FALSE(launch.has_second_pass());
    emulate(module.find(name), launch.blocks, launch.variant.threads(), launch.table);
  });
}

// The CPU back end's transcendental functions are not the C library's, so those programs go to the interpreter.
TEST(EmulatedOperators, GiveTheBitsOfTheCpu) {
  const std::vector<NamedProgram> programs = operator_programs();
  std::string source(prelude());
  for (size_t i = 0; i < programs.size(); ++i) {
    const Program& program = *programs[i].program;
    const Variant variant = program.has_total ? Variant{Walk::kReduce, 1} : Variant{Walk::kDense, 0, true};
    source += kernel_text(program, variant, kernel_name(i));
  }
  const HostModule module(compile_for_host(source));

  for (size_t i = 0; i < programs.size(); ++i) {
    const Program& program = *programs[i].program;
    const auto emulated = [&](std::span<const Task> tasks) { run_on_host(module, kernel_name(i), tasks); };
    Workload work(i);
    work.add(program, {1300}, Layout::kDense, program.has_total);
    work.add(program, {2}, Layout::kDense);
    const Bytes expected = is_exact(program) ? work.run(cpu_backend()) : work.run(interpret_each);
    EXPECT_TRUE(work.same(work.run(emulated), expected)) << programs[i].name;
  }
}

}  // namespace
}  // namespace foothill::cuda::testing
