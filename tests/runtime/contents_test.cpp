// Which bytes check mode takes an operator to read, and where it has unwritten ones go. The expectation comes from
// running the operator with NaNs in their place, and seeing where those turn up.
#include <cmath>

#include "check/uses.h"
#include "runtime/graphs.h"

namespace foothill::test {
namespace {

// FLOAT memory that nothing has written.
class Fresh {
 public:
  explicit Fresh(const Shape& shape) {
    require(aclrtMalloc(&memory_, 4 * count_of(shape), ACL_MEM_MALLOC_HUGE_FIRST), "aclrtMalloc");
    tensor_ = aclCreateTensor(shape.data(), shape.size(), ACL_FLOAT, nullptr, 0, ACL_FORMAT_ND, nullptr, 0, memory_);
  }
  ~Fresh() { EXPECT_EQ(aclrtSynchronizeDevice() | aclDestroyTensor(tensor_) | aclrtFree(memory_), 0); }
  Fresh(const Fresh&) = delete;
  Fresh& operator=(const Fresh&) = delete;

  aclTensor* tensor() const { return tensor_; }
  float* at(int64_t i) const { return static_cast<float*>(memory_) + i; }
  void set(int64_t i, float value) const {
    require(aclrtMemcpy(at(i), 4, &value, 4, ACL_MEMCPY_DEFAULT), "aclrtMemcpy");
  }
  float get(int64_t i) const {
    float value = 0;
    require(aclrtSynchronizeDevice() | aclrtMemcpy(&value, 4, at(i), 4, ACL_MEMCPY_DEFAULT), "aclrtMemcpy");
    return value;
  }

