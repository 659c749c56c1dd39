// Legacy operators, and the options of the compiler that a card has for them. Those are kept and read back.
#include <fmt/ranges.h>

#include <algorithm>

#include "api/legacy/execute.h"
#include "api/legacy/objects.h"
#include "core/table_text.h"
#include "ops/legacy/signature.h"

using namespace foothill;

namespace {

// The values of each aclCompileOpt. Null: any, as for a path. A precision mode only ever allows less precision than
// Foothill keeps.
constexpr auto kCompileOptionValues = std::to_array<const char*>({
    "allow_fp32_to_fp16 must_keep_origin_dtype",  // ACL_PRECISION_MODE
    nullptr,                                      // ACL_AICORE_NUM
    nullptr,                                      // ACL_AUTO_TUNE_MODE
    "high_performance high_precision",            // ACL_OP_SELECT_IMPL_MODE
    nullptr,                                      // ACL_OPTYPELIST_FOR_IMPLMODE
    "0 1 2 3 4",                                  // ACL_OP_DEBUG_LEVEL
    nullptr,                                      // ACL_DEBUG_DIR
    "disable enable force",                       // ACL_OP_COMPILER_CACHE_MODE
    nullptr,                                      // ACL_OP_COMPILER_CACHE_DIR
    nullptr,                                      // ACL_OP_PERFORMANCE_MODE
    "disable enable",                             // ACL_OP_JIT_COMPILE
    "0 1",                                        // ACL_OP_DETERMINISTIC
    "",                                           // ACL_CUSTOMIZE_DTYPES
    "",                                           // ACL_OP_PRECISION_MODE
    "00 01 10 11",                                // ACL_ALLOW_HF32
    "",                                           // ACL_PRECISION_MODE_V2
    nullptr,                                      // ACL_OP_DEBUG_OPTION
});

std::string& compile_option(aclCompileOpt option) {
  static auto& values = *new std::array<std::string, kCompileOptionValues.size()>;
  const auto number = static_cast<uint32_t>(option);
  if (number >= values.size()) fail(ACL_ERROR_INVALID_PARAM, "opt is {}, which is not an aclCompileOpt", number);
  return values[number];
}

void require_option_value(aclCompileOpt option, std::string_view value) {
  if (option == ACL_AICORE_NUM && integer_in(value).value_or(0) < 1)
    fail(ACL_ERROR_INVALID_PARAM, "value is \"{}\", but for ACL_AICORE_NUM it must be a positive number", value);
  if (kCompileOptionValues[option] == nullptr) return;
  const std::vector<std::string_view> known = ops::parts_of(kCompileOptionValues[option], ' ');
  const int number = option;
  if (known.empty())
    fail(ACL_ERROR_FEATURE_UNSUPPORTED, "opt is {}, but Foothill does not choose types by operator", number);
  if (std::ranges::count(known, value) == 0)
    fail(ACL_ERROR_INVALID_PARAM, "value is \"{}\", but for option {} it must be one of {}", value, number,
         fmt::join(known, ", "));
}

// PyTorch's plug-in takes its default of jit_compile from this.
std::string compile_option_or_default(aclCompileOpt option) {
  if (!compile_option(option).empty() || option != ACL_OP_JIT_COMPILE) return compile_option(option);
  const Chip chip = runtime::state().settings.soc.chip;
  return chip == Chip::kTraining || chip == Chip::kInference ? "enable" : "disable";
}

}  // namespace

aclError aclSetCompileopt(aclCompileOpt opt, const char* value) {
  return api::legacy_call(__func__, [&] {
    std::string& stored = compile_option(opt);
    if (*api::required(value, "value") != '\0') require_option_value(opt, value);
    stored = value;
  });
}

size_t aclGetCompileoptSize(aclCompileOpt opt) {
  size_t length = 0;
  api::legacy_call(__func__, [&] { length = compile_option_or_default(opt).size(); });
  return length == 0 ? 0 : length + 1;
}

aclError aclGetCompileopt(aclCompileOpt opt, char* value, size_t length) {
  return api::legacy_call(__func__, [&] {
    const std::string text = compile_option_or_default(opt);
    if (length <= text.size())
      fail(ACL_ERROR_INVALID_PARAM, "length is {}, but the value takes {} bytes", length, text.size() + 1);
    std::copy_n(text.c_str(), text.size() + 1, api::required(value, "value"));
  });
}

aclError aclopCompileAndExecute(const char* opType, int numInputs, const aclTensorDesc* const inputDesc[],
                                const aclDataBuffer* const inputs[], int numOutputs,
                                const aclTensorDesc* const outputDesc[], aclDataBuffer* const outputs[],
                                const aclopAttr* attr, aclopEngineType engineType, aclopCompileType compileFlag,
                                const char* opPath, aclrtStream stream) {
  return api::execute(__func__,
                      {opType,
                       {numInputs, inputDesc, inputs},
                       {numOutputs, outputDesc, outputs},
                       attr,
                       engineType,
                       compileFlag,
                       opPath,
                       stream},
                      false);
}

aclError aclopCompileAndExecuteV2(const char* opType, int numInputs, aclTensorDesc* inputDesc[],
                                  aclDataBuffer* inputs[], int numOutputs, aclTensorDesc* outputDesc[],
                                  aclDataBuffer* outputs[], aclopAttr* attr, aclopEngineType engineType,
                                  aclopCompileType compileFlag, const char* opPath, aclrtStream stream) {
  return api::execute(__func__,
                      {opType,
                       {numInputs, inputDesc, inputs},
                       {numOutputs, outputDesc, outputs},
                       attr,
                       engineType,
                       compileFlag,
                       opPath,
                       stream},
                      true);
}
