// Memory that is fetched into the second-level cache beside other work, a few cache lines at each step.
#pragma once

#include "backend/cpu/instruction_set.h"

namespace foothill::cpu {

struct Lookahead {
  const std::byte* run = nullptr;
  int64_t run_bytes = 0;
  int64_t pitch = 0;
  int64_t runs = 0;
  int64_t per_step = 0;
  int64_t done = 0;                 // of the present run
  const int64_t* places = nullptr;  // if the runs are uneven: where each lies, in pitches

  void step() {
    for (int64_t n = 0; n < per_step && runs > 0; ++n) {
      __builtin_prefetch(run + done, 0, 2);
      done += kCacheLine;
      if (done < run_bytes) continue;
      done = 0;
      if (--runs == 0) return;
      run += places != nullptr ? (places[1] - places[0]) * pitch : pitch;
      if (places != nullptr) ++places;
    }
  }
};

}  // namespace foothill::cpu
