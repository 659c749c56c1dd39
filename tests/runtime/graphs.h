#pragma once

#include "runtime/common.h"

namespace foothill::test {

inline void add_on(aclrtStream stream, const View& x, int addend) {
  require(call_on(stream, PHASES(InplaceAdds), x, Scalar{addend}, Scalar{1}), "InplaceAdds");
}

inline View zero_cell() { return vector_of(ACL_INT64, {0}); }

inline void write_value(aclrtStream stream, const View& cell, uint64_t value) {
  require(aclrtValueWrite(cell.address(), value, 0, stream), "aclrtValueWrite");
}

inline void wait_for_one(aclrtStream stream, const View& cell) {
  require(aclrtValueWait(cell.address(), 1, ACL_STREAM_WAIT_VALUE_EQ, stream), "aclrtValueWait");
}

// With no synchronisation.
inline float first_of(const View& x) {
  float value = 0;
  require(aclrtMemcpy(&value, 4, x.address(), 4, ACL_MEMCPY_DEVICE_TO_HOST), "aclrtMemcpy");
  return value;
}

// What a function queues on a stream, as a graph.
class Captured {
 public:
  Captured(aclrtStream stream, const std::function<void()>& queue) : stream_(stream) {
    require(aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL), "aclmdlRICaptureBegin");
    queue();
    require(aclmdlRICaptureEnd(stream, &graph_), "aclmdlRICaptureEnd");
  }
  ~Captured() { EXPECT_EQ(aclmdlRIDestroy(graph_), 0); }
  Captured(const Captured&) = delete;
  Captured& operator=(const Captured&) = delete;
  operator aclmdlRI() const { return graph_; }  // NOLINT(google-explicit-constructor)

  // Waits for it too. Unlike synchronize(), this leaves the workspaces of the captured calls alone.
  void replay() const {
    require(aclmdlRIExecuteAsync(graph_, stream_), "aclmdlRIExecuteAsync");
    require(aclrtSynchronizeStream(stream_), "aclrtSynchronizeStream");
  }

 private:
  aclrtStream stream_;
  aclmdlRI graph_ = nullptr;
};

}  // namespace foothill::test
