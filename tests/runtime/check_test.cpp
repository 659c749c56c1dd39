// Check mode, through what it writes to standard error.
#include <set>

#include "runtime/common.h"
#include "support/random.h"

namespace foothill::test {
namespace {

aclError fetch(const View& x) {
  float value = 0;
  return aclrtMemcpy(&value, 4, x.address(), 4, ACL_MEMCPY_DEVICE_TO_HOST);
}

TEST(Check, CountsRepeatsFromOnePlace) {
  const std::string report = findings_of([] {
    const View x = floats({1});
    for (int i = 0; i < 5; ++i) {
      double_on(shared_stream(), x);
      fetch(x);
    }
  });
  EXPECT_THAT(
      report,
      AllOf(HasSubstr("foothill: error [missing-sync] aclrtMemcpy reads src, while aclnnInplaceMuls writes selfRef"),
            HasSubstr("fix: "), HasSubstr("seen 5 times")));
  EXPECT_EQ(report.find("foothill: error"), report.rfind("foothill: error"));
}

TEST(Check, SeesAWorkspaceSharedByTwoStreams) {
  const std::string report = findings_of([] {
    const Views x{floats({1}), floats({2})};
    const View workspace = filled(ACL_FLOAT, {1024}, 0);
    const Stream streams[2];
    for (const int i : {0, 1}) {
      Descriptors describe;
      uint64_t size = 0;
      aclOpExecutor* executor = nullptr;
      ASSERT_OK(aclnnInplaceMulsGetWorkspaceSize(describe(x[i]), describe(Scalar{2}), &size, &executor));
      ASSERT_OK(aclnnInplaceMuls(workspace.address(), size, executor, streams[i]));
    }
  });
  EXPECT_THAT(report, AllOf(HasSubstr("error [workspace]"), Not(HasSubstr("stream-race"))));
}

TEST(Check, ShowsWhereADeadHandleEnded) {
  const std::string report = findings_of([] {
    aclrtEvent event = nullptr;
    ASSERT_OK(aclrtCreateEvent(&event));
    ASSERT_OK(aclrtDestroyEvent(event));
    aclrtRecordEvent(event, nullptr);
  });
  EXPECT_THAT(report,
              AllOf(HasSubstr("error [dead-handle] aclrtRecordEvent"), HasSubstr("aclrtDestroyEvent ended it")));
}

TEST(Check, NamesLeaksByTheirCreators) {
  const std::string report = findings_of([] {
    void* block = nullptr;
    aclrtStream stream = nullptr;
    ASSERT_OK(aclrtMalloc(&block, 32, ACL_MEM_MALLOC_HUGE_FIRST) | aclrtCreateStream(&stream));
  });
  EXPECT_THAT(report, AllOf(HasSubstr("warning [leak] the block of device memory (32 bytes) from aclrtMalloc"),
                            HasSubstr("the stream from aclrtCreateStream"), Not(HasSubstr("error"))));
}

TEST(Check, ALateCopyLandsForTheWorkThatFollowsIt) {
  const ScopedSettings one_at_a_time{{"ASCEND_LAUNCH_BLOCKING", "1"}};
  const std::string report = findings_of([] {
    const View x = floats({1, 2, 3, 4});
    const Pinned host;
    const Stream other;
    const Event event;
    host.fetch(x, shared_stream());
    ASSERT_OK(aclrtRecordEvent(event, shared_stream()));
    ASSERT_OK(aclrtStreamWaitEvent(other, event));
    ASSERT_OK(aclrtLaunchHostFunc(other, [](void* data) { static_cast<float*>(data)[0] += 10; }, host.data()));
    ASSERT_OK(aclrtMemcpyAsync(x.address(), 4, host.data(), 4, ACL_MEMCPY_HOST_TO_DEVICE, other));
    synchronize(other);
    EXPECT_THAT(x.values(), ElementsAre(11, 2, 3, 4));
  });
  EXPECT_EQ(report, "");
}

// Keeps every access with all the calls that come before it, and compares byte by byte.
class Model {
 public:
  static constexpr int kHost = 3;
  static constexpr int kFirstEvent = 4;
  using Bytes = std::set<int64_t>;
  // Each element of the source with that of the target. Between elements of one size, each byte goes by itself.
  using Moves = std::vector<std::pair<Bytes, Bytes>>;

