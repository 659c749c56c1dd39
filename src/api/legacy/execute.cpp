#include "api/legacy/execute.h"

#include <cstring>

#include "api/execution.h"
#include "api/legacy/filled_call.h"

namespace foothill::api {
namespace {

constexpr size_t kLongestName = 128;

const ops::Operator& operator_named(const char* name) {
  const std::string_view text(name, strnlen(required(name, "opType"), kLongestName));
  const ops::Operator* op = ops::find_legacy(text);
  if (op == nullptr)
    fail(ACL_ERROR_OP_NOT_FOUND,
         "Foothill does not have the legacy operator {}; `foothill ops` lists those that it has", text);
  return *op;
}

std::vector<Slot> slots_of(const PassedTensors& passed, const char* count_name, const char* descs_name,
                           const char* buffers_name) {
  LegacyObjects& objects = legacy_objects();
  const auto descs = counted(passed.descs, descs_name, passed.count, count_name, kLongestList);
  const auto buffers = counted(passed.buffers, buffers_name, passed.count, count_name, kLongestList);
  std::vector<Slot> slots;
  slots.reserve(descs.size());
  for (size_t i = 0; i < descs.size(); ++i) {
    const TensorDesc* desc = objects.descs.find(descs[i]);
    if (desc == nullptr) objects.descs.refuse(descs[i], fmt::format("{}[{}]", descs_name, i));
    const DataBuffer* buffer = objects.buffers.find(buffers[i]);
    if (buffer == nullptr && (!desc->absent() || buffers[i] != nullptr))
      objects.buffers.refuse(buffers[i], fmt::format("{}[{}]", buffers_name, i));
    slots.push_back({descs[i], *desc, buffer != nullptr ? *buffer : DataBuffer{}});
  }
  return slots;
}

void require_built_in(const LegacyRequest& request) {
  if (request.engine != ACL_ENGINE_SYS)
    fail(ACL_ERROR_FEATURE_UNSUPPORTED, "engineType is {}, but Foothill has only ACL_ENGINE_SYS", request.engine);
  if (request.compile_flag != ACL_COMPILE_SYS || request.path != nullptr)
    fail(ACL_ERROR_FEATURE_UNSUPPORTED,
         "compileFlag must be ACL_COMPILE_SYS and opPath null, since Foothill compiles no operators");
}

void give_shapes(const Sized& sized) {
  for (const auto& [handle, axis] : sized.outputs) {
    TensorDesc* desc = legacy_objects().descs.find(handle);
    if (desc == nullptr || axis >= desc->shape.size()) continue;
    desc->shape[axis] = sized.size;
    desc->stored_shape = desc->shape;
  }
}

}  // namespace

aclError execute(const char* call, const LegacyRequest& request, bool gives_shapes) noexcept {
  const ops::Operator* op = nullptr;
  if (const int code = stateless_call(call, [&] { op = &operator_named(request.name); })) return code;
  // From here on the call goes by the operator's name, in messages, findings and the timeline.
  return legacy_call(op->function.c_str(), [&] {
    require_built_in(request);
    const runtime::State& state = runtime::state();
    const Attributes none;
    const std::vector<Slot> inputs = slots_of(request.inputs, "numInputs", "inputDesc", "inputs");
    const std::vector<Slot> outputs = slots_of(request.outputs, "numOutputs", "outputDesc", "outputs");
    FilledCall filled(
        *op, inputs, outputs,
        request.attributes != nullptr ? legacy_objects().attributes.get(request.attributes, "attr") : none);
    const ops::Call filled_call{*op, filled.arguments(), state.settings.soc, state.settings.check, true};
    const std::optional<Sized> sized = run(filled_call, filled.passed(), request.stream);
    if (sized && gives_shapes) give_shapes(*sized);
  });
}

}  // namespace foothill::api
