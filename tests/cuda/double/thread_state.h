// What the emulator and a kernel compiled for the host share.
#pragma once

namespace foothill::cuda::testing {

struct ThreadState {
  struct Index {
    unsigned x;
  };
  Index thread;
  Index block;
  void (*barrier)();
};

}  // namespace foothill::cuda::testing