  void merge(int into, int from) { before_[into].insert(before_[from].begin(), before_[from].end()); }
  void record(int event, int stream) { before_[event] = before_[stream]; }

  // Returns the kinds of finding that this call should have.
  std::set<std::string> access(int actor, const Bytes& read, const Bytes& written, const Moves& moves = {}) {
    std::set<std::string> kinds;
    merge(actor, kHost);
    for (size_t id = 0; id < calls_.size(); ++id) {
      const auto& [their_read, their_written] = calls_[id];
      const bool conflict = meet(written, their_read) || meet(written, their_written) || meet(read, their_written);
      if (conflict && !before_[actor].contains(id)) kinds.insert(actor == kHost ? "missing-sync" : "stream-race");
    }
    before_[actor].insert(calls_.size());
    calls_.emplace_back(read, written);

    if (moves.empty() && !std::ranges::includes(valid_, read)) kinds.insert("uninitialized");
    const Bytes was = valid_;
    valid_.insert(written.begin(), written.end());
    for (const auto& [from, to] : moves) {
      for (auto source = from.begin(); const int64_t target : to) {
        if (from.size() == to.size() ? !was.contains(*source++) : !std::ranges::includes(was, from))
          valid_.erase(target);
      }
    }
    return kinds;
  }

 private:
  static bool meet(const Bytes& a, const Bytes& b) {
    return std::ranges::any_of(a, [&](int64_t byte) { return b.contains(byte); });
  }

  std::array<std::set<size_t>, 6> before_;  // for three streams, the host and two events
  std::vector<std::pair<Bytes, Bytes>> calls_;
  Bytes valid_;
};

class RandomStreams {
 public:
  explicit RandomStreams(Random& random) : random_(random) {
    require(aclrtMalloc(&memory_, 1024, ACL_MEM_MALLOC_HUGE_FIRST), "aclrtMalloc");
  }
  ~RandomStreams() {
    aclrtSynchronizeDevice();
    aclrtFree(memory_);
  }
  RandomStreams(const RandomStreams&) = delete;
  RandomStreams& operator=(const RandomStreams&) = delete;

  std::set<std::string> step() {
    const auto s = static_cast<int>(random_.between(0, 2));
    const auto e = static_cast<int>(random_.between(0, 1));
    const int64_t size = random_.between(1, 60);
    const int64_t a = random_.between(0, 200);
    const int64_t b = random_.between(0, 200);
    std::array<char, 64> host{};
    switch (random_.between(0, 11)) {
      case 0: aclrtRecordEvent(events_[e], streams_[s]), model_.record(Model::kFirstEvent + e, s); return {};
      case 1: aclrtStreamWaitEvent(streams_[s], events_[e]), model_.merge(s, Model::kFirstEvent + e); return {};
      case 2: aclrtSynchronizeEvent(events_[e]), model_.merge(Model::kHost, Model::kFirstEvent + e); return {};
      case 3: aclrtSynchronizeStream(streams_[s]), model_.merge(Model::kHost, s); return {};
      case 4: aclrtMemset(at(a), size, 0, size); return model_.access(Model::kHost, {}, run(a, size));
      case 5:
        aclrtMemcpy(host.data(), size, at(a), size, ACL_MEMCPY_DEFAULT);
        return model_.access(Model::kHost, run(a, size), {});
      case 6: aclrtMemsetAsync(at(a), size, 0, size, streams_[s]); return model_.access(s, {}, run(a, size));
      case 7:
        aclrtMemcpyAsync(at(a), size, at(b), size, ACL_MEMCPY_DEFAULT, streams_[s]);
        return model_.access(s, run(b, size), run(a, size), {{run(b, size), run(a, size)}});
      default: return copy_of_views(s);
    }
  }

