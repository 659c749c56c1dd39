#include "api/atb/context.h"

#include "api/atb/tables.h"
#include "core/error.h"

namespace foothill::api {
namespace {

thread_local const AtbContext* chosen_context = nullptr;
thread_local aclrtStream chosen_stream = nullptr;

int set_execute_stream(const AtbContext* context, aclrtStream stream) noexcept {
  chosen_context = context;
  chosen_stream = stream;
  return ACL_SUCCESS;
}

struct ContextTable {
  UnknownEntries<2> first;
  decltype(&set_execute_stream) set_stream = set_execute_stream;
  SpareEntries rest;
};
constexpr ContextTable kContextTable;

}  // namespace

AtbContext::AtbContext() : table(&kContextTable) {}

aclrtStream stream_of(const AtbContext* context) {
  if (context == nullptr || context != chosen_context)
    fail(ACLNN_ERR_PARAM_INVALID, "context is not the one to which this thread last gave a stream; {}", kUnknownLayout);
  return chosen_stream;
}

}  // namespace foothill::api
