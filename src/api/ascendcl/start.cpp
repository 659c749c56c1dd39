// Start-up, messages and utilities.
#include "acl/acl.h"
#include "api/boundary.h"
#include "api/messages.h"
#include "ir/element/convert.h"
#include "runtime/calls/devices.h"
#include "runtime/config.h"

using namespace foothill;
using api::runtime_call;

namespace {

uint64_t references = 0;
bool finalized = false;

void finalize() {
  if (finalized && runtime::running() == nullptr)
    fail(ACL_ERROR_REPEAT_FINALIZE, "the runtime has been finalised already");
  runtime::shut_down();
  references = 0;
  finalized = true;
}

}  // namespace

aclError aclInit(const char* configPath) {
  bool repeated = false;
  const aclError status = runtime_call(__func__, [&] {
    repeated = references > 0;
    if (!repeated) {
      const runtime::Config config = runtime::read_config(configPath);
      runtime::state();
      if (config.default_device) runtime::device_at(*config.default_device, "default_device");
      runtime::state().default_device = config.default_device;
      api::share_messages(config.messages_per_process);
    }
    ++references;
  });
  // Clients repeat the call as a matter of course, so that leaves no message.
  return repeated ? ACL_ERROR_REPEAT_INITIALIZE : status;
}

aclError aclFinalize() { return runtime_call(__func__, finalize); }

aclError aclFinalizeReference(uint64_t* refCount) {
  return runtime_call(__func__, [&] {
    if (references > 1) {
      --references;
    } else {
      finalize();
    }
    if (refCount != nullptr) *refCount = references;
  });
}

const char* aclGetRecentErrMsg() { return api::take_messages(); }

const char* aclrtGetSocName() {
  const char* name = "";
  api::stateless_call(__func__, [&] { name = runtime::soc_name(); });
  return name;
}

size_t aclDataTypeSize(aclDataType dataType) {
  const TypeInfo* info = find_type(dataType);
  return info != nullptr ? (info->bits + 7) / 8 : 0;
}

aclFloat16 aclFloatToFloat16(float value) { return static_cast<aclFloat16>(element::to_float16(value)); }

float aclFloat16ToFloat(aclFloat16 value) { return element::widen(static_cast<element::Float16>(value)); }
