#include "runtime/calls/shared_memory.h"

#include <algorithm>

#include "runtime/calls/devices.h"
#include "runtime/calls/interrupt.h"
#include "runtime/calls/memory.h"
#include "runtime/memory/borrowed.h"
#include "runtime/memory/mapping.h"
#include "runtime/sharing/exports.h"

namespace foothill::runtime {
namespace {

using Memory = std::vector<Allocations::Pointer>;

// A transfer that runs through several mappings is counted in the first of them alone.
bool may_be_in_host_transfer(const Allocation& memory) {
  if (memory.host_transfers > 0) return true;
  if (memory.reservation() == nullptr) return false;
  const Memory earlier = state().allocations.meeting({memory.reservation()->range().begin, memory.range().end});
  return std::ranges::any_of(earlier, [](const Allocations::Pointer& each) { return each->host_transfers > 0; });
}

// Calls act() at a moment when nothing touches what list() gives, since exporting moves the contents on the CPU. Work
// that waits behind a function or for another process stays queued: it may be waiting for this very export.
void when_untouched(const std::function<Memory()>& list, const std::function<void()>& act) {
  for (;;) {
    std::vector<Footprint> footprints;
    bool is_untouched = true;
    for (const Allocations::Pointer& each : list()) {
      footprints.push_back(Footprint::of(each->start(), each->size()));
      is_untouched = is_untouched && !may_be_in_host_transfer(*each);
    }
    if (state().backend->is_asynchronous()) return act();
    std::vector<std::optional<Stream::Pause>> pauses;
    for (const auto& [id, record] : state().streams)
      is_untouched = pauses.emplace_back(record.stream->keep_off(footprints)).has_value() && is_untouched;
    if (is_untouched) return act();
    pauses.clear();
    const Unlocked unlocked;
    refuse_if_interrupted();
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
}

std::shared_ptr<Block> block_to_export(void* start, size_t size) {
  const Allocations::Pointer* found = state().allocations.find(reinterpret_cast<uintptr_t>(start));
  if (found == nullptr || (*found)->start() != start || (*found)->space() != Space::kDevice || !(*found)->is_block()) {
    throw Error(ACL_ERROR_RT_PARAM_INVALID,
                fmt::format("devPtr is {}, which is not the start of a live block from aclrtMalloc", start),
                Mistake::kOutOfBounds, start);
  }
  if (size == 0 || size > (*found)->size())
    fail(ACL_ERROR_INVALID_PARAM, "size is {}, but the block has {} bytes", size, (*found)->asked());
  return std::static_pointer_cast<Block>(*found);
}

Parcel fetch_memory(Shared kind, const Ticket& ticket, const char* parameter) {
  if (state().exports && state().exports->find(kind, ticket))
    fail(ACL_ERROR_RT_PARAM_INVALID, "{} is this process's own, and only another can import it", parameter);
  const BackendKind backend = state().settings.backend;
  const Unlocked unlocked;
  return fetch(kind, ticket, backend, parameter);
}

void allow_importers(Shared kind, const std::optional<Ticket>& ticket, const char* parameter,
                     std::span<const int32_t> processes) {
  const std::shared_ptr<Export> offer = ticket && state().exports ? exports().find(kind, *ticket) : nullptr;
  if (!offer) fail(ACL_ERROR_RT_PARAM_INVALID, "{} names nothing that this process has on offer", parameter);
  for (size_t i = 0; i < processes.size(); ++i) {
    if (processes[i] <= 0) fail(ACL_ERROR_INVALID_PARAM, "pid[{}] is {}, which is no process", i, processes[i]);
  }
  exports().allow(*offer, processes);
}

// Null unless the key has been imported before.
void* import_again(const std::string& key) {
  const auto found = state().keys.find(key);
  if (found == state().keys.end() || found->second.imports == 0) return nullptr;
  ++found->second.imports;
  return found->second.block.lock()->start();
}

}  // namespace

Exports& exports() {
  if (!state().exports) state().exports = std::make_shared<Exports>(state().settings.backend);
  return *state().exports;
}

std::string export_block(void* start, size_t size, bool is_for_any_process) {
  exports();
  const auto to_move = [&] {
    const std::shared_ptr<Block> block = block_to_export(start, size);
    return block->parcel ? Memory() : Memory{block};
  };
  when_untouched(to_move, [&] {
    Block& block = *block_to_export(start, size);
    if (!block.parcel) block.parcel = state().backend->export_block(block.ordinal(), block.start(), block.size());
  });
  const std::shared_ptr<Block> block = block_to_export(start, size);
  const std::shared_ptr<Export> offer = exports().add(Shared::kBlock, *block->parcel, is_for_any_process);
  observer::aliased(*block);
  return state().keys.emplace(offer->ticket.to_text(), OpenKey{block, offer}).first->first;
}

void allow_block_importers(const std::string& key, std::span<const int32_t> processes) {
  allow_importers(Shared::kBlock, Ticket::from_text(key), "key", processes);
}

void* import_block(const std::string& key) {
  const int ordinal = device_at(current_context().device).ordinal;
  const std::optional<Ticket> ticket = Ticket::from_text(key);
  if (!ticket) fail(ACL_ERROR_INVALID_PARAM, "key is not from aclrtIpcMemGetExportKey");
  if (void* start = import_again(key)) return start;
  const Parcel parcel = fetch_memory(Shared::kBlock, *ticket, "key");
  // Another thread may have done it meanwhile.
  if (void* start = import_again(key)) return start;
  const auto block = std::make_shared<ImportedBlock>(state().backend, ordinal, parcel);
  OpenKey& open = state().keys[key];
  state().allocations.add(block);
  open = {.block = block, .imports = 1};
  observer::mapped(*block, false);
  return block->start();
}

void close_key(const std::string& key) {
  const auto found = state().keys.find(key);
  if (found == state().keys.end())
    fail(ACL_ERROR_RT_PARAM_INVALID, "key has been closed already, or this process never exported or imported it");
  if (--found->second.imports > 0) return;
  const Allocations::Pointer imported = found->second.imports == 0 ? found->second.block.lock() : nullptr;
  state().keys.erase(found);
  if (imported) retire(imported);
}

void withdraw(Block& block) {
  if (!std::exchange(block.parcel, std::nullopt)) return;
  for (auto& [key, open] : state().keys) {
    if (open.block.lock().get() == &block) open.offer = nullptr;
  }
}

uint64_t export_physical(void* handle, bool is_for_any_process) {
  exports();
  const auto physical = [&]() -> PhysicalRecord& { return handles().physical_blocks.get(handle, "handle"); };
  const auto mappings = [&] {
    Memory live;
    for (const std::weak_ptr<Allocation>& each : physical().block->mappings) {
      if (Allocations::Pointer mapping = each.lock()) live.push_back(std::move(mapping));
    }
    return live;
  };
  Parcel parcel;
  when_untouched(mappings, [&] { parcel = state().backend->virtual_memory().export_physical(physical().block->id()); });
  for (const Allocations::Pointer& mapping : mappings()) observer::aliased(*mapping);
  physical().may_be_written = true;
  return physical()
      .offers.emplace_back(exports().add(Shared::kPhysicalBlock, std::move(parcel), is_for_any_process))
      ->ticket.to_number();
}

void allow_physical_importers(uint64_t shareable, std::span<const int32_t> processes) {
  allow_importers(Shared::kPhysicalBlock, Ticket::from_number(shareable), "shareableHandle", processes);
}

void* import_physical(uint64_t shareable, int32_t device) {
  const int ordinal = device_at(device).ordinal;
  const Parcel parcel = fetch_memory(Shared::kPhysicalBlock, Ticket::from_number(shareable), "shareableHandle");
  // PyTorch imports a block once for each tensor in it. As one block, its mappings are known to be the same memory.
  auto& imported = state().imported_physical;
  std::erase_if(imported, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<PhysicalBlock> block = imported[shareable].lock();
  if (!block || block->ordinal() != ordinal)
    imported[shareable] = block = std::make_shared<PhysicalBlock>(state().backend, ordinal, parcel);
  void* handle = handles().physical_blocks.insert({.block = block, .may_be_written = true});
  observer::created(handle, "physical memory");
  return handle;
}

}  // namespace foothill::runtime