 private:
  char* at(int64_t offset) const { return static_cast<char*>(memory_) + offset; }

  static Model::Bytes run(int64_t start, int64_t size) {
    Model::Bytes bytes;
    for (int64_t i = 0; i < size; ++i) bytes.insert(start + i);
    return bytes;
  }

  std::set<std::string> copy_of_views(int stream) {
    const Shape shape{random_.between(1, 3), random_.between(1, 3)};
    std::array<Model::Bytes, 2> bytes;
    Model::Moves moves(count_of(shape));
    std::array<aclTensor*, 2> tensors{};
    for (const int side : {0, 1}) {
      const aclDataType type = random_.pick(std::array{ACL_UINT8, ACL_INT16, ACL_INT32});
      const int64_t step = random_.between(1, 4);
      const View view{{}, type, shape, {3 * step + random_.between(0, 5), step}, random_.between(0, 50)};
      for (auto move = moves.begin(); const size_t position : view.positions()) {
        const Model::Bytes element = run(static_cast<int64_t>(position), static_cast<int64_t>(size_of(type)));
        bytes[side].insert(element.begin(), element.end());
        (side == 0 ? move->second : move->first) = element;
        ++move;
      }
      tensors[side] =
          aclCreateTensor(shape.data(), 2, type, view.strides.data(), view.offset, ACL_FORMAT_ND, nullptr, 0, memory_);
    }
    require(call_on(streams_[stream], PHASES(InplaceCopy), tensors[0], tensors[1]), "InplaceCopy");
    for (const aclTensor* tensor : tensors) aclDestroyTensor(tensor);
    return model_.access(stream, bytes[1], bytes[0], moves);
  }

  Random& random_;
  Stream streams_[3];
  Event events_[2];
  void* memory_ = nullptr;
  Model model_;
};

// The kinds of error that the first `steps` calls of a program get, and that the model has for each of them.
std::set<std::string> errors_of(Random random, size_t steps, std::vector<std::set<std::string>>& modelled) {
  const std::string report = findings_of([&] {
    RandomStreams program(random);
    for (modelled.clear(); modelled.size() < steps;) modelled.push_back(program.step());
  });
  std::set<std::string> kinds;
  for (const std::string kind :
       {"missing-sync", "stream-race", "uninitialized", "workspace", "out-of-bounds", "dead-handle"}) {
    if (report.find("[" + kind + "]") != std::string::npos) kinds.insert(kind);
  }
  return kinds;
}

// A program is run to just before its first finding of each kind, and to just after it.
TEST(Check, AgreesWithABruteForceModel) {
  // The planted races then never really happen, and must be found all the same.
  const ScopedSettings one_at_a_time{{"ASCEND_LAUNCH_BLOCKING", "1"}};
  Random seeds;
  std::map<std::string, int> met;
  for (int program = 0; program < 60; ++program) {
    const Random random = seeds.split();
    std::vector<std::set<std::string>> whole;
    std::vector<std::set<std::string>> part;
    const std::set<std::string> of_whole = errors_of(random, 40, whole);
    std::set<std::string> so_far;
    for (size_t step = 0; step < whole.size(); ++step) {
      if (std::ranges::includes(so_far, whole[step])) continue;
      ASSERT_EQ(errors_of(random, step, part), so_far) << "program " << program << " before step " << step;
      so_far.insert(whole[step].begin(), whole[step].end());
      ASSERT_EQ(errors_of(random, step + 1, part), so_far) << "program " << program << " after step " << step;
    }
    ASSERT_EQ(of_whole, so_far) << "program " << program;
    for (const std::string& kind : so_far) ++met[kind];
  }
  EXPECT_EQ(met.size(), 3U);
}

}  // namespace
}  // namespace foothill::test
