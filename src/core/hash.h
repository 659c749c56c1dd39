#pragma once

#include <bit>
#include <cstdint>

namespace foothill {

// A hash that has taken in one more word.
constexpr uint64_t mixed(uint64_t hash, uint64_t word) { return (std::rotl(hash, 23) ^ word) * 0x9E3779B97F4A7C15; }

}  // namespace foothill
