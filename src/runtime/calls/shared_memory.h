// Device memory that other processes may use: blocks by a key, and physical blocks by a shareable handle.
#pragma once

#include <span>
#include <string>

#include "runtime/state.h"

namespace foothill::runtime {

// Starts to take other processes' calls, if need be.
Exports& exports();

// With `is_for_any_process`, importers need not be allowed one by one. They are always of this user.
std::string export_block(void* start, size_t size, bool is_for_any_process);
void allow_block_importers(const std::string& key, std::span<const int32_t> processes);
void* import_block(const std::string& key);
// In the exporter, this ends the offer. In an importer, it undoes one import.
void close_key(const std::string& key);
// For a block that is being freed. Those who have imported it keep it.
void withdraw(Block& block);

uint64_t export_physical(void* handle, bool is_for_any_process);
void allow_physical_importers(uint64_t shareable, std::span<const int32_t> processes);
void* import_physical(uint64_t shareable, int32_t device);

}  // namespace foothill::runtime
