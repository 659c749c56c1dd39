// A second process for a test, with a runtime of its own.
#pragma once

#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>
#include <optional>

#include "runtime/common.h"

namespace foothill::test {

// One end of a conversation.
class Line {
 public:
  explicit Line(int socket) : socket_(socket) {}

  template <class T = char>
  void say(const T& message = {}) const {
    send(socket_, &message, sizeof message, MSG_NOSIGNAL);
  }
  template <class T = char>
  T hear() const {
    T message{};
    if (recv(socket_, &message, sizeof message, 0) != sizeof message)
      throw std::runtime_error("the other side has gone");
    return message;
  }

 protected:
  int socket_;
};

// Make it before the runtime starts. The test fails if one of the partner's assertions does.
class Partner : public Line {
 public:
  explicit Partner(const std::function<void(const Line&)>& program) : Line(-1) {
    std::array<int, 2> ends{};
    socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends.data());
    std::fflush(nullptr);
    pid_ = fork();
    socket_ = ends[pid_ == 0 ? 0 : 1];
    close(ends[pid_ == 0 ? 1 : 0]);
    if (pid_ != 0) return;
    alarm(60);
    EXPECT_NO_THROW(program(*this));
    stop_runtime();
    std::fflush(nullptr);
    _exit(testing::Test::HasFailure() ? 1 : 0);
  }
  ~Partner() {
    shutdown(socket_, SHUT_RDWR);
    close(socket_);
    int status = 0;
    waitpid(pid_, &status, 0);
    EXPECT_EQ(status, is_killed_ ? SIGKILL : 0) << "the partner has failed";
  }
  Partner(const Partner&) = delete;
  Partner& operator=(const Partner&) = delete;

  pid_t pid() const { return pid_; }
  // It is dead on return, but not yet reaped.
  void kill() {
    is_killed_ = ::kill(pid_, SIGKILL) == 0;
    siginfo_t info{};
    waitid(P_PID, pid_, &info, WEXITED | WNOWAIT);
  }

 private:
  pid_t pid_ = 0;
  bool is_killed_ = false;
};

// Runs on the CPU, with and without check mode, which must find nothing in either process.
class TwoProcesses : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override { testing::internal::CaptureStderr(); }
  void TearDown() override {
    settings_.reset();
    start_runtime();  // which turns check mode off again
    EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  }

 private:
  std::unique_ptr<ScopedSettings> settings_{
      new ScopedSettings{{"FOOTHILL_BACKEND", "cpu"}, {"FOOTHILL_CHECK", GetParam()}}};
};

using Key = std::array<char, 65>;

inline Key key_of(void* block, uint64_t flags = ACL_RT_IPC_MEM_EXPORT_FLAG_DISABLE_PID_VALIDATION) {
  Key key{};
  require(aclrtIpcMemGetExportKey(block, 1, key.data(), key.size(), flags), "aclrtIpcMemGetExportKey");
  return key;
}

// Another process's block.
class Imported {
 public:
  explicit Imported(const Key& key) : key_(key) {
    start_runtime();
    require(aclrtIpcMemImportByKey(&start_, key.data(), 0), "aclrtIpcMemImportByKey");
  }
  ~Imported() { EXPECT_EQ(aclrtIpcMemClose(key_.data()), 0); }
  Imported(const Imported&) = delete;
  Imported& operator=(const Imported&) = delete;

  float* data() const { return static_cast<float*>(start_); }

 private:
  Key key_;
  void* start_ = nullptr;
};

inline float float_at(const void* address) {
  float number = 0;
  require(aclrtMemcpy(&number, sizeof number, address, sizeof number, ACL_MEMCPY_DEVICE_TO_HOST), "aclrtMemcpy");
  return number;
}

inline void double_now(void* address, int64_t count) {
  require(double_at(shared_stream(), address, count), "InplaceMuls");
  synchronize();
}

}  // namespace foothill::test
