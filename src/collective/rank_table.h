// The JSON file that lists a job's servers and ranks.
#pragma once

#include "collective/rendezvous.h"

namespace foothill::collective {

// How that rank joins. Refuses a bad table, naming the place and the cause. `origin` is for those messages.
Joiner parse_rank_table(std::string_view text, std::string_view origin, uint32_t rank, const Options& options);

}  // namespace foothill::collective
