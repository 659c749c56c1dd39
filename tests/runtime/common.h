#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <functional>
#include <future>
#include <nlohmann/json.hpp>
#include <sstream>

#include "aclnnop/aclnn_ops_math.h"
#include "support/call.h"

#define ASSERT_OK(call) ASSERT_EQ((call), 0) << recent_error()

namespace foothill::test {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

inline testing::AssertionResult refused(int status, int code, const std::string& words) {
  const std::string all = recent_error();
  const std::string newest = all.substr(0, all.find('\n'));
  if (status == code && newest.find(words) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "wanted " << code << " with \"" << words << "\", got " << status << ": "
                                     << newest;
}

inline View floats(const Numbers& numbers) { return vector_of(ACL_FLOAT, numbers); }

inline void double_on(aclrtStream stream, const View& x) {
  require(call_on(stream, PHASES(InplaceMuls), x, Scalar{2}), "InplaceMuls");
}

inline void follow(aclrtStream follower, aclrtStream leader, aclrtEvent event) {
  require(aclrtRecordEvent(event, leader), "aclrtRecordEvent");
  require(aclrtStreamWaitEvent(follower, event), "aclrtStreamWaitEvent");
}

// For memory that is no Buffer. The caller destroys it.
inline aclTensor* floats_tensor(void* address, int64_t count) {
  return aclCreateTensor(&count, 1, ACL_FLOAT, nullptr, 0, ACL_FORMAT_ND, nullptr, 0, address);
}

inline aclnnStatus double_at(aclrtStream stream, void* address, int64_t count) {
  aclTensor* x = floats_tensor(address, count);
  const aclnnStatus status = call_on(stream, PHASES(InplaceMuls), x, Scalar{2});
  aclDestroyTensor(x);
  return status;
}

inline size_t free_memory() {
  size_t free = 0;
  size_t total = 0;
  require(aclrtGetMemInfo(ACL_HBM_MEM, &free, &total), "aclrtGetMemInfo");
  return free;
}

// Holds a stream back until it is opened, so that tests of asynchrony need no timing.
class Gate {
 public:
  explicit Gate(aclrtStream stream) {
    auto* inside = new Inside{{}, opened_.get_future()};
    reached_ = inside->reached.get_future();
    const auto hold = [](void* argument) {
      const std::unique_ptr<Inside> own(static_cast<Inside*>(argument));
      own->reached.set_value();
      own->opened.wait();
    };
    require(aclrtLaunchHostFunc(stream, hold, inside), "aclrtLaunchHostFunc");
  }
  // After this, all that is queued gathers in one batch until the gate opens.
  void await_stream() const { reached_.wait(); }
  // A broken promise ends the wait too.
  void open() { opened_ = {}; }

 private:
  struct Inside {
    std::promise<void> reached;
    std::future<void> opened;
  };

  std::promise<void> opened_;
  std::future<void> reached_;
};

class Event {
 public:
  Event() {
    start_runtime();
    require(aclrtCreateEvent(&event_), "aclrtCreateEvent");
  }
  explicit Event(uint32_t flag) { require(aclrtCreateEventWithFlag(&event_, flag), "aclrtCreateEventWithFlag"); }
  ~Event() { EXPECT_EQ(aclrtDestroyEvent(event_), 0); }
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  operator aclrtEvent() const { return event_; }  // NOLINT(google-explicit-constructor)

 private:
  aclrtEvent event_ = nullptr;
};

// Four floats of pinned memory, at first 0.
class Pinned {
 public:
  static constexpr size_t kBytes = 4 * sizeof(float);
  Pinned() {
    require(aclrtMallocHost(reinterpret_cast<void**>(&data_), kBytes), "aclrtMallocHost");
    std::fill_n(data_, 4, 0.0F);
  }
  ~Pinned() { EXPECT_EQ(aclrtFreeHost(data_), 0); }
  Pinned(const Pinned&) = delete;
  Pinned& operator=(const Pinned&) = delete;

  float* data() const { return data_; }
  void fetch(const View& x, aclrtStream stream) const {
    require(aclrtMemcpyAsync(data_, kBytes, x.address(), kBytes, ACL_MEMCPY_DEVICE_TO_HOST, stream),
            "aclrtMemcpyAsync");
  }

 private:
  float* data_ = nullptr;
};

class TemporaryFile {
 public:
  explicit TemporaryFile(const std::string& content = "") {
    close(mkstemp(path_.data()));
    std::ofstream(path_) << content;
  }
  ~TemporaryFile() { unlink(path_.c_str()); }
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;

  const std::string& path() const { return path_; }
  std::string read() const { return (std::ostringstream() << std::ifstream(path_).rdbuf()).str(); }

 private:
  std::string path_ = std::filesystem::temp_directory_path() / "foothill-test-XXXXXX";
};

// What check mode writes to standard error for a program.
inline std::string findings_of(const std::function<void()>& program) {
  testing::internal::CaptureStderr();
  {
    const ScopedSettings settings{{"FOOTHILL_CHECK", "1"}};
    start_runtime();
    program();
  }
  start_runtime();  // which turns check mode off again
  return testing::internal::GetCapturedStderr();
}

// The events of a program's timeline.
inline nlohmann::json trace_of(const std::function<void()>& program, const char* fuse = "1") {
  const TemporaryFile trace;
  {
    const ScopedSettings settings{{"FOOTHILL_TRACE", trace.path()}, {"FOOTHILL_FUSE", fuse}};
    program();
  }
  return nlohmann::json::parse(trace.read())["traceEvents"];
}

}  // namespace foothill::test