 private:
  void* memory_ = nullptr;
  aclTensor* tensor_ = nullptr;
};

using IntArray = std::unique_ptr<aclIntArray, decltype(&aclDestroyIntArray)>;

IntArray ints(const Shape& values) { return {aclCreateIntArray(values.data(), values.size()), aclDestroyIntArray}; }

// An operator of an input of shape [1, 3, 6].
struct Reader {
  const char* name;
  bool only_moves;
  Shape result;
  void (*call)(aclTensor* x, aclTensor* out);
};

constexpr int64_t kInputCount = 18;

const std::vector<Reader>& readers() {
  using T = aclTensor*;
  // clang-format off
  static const std::vector<Reader> kAll{
      {"flip", true, {1, 3, 6}, [](T x, T out) { enqueue(PHASES(Flip), x, ints({1, 2}).get(), out); }},
      {"roll", true, {1, 3, 6}, [](T x, T out) { enqueue(PHASES(Roll), x, ints({2}).get(), ints({2}).get(), out); }},
      {"mirror and crop", true, {1, 3, 7}, [](T x, T out) { enqueue(PHASES(ReflectionPad1d), x, ints({3, -2}).get(), out); }},
      {"margins", true, {1, 4, 6},
       [](T x, T out) { enqueue(PHASES(ConstantPadNd), x, ints({-1, 1, 1, 0}).get(), Scalar{0}, out); }},
      {"shrink", true, {1, 3, 4}, [](T x, T out) { enqueue(PHASES(UpsampleNearest1d), x, ints({4}).get(), out); }},
      {"triangle", true, {1, 3, 6}, [](T x, T out) { enqueue(PHASES(Triu), x, int64_t{0}, out); }},
      {"adaptive pool", false, {1, 2, 4}, [](T x, T out) { enqueue(PHASES(AdaptiveAvgPool2d), x, ints({2, 4}).get(), out); }},
      {"padded pool", false, {1, 2, 3}, [](T x, T out) {
         enqueue(PHASES(AvgPool2d), x, ints({3}).get(), ints({2}).get(), ints({1}).get(), false, true, int64_t{0}, int8_t{0}, out);
       }},
  };
  // clang-format on
  return kAll;
}

// Runs it on an input of ones. The elements that `is_odd` picks are `odd` instead, or with none are left unwritten.
void run_reader(const Reader& reader, const std::function<bool(int64_t)>& is_odd, std::optional<float> odd,
                const std::function<void(const Fresh& x, const Fresh& out)>& then) {
  const Fresh x({1, 3, 6});
  const Fresh out(reader.result);
  for (int64_t i = 0; i < kInputCount; ++i) {
    if (odd || !is_odd(i)) x.set(i, is_odd(i) ? *odd : 1);
  }
  reader.call(x.tensor(), out.tensor());
  then(x, out);
}

std::vector<bool> reached_from(const Reader& reader, const std::function<bool(int64_t)>& is_odd) {
  start_runtime();
  std::vector<bool> reached;
  run_reader(reader, is_odd, NAN, [&](const Fresh& /*x*/, const Fresh& out) {
    for (int64_t i = 0; i < count_of(reader.result); ++i) reached.push_back(std::isnan(out.get(i)));
  });
  return reached;
}

TEST(Contents, UnwrittenBytesGoWhereAMoveTakesThem) {
  const auto is_odd = [](int64_t i) { return i == 1 || (i >= 6 && i < 9) || i == 15; };
  for (const Reader& reader : readers()) {
    if (!reader.only_moves) continue;
    const std::vector<bool> reached = reached_from(reader, is_odd);
    const auto read = [&](const std::function<bool(int64_t)>& is_read) {
      return findings_of([&] {
        run_reader(reader, is_odd, {}, [&](const Fresh& /*x*/, const Fresh& out) {
          for (int64_t i = 0; i < std::ssize(reached); ++i) static_cast<void>(is_read(i) ? out.get(i) : 0);
        });
      });
    };
    EXPECT_EQ(read([&](int64_t i) { return !reached[i]; }), "") << reader.name;
    EXPECT_THAT(reached, testing::Contains(true)) << reader.name;
    for (int64_t only = 0; only < std::ssize(reached); ++only) {
      if (!reached[only]) continue;
      EXPECT_THAT(read([&](int64_t i) { return i == only; }), HasSubstr("[uninitialized] aclrtMemcpy reads src"))
          << reader.name << ", element " << only;
    }
  }
}

TEST(Contents, APoolUsesUnwrittenBytesAtOnce) {
  for (const Reader& reader : readers()) {
    if (reader.only_moves) continue;
    const auto is_last = [](int64_t i) { return i == kInputCount - 1; };
    EXPECT_THAT(findings_of([&] { run_reader(reader, is_last, {}, [](const Fresh&, const Fresh&) {}); }),
                HasSubstr("AvgPool2d reads self, but nothing has written its byte 68"));
  }
}

TEST(Contents, AComputedOffsetRacesOnJustTheElementsThatItNames) {
  const ScopedSettings no_real_race{{"ASCEND_LAUNCH_BLOCKING", "1"}};
  for (const Reader& reader : readers()) {
    // It loads the other triangle too.
    if (reader.name == std::string_view("triangle")) continue;
    for (const int64_t element : {0, 2, 10, 17}) {
      const auto is_odd = [&](int64_t i) { return i == element; };
      const bool matters = std::ranges::count(reached_from(reader, is_odd), true) > 0;
      const std::string report = findings_of([&] {
        const Stream other;
        run_reader(reader, is_odd, 1,
                   [&](const Fresh& x, const Fresh& /*out*/) { aclrtMemsetAsync(x.at(element), 4, 0, 4, other); });
      });
      EXPECT_EQ(report.find("[stream-race]") != std::string::npos, matters) << reader.name << ", element " << element;
    }
  }
}

TEST(Contents, ALoadThatIsDiscardedIsNoRead) {
  const auto add_with = [](const std::vector<double>& betas) {
    return findings_of([&] {
      const View ones = filled(ACL_FLOAT, {2, 2}, 1);
      const Fresh self({2, 2});
      for (const double beta : betas)
        enqueue(PHASES(Addmm), self.tensor(), ones, ones, Scalar{beta}, Scalar{1}, filled(ACL_FLOAT, {2, 2}, 0),
                int8_t{0});
    });
  };
  EXPECT_EQ(add_with({0}), "");
  EXPECT_THAT(add_with({0, 0.5}), HasSubstr("[uninitialized] aclnnAddmm reads self"));
}

TEST(Contents, WhatDataPicksIsUnwrittenOnlyIfAllChoicesAre) {
  const auto double_after = [](void (*prepare)(const Fresh& x, const Fresh& out)) {
    return findings_of([&] {
      const Fresh x({2});
      const Fresh out({2});
      prepare(x, out);
      enqueue(PHASES(InplaceMuls), out.tensor(), Scalar{2});
    });
  };
  const auto two_masks = [](const Fresh& /*x*/, const Fresh& out) {
    for (const Numbers& mask : {Numbers{1, 0}, Numbers{0, 1}})
      enqueue(PHASES(InplaceMaskedFillScalar), out.tensor(), vector_of(ACL_BOOL, mask), Scalar{1});
  };
  static constexpr auto kSelect = [](const Fresh& x, const Fresh& out) {
    enqueue(PHASES(IndexSelect), x.tensor(), int64_t{0}, vector_of(ACL_INT64, {1, 1}), out.tensor());
  };
  EXPECT_EQ(double_after(two_masks), "");
  EXPECT_EQ(double_after([](const Fresh& x, const Fresh& out) { x.set(1, 5), kSelect(x, out); }), "");
  EXPECT_THAT(double_after(kSelect),
              AllOf(HasSubstr("aclnnInplaceMuls reads selfRef, but its byte 0 is a copy of one that nothing has"),
                    HasSubstr("aclnnIndexSelect copied it")));
}

TEST(Contents, AReplayMovesWhatIsUnwrittenThen) {
  const auto replay = [](bool writes) {
    return findings_of([&] {
      const Fresh x({1});
      const Fresh out({1});
      const Stream stream;
      const Captured graph(stream, [&] { ASSERT_OK(call_on(stream, PHASES(InplaceCopy), out.tensor(), x.tensor())); });
      if (writes) x.set(0, 1);
      graph.replay();
      out.get(0);
    });
  };
  EXPECT_EQ(replay(true), "");
  EXPECT_THAT(replay(false), HasSubstr("[uninitialized] aclrtMemcpy reads src"));
}

TEST(Uses, OfAGrowingCacheRetireTheNarrowerOnes) {
  constexpr int64_t kSteps = 200;
  const auto columns = [](int64_t first, int64_t count) {
    Footprint bytes{.start = static_cast<uintptr_t>(4096 + 4 * first), .width = 4 * count};
    bytes.repeat(3, 4 * kSteps);
    return bytes;
  };
  check::Order order;
  check::Uses uses;
  std::vector<check::Action> races;
  const auto add = [&](int stream, const Footprint& bytes, check::Action action) {
    uses.add({{bytes, action, "cache"}, order.advance(stream), nullptr}, order,
             [&](const check::Use& earlier) { races.push_back(earlier.access.action); });
  };
  for (int64_t step = 0; step < kSteps - 1; ++step) {
    add(1, columns(step, 1), check::Action::kWrite);
    add(1, columns(0, step + 1), check::Action::kRead);
  }
  add(2, columns(kSteps - 1, 1), check::Action::kWrite);
  EXPECT_THAT(races, ElementsAre());
  add(2, columns(0, 1), check::Action::kWrite);
  EXPECT_THAT(races, testing::UnorderedElementsAre(check::Action::kWrite, check::Action::kRead));
}

}  // namespace
}  // namespace foothill::test
