#include "api/atb/arguments.h"

#include <algorithm>

#include "core/error.h"
#include "ops/tiling.h"
#include "runtime/calls/memory.h"
#include "runtime/state.h"

namespace foothill::api {
namespace {

// Its rank has been checked.
Dims shape_in(const TensorRecord& record) { return Dims(record.sizes).first(record.rank); }

void require_records(const RecordList& list, const char* noun, ptrdiff_t count) {
  if (list.count != static_cast<uint64_t>(count))
    fail(ACLNN_ERR_PARAM_INVALID, "it has {} {}s, but it takes {}; {}", list.count, noun, count, kUnknownLayout);
  for (size_t i = 0; i < list.count; ++i) {
    if (bytes_of(list.records[i]) != list.records[i].bytes)
      fail(ACLNN_ERR_PARAM_INVALID, "{} {} describes no tensor; {}", noun, i, kUnknownLayout);
  }
}

void require_in_place(const TensorRecord& output, const TensorRecord& input, const char* name) {
  if (output.on_device != input.on_device || output.type != input.type || output.format != input.format ||
      !std::ranges::equal(shape_in(output), shape_in(input))) {
    fail(ACLNN_ERR_PARAM_INVALID,
         "{} is another tensor as an output than as an input, but Foothill updates it in place", name);
  }
}

// A record has no storage shape, so a tiled one is taken to be as the plug-in makes it.
Tensor tensor_in(const TensorRecord& record, const char* name) {
  if (record.on_host != nullptr) fail(ACLNN_ERR_PARAM_INVALID, "{} is on the host, but it must be on the device", name);
  const Dims shape = shape_in(record);
  Tensor tensor(shape, record.type, nullptr, 0, record.format, shape, record.on_device);
  if (tensor.plain()) return tensor;
  const auto storage =
      ops::storage_shape(tensor.format(), shape, ops::usual_tile_width(tensor.format(), tensor.type()));
  if (!storage) {
    fail(ACLNN_ERR_PARAM_INVALID, "{} is in {} with shape {}, which Foothill lacks", name, name_of(tensor.format()),
         to_text(shape));
  }
  return {shape, record.type, nullptr, 0, record.format, *storage, record.on_device};
}

// The launch would see this too, but nobody looks at its status.
void require_on_device(const TensorRecord& record, const char* name) {
  const auto start = reinterpret_cast<uintptr_t>(record.on_device);
  if (record.bytes > 0 && !runtime::state().allocations.in_device_memory(start, record.bytes))
    runtime::refuse_outside_device(start, record.bytes, name, ACLNN_ERR_PARAM_INVALID, Mistake::kOutOfBounds);
}

}  // namespace

std::optional<uint64_t> bytes_of(const TensorRecord& record) {
  const TypeInfo* info = find_type(record.type);
  if (info == nullptr || record.rank > record.sizes.size()) return std::nullopt;
  uint64_t bits = info->bits;
  for (const int64_t size : shape_in(record)) {
    if (size < 0 || __builtin_mul_overflow(bits, size, &bits)) return std::nullopt;
  }
  return bits / 8;
}

AtbArguments::AtbArguments(const ops::Operator& op, const CallTensors& given, int64_t option) : op_(op) {
  require_records(given.inputs, "input", std::ranges::count_if(op.parameters, &ops::Parameter::holds_tensors));
  require_records(given.outputs, "output", std::ranges::count_if(op.parameters, &ops::Parameter::written));
  // The arguments point into these.
  tensors_.reserve(given.inputs.count);
  pointers_.reserve(given.inputs.count);
  arguments_.reserve(op.parameters.size());
  size_t outputs = 0;
  for (const ops::Parameter& parameter : op.parameters) {
    if (!parameter.holds_tensors()) {
      arguments_.push_back({.integer = option});
      continue;
    }
    const TensorRecord& record = given.inputs.records[tensors_.size()];
    const Tensor& tensor = tensors_.emplace_back(tensor_in(record, parameter.name));
    require_on_device(record, parameter.name);
    if (parameter.written) require_in_place(given.outputs.records[outputs++], record, parameter.name);
    arguments_.push_back({.tensors = {&pointers_.emplace_back(&tensor), 1}});
  }
}

ops::Call AtbArguments::call() {
  const auto& settings = runtime::state().settings;
  return {.op = op_, .arguments = arguments_, .soc = settings.soc, .checking = settings.check, .legacy = true};
}

}  // namespace foothill::api
