// What the emulator and a kernel compiled for the host share.
#pragma once

namespace foothill::cuda::testing {

struct ThreadState {
  struct Index {
    unsigned x;
  };
  Index thread;
  Index block;
  void (*block_barrier)();
  // Waits for the warp, and gives the word that each of its threads brought.
  const unsigned* (*warp_barrier)(unsigned word);
};

}  // namespace foothill::cuda::testing
