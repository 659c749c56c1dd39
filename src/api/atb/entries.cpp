// The symbols that PyTorch's plug-in links to. The types in `atb` only give them their names.
#include <fmt/ranges.h>

#include <cstring>
#include <memory>

#include "api/atb/arguments.h"
#include "api/atb/failures.h"
#include "api/atb/operation.h"
#include "ops/atb/families.h"

using namespace foothill;
using namespace foothill::api;

namespace atb {

struct Context;
struct Operation;
struct Tensor;

namespace infer {
struct ElewiseParam;
struct GroupTopkParam;
struct LinearParam;
struct PagedAttentionParam;
struct ReshapeAndCacheParam;
struct RmsNormParam;
struct RopeParam;
struct SelfAttentionParam;
}  // namespace infer

namespace {

template <class Layout>
Layout read_as(const void* bytes) {
  Layout layout{};
  std::memcpy(&layout, bytes, sizeof layout);
  return layout;
}

AtbOperation linear_of(const LinearOptions& options) {
  if (options != kAccumulatingLinear) {
    fail(ACLNN_ERR_PARAM_INVALID, "its options are {}, {} and {}, but Foothill has only those of _npu_matmul_add_fp32",
         options.first_flags, options.number, options.last_flag);
  }
  return AtbOperation(ops::atb_operators().linear);
}

AtbOperation cache_write_of(const CacheOptions& options) {
  if (options.compression != 0)
    fail(ACLNN_ERR_PARAM_INVALID, "compressType is {}, but Foothill lacks compressed caches", options.compression);
  const ops::AtbOperators& all = ops::atb_operators();
  switch (options.kind) {
    case CacheKind::kKeysAndValues: return AtbOperation(all.cache_keys_and_values);
    case CacheKind::kKeys: return AtbOperation(all.cache_keys);
    case CacheKind::kKeysAndValuesInNz: return AtbOperation(all.cache_keys_and_values_in_nz);
  }
  fail(ACLNN_ERR_PARAM_INVALID, "kvCacheCfg is {}, but Foothill has only 0 to 2", fmt::underlying(options.kind));
}

AtbOperation rope_of(const RopeOptions& options) {
  return AtbOperation(ops::atb_operators().rope, options.coefficient);
}

// The plug-in raises an exception if the pointer is null.
template <class Make>
int create_operation(const char* name, Operation** operation, Make make) noexcept {
  return atb_call(name, [&] {
    *aclnn_required(operation, "operation") = nullptr;
    *operation = reinterpret_cast<Operation*>(std::make_unique<AtbOperation>(make()).release());
  });
}

int refuse_operation(const char* name, Operation** operation) noexcept {
  return create_operation(name, operation, []() -> AtbOperation {
    fail(ACLNN_ERR_PARAM_INVALID, "Foothill lacks this ATB operator; it has Linear, ReshapeAndCache and Rope");
  });
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, misc-use-internal-linkage)
int CreateContext(Context** context) {
  return atb_call("atb::CreateContext",
                  [&] { *aclnn_required(context, "context") = reinterpret_cast<Context*>(new AtbContext); });
}

// These two run at exit, so they keep out of the runtime.
int DestroyContext(Context* context) {
  delete reinterpret_cast<AtbContext*>(context);
  return ACL_SUCCESS;
}

int DestroyOperation(Operation* operation) {
  delete reinterpret_cast<AtbOperation*>(operation);
  return ACL_SUCCESS;
}

namespace Utils {
// Setup refuses a record that has no size.
uint64_t GetTensorSize(const Tensor& tensor) { return bytes_of(read_as<TensorRecord>(&tensor)).value_or(0); }
}  // namespace Utils

template <class Options>
int CreateOperation(const Options& options, Operation** operation);

template <>
int CreateOperation(const infer::LinearParam& options, Operation** operation) {
  return create_operation("atb::Linear", operation, [&] { return linear_of(read_as<LinearOptions>(&options)); });
}

template <>
int CreateOperation(const infer::ReshapeAndCacheParam& options, Operation** operation) {
  return create_operation("atb::ReshapeAndCache", operation,
                          [&] { return cache_write_of(read_as<CacheOptions>(&options)); });
}

template <>
int CreateOperation(const infer::RopeParam& options, Operation** operation) {
  return create_operation("atb::Rope", operation, [&] { return rope_of(read_as<RopeOptions>(&options)); });
}

template <>
int CreateOperation(const infer::ElewiseParam& /*options*/, Operation** operation) {
  return refuse_operation("atb::Elewise", operation);
}

template <>
int CreateOperation(const infer::GroupTopkParam& /*options*/, Operation** operation) {
  return refuse_operation("atb::GroupTopk", operation);
}

template <>
int CreateOperation(const infer::PagedAttentionParam& /*options*/, Operation** operation) {
  return refuse_operation("atb::PagedAttention", operation);
}

template <>
int CreateOperation(const infer::RmsNormParam& /*options*/, Operation** operation) {
  return refuse_operation("atb::RmsNorm", operation);
}

template <>
int CreateOperation(const infer::SelfAttentionParam& /*options*/, Operation** operation) {
  return refuse_operation("atb::SelfAttention", operation);
}
// NOLINTEND(readability-identifier-naming, misc-use-internal-linkage)

}  // namespace atb
