#include "backend/cuda/stream/faults.h"

#include <atomic>
#include <utility>

#include "backend/backend.h"
#include "backend/cuda/kernel/table.h"

namespace foothill::cuda {

Faults::Faults(Context context, std::shared_ptr<CUstream_st> stream)
    : context_(std::move(context)), stream_(std::move(stream)), record_(context_.pinned_memory(sizeof(FaultRecord))) {
  new (record_.get()) FaultRecord{};
}

void Faults::report() {
  auto& record = *reinterpret_cast<FaultRecord*>(record_.get());
  if (std::atomic_ref(record.wave).load() == 0) return;
  const std::lock_guard lock(launching_);
  context_.enter()->synchronize(stream_.get());
  const FaultRecord found = std::exchange(record, {});
  if (found.wave != 0) throw_fault(reinterpret_cast<const char*>(found.name), {found.index, found.extent});
}

}  // namespace foothill::cuda
