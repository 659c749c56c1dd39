#include "backend/cpu/user/compiled_kernel.h"

#include <dlfcn.h>

#include <algorithm>
#include <deque>
#include <map>
#include <mutex>
#include <nlohmann/json.hpp>

#include "backend/cpu/user/math_functions.h"
#include "backend/cpu/user/program_runner.h"
#include "core/error.h"

namespace foothill::cpu {
namespace {

Statement statement_of(const nlohmann::json& record) {
  using enum Statement::Verb;
  const std::map<std::string, Statement::Verb> verbs{
      {"load", kLoad}, {"store", kStore}, {"atomic", kAtomic}, {"print", kPrint}, {"assert", kAssert}};
  return {.verb = verbs.at(record.at("verb")),
          .place = fmt::format("{}:{}", record.at("file").get<std::string>(), record.at("line").get<int>()),
          .parameter = record.at("parameter"),
          .element_bytes = record.at("element_bytes"),
          .vector_bytes = record.at("vector_bytes"),
          .text = record.at("text"),
          .notation = record.at("notation").get<std::string>()[0],
          .shape = record.at("shape")};
}

void sort_keys(int64_t* keys, size_t count) { std::sort(keys, keys + count); }

Callback callback_named(const std::string& name, const InstructionSet& set) {
  if (name == "sort") return reinterpret_cast<Callback>(sort_keys);
  if (const Callback callback = ProgramRunner::callback_named(name)) return callback;
  if (const Loop loop = math_function_named(name, set)) return reinterpret_cast<Callback>(loop);
  fail(ACL_ERROR_INVALID_PARAM, "the kernel calls {}, which this Foothill lacks", name);
}

CompiledKernel kernel_of(const nlohmann::json& description, const InstructionSet& set) {
  CompiledKernel kernel;
  kernel.name = description.at("name");
  kernel.parameters = description.at("parameters");
  kernel.cost = description.at("cost");
  kernel.scratch_bytes = description.at("scratch_bytes");
  kernel.polls = description.at("polls");
  for (const nlohmann::json& record : description.at("statements")) {
    kernel.statements.push_back(statement_of(record));
    kernel.prints = kernel.prints || kernel.statements.back().verb == Statement::Verb::kPrint;
  }
  for (const std::string name : description.at("callbacks")) kernel.callbacks.push_back(callback_named(name, set));
  return kernel;
}

}  // namespace

const CompiledKernel& load_compiled_kernel(const std::string& path, std::string_view description,
                                           const InstructionSet& set) {
  CompiledKernel kernel = kernel_of(nlohmann::json::parse(description), set);
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library != nullptr) kernel.run = reinterpret_cast<decltype(kernel.run)>(dlsym(library, "run"));
  if (kernel.run == nullptr) fail(ACL_ERROR_INVALID_FILE, "{} cannot be loaded: {}", kernel.name, dlerror());
  static std::mutex mutex;
  static auto& loaded = *new std::deque<CompiledKernel>;
  const std::lock_guard lock(mutex);
  return loaded.emplace_back(std::move(kernel));
}

}  // namespace foothill::cpu
