// The plain Maps of every operator, compiled for the host in one go and launched as the back end would launch it.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include "backend/cuda/compile/source.h"
#include "backend/cuda/launch/launch.h"
#include "double/emulator.h"
#include "programs.h"
#include "workload.h"

namespace foothill::cuda::testing {
namespace {

std::string kernel_name(size_t i) { return fmt::format("kernel{}", i); }

void run_on_host(const HostModule& module, const std::string& name, std::span<const Task> tasks) {
  LaunchPacker packer;
  for (size_t i = 0; i < tasks.size(); ++i) packer.add(tasks[i], i);
  packer.pack([&](const Launch& launch) {
    ASSERT_EQ(launch.variant.walk, launch.program->has_total ? Walk::kReduce : Walk::kDense);
    ASSERT_EQ(launch.passes.size(), 1U);
    emulate(module.find(name), launch.blocks, launch.variant.threads(), launch.table);
  });
}

// The CPU back end's transcendental functions are not the C library's, so those programs go to the interpreter.
TEST(EmulatedOperators, GiveTheBitsOfTheCpu) {
  std::vector<NamedProgram> programs = operator_programs();
  std::erase_if(programs, [](const NamedProgram& each) { return !each.program->plain; });
  std::string source(prelude());
  for (size_t i = 0; i < programs.size(); ++i)
    source += kernel_text(*programs[i].program, programs[i].variant, kernel_name(i));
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
