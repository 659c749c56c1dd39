// Before any data moves, the ranks tell each other what call they are in. If they differ, each of them fails.
#pragma once

#include "collective/exchange.h"

namespace foothill::collective {

// The sizes are the bytes for each rank and from each rank. Both return the least `piece` that any rank gave.
size_t agree(const Runner& runner, Tag tag, std::span<const uint64_t> sent, std::span<const uint64_t> expected,
             size_t piece);
size_t agree_on_message(const Runner& runner, const Message& message, size_t piece);

}  // namespace foothill::collective
