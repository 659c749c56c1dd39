#pragma once

#include "runtime/common.h"

namespace foothill::test {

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
