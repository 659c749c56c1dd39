#include "runtime/graphs.h"
#include "support/random.h"

namespace foothill::test {
namespace {

// Large enough that the CPU back end fuses.
constexpr int64_t kSide = 132;
constexpr int64_t kCount = kSide * kSide;

void as_one_batch(const std::function<void()>& queue) {
  const Gate gate(shared_stream());
  gate.await_stream();
  queue();
}

void as_a_graph(const std::function<void()>& queue) { Captured(shared_stream(), queue).replay(); }

// The passes over memory that the trace shows for a program.
int passes_of(const std::function<void()>& program, const char* fuse = "1") {
  int passes = 0;
  for (const nlohmann::json& event : trace_of(program, fuse)) passes += event["args"].value("passes", 0);
  return passes;
}

TEST(Fusion, RoundsIntermediatesAsSeparateCallsDo) {
  // 2049 is no FLOAT16: the sum rounds to 2048, so the difference is 0. Kept in FLOAT, it would be 1.
  const auto program = [] {
    const View x = filled(ACL_FLOAT16, {kCount}, 2048);
    const View sum = filled(ACL_FLOAT16, {kCount}, 7);
    const View difference = filled(ACL_FLOAT16, {kCount}, 7);
    as_one_batch([&] {
      enqueue(PHASES(Adds), x, Scalar{1}, Scalar{1}, sum);
      enqueue(PHASES(Sub), sum, x, Scalar{1}, difference);
    });
    EXPECT_THAT(difference.values(), Each(0));
    EXPECT_THAT(sum.values(), Each(2048));
  };
  EXPECT_EQ(passes_of(program), 1);
  EXPECT_EQ(passes_of(program, "0"), 2);
}

TEST(Fusion, JoinsTensorByTensorAcrossChunks) {
  const auto program = [] {
    Views x(6);
    for (View& member : x) member = filled(ACL_FLOAT, {kCount}, 2);
    as_one_batch([&] {
      for (const int at : {0, 3}) {
        const Views chunk(x.begin() + at, x.begin() + at + 3);
        enqueue(PHASES(ForeachMulScalarV2), chunk, Scalar{8}, chunk);
      }
      for (const int at : {0, 2, 4}) enqueue(PHASES(ForeachSqrt), Views{x[at], x[at + 1]}, Views{x[at], x[at + 1]});
      for (const View& member : x) enqueue(PHASES(InplaceAdds), member, Scalar{1}, Scalar{1});
    });
    for (const View& member : x) EXPECT_THAT(member.values(), Each(5));
  };
  EXPECT_EQ(passes_of(program), 6);
}

TEST(Fusion, StopsAtAnEvent) {
  const auto program = [] {
    const View x = filled(ACL_FLOAT, {kCount}, 1);
    const Event event;
    as_one_batch([&] {
      double_on(shared_stream(), x);
      require(aclrtRecordEvent(event, shared_stream()), "aclrtRecordEvent");
      double_on(shared_stream(), x);
    });
  };
  EXPECT_EQ(passes_of(program), 2);
}

// A few buffers, and random calls on views of them: mostly the same views, so that calls chain, but also shifted,
// transposed and repeated ones, and other types over the same bytes.
class RandomProgram {
 public:
  explicit RandomProgram(Random random) : random_(random), tangle_(random_.pick(std::array{1000, 12, 4})) {
    const bool mixed = random_.one_in(2);
    for (View& buffer : buffers_) {
      const aclDataType type =
          mixed ? random_.pick(std::array{ACL_FLOAT, ACL_FLOAT16, ACL_BF16, ACL_INT32, ACL_DOUBLE}) : ACL_FLOAT;
      Bytes bytes((2 * kCount + 8) * size_of(type));
      for (size_t at = 0; at < 101 * size_of(type); at += size_of(type))
        store(type, convert(random_.uniform(-3, 3), type), &bytes[at]);
      for (size_t at = 101 * size_of(type); at < bytes.size(); ++at) bytes[at] = bytes[at - 101 * size_of(type)];
      buffer = vector_of_bytes(type, bytes);
    }
  }

  // Returns the buffers' contents. Calls whose types don't go together are refused, with or without fusion.
  std::vector<Bytes> run(void (*submit)(const std::function<void()>& queue) = as_one_batch) {
    submit([&] {
      for (int step = 0; step < 40; ++step) accepted_ += queue_one() == 0 ? 1 : 0;
    });
    EXPECT_GT(accepted_, 8);
    std::vector<Bytes> contents(buffers_.size());
    std::ranges::transform(buffers_, contents.begin(), without_payloads);
    return contents;
  }

 private:
  static Bytes without_payloads(const View& buffer) {
    Bytes bytes = buffer.buffer->read();
    const size_t size = size_of(buffer.type);
    const TypeFacts& type = facts(buffer.type);
    const uint64_t magnitude = ~uint64_t{0} >> (65 - 8 * size);
    const uint64_t infinity = magnitude >> (type.digits - 1) << (type.digits - 1);
    for (size_t at = 0; at < bytes.size() && type.kind == Kind::kFloating; at += size) {
      uint64_t bits = 0;
      std::memcpy(&bits, &bytes[at], size);
      if ((bits & magnitude) > infinity) std::memcpy(&bytes[at], &magnitude, size);
    }
    return bytes;
  }

  View view(bool output) {
    View chosen = random_.pick(buffers_);
    chosen.shape = {kSide, kSide};
    chosen.strides = {kSide, 1};
    chosen.offset = random_.one_in(3) ? kCount : 0;
    if (!random_.one_in(tangle_)) return chosen;
    chosen.strides =
        random_.pick(std::array<Shape, 4>{{{kSide, 1}, {1, kSide}, {2 * kSide, 2}, {output ? kSide : 0, 1}}});
    chosen.offset = random_.between(0, 1) * random_.between(0, 7);
    // Only integers are read as another type, since the payload of a NaN is not promised.
    if (chosen.type == ACL_INT32 && !output && random_.one_in(2)) chosen.type = ACL_FLOAT;
    return chosen;
  }

  aclnnStatus queue_one() {
    const View out = view(true);
    const View x = view(false);
    const View y = view(false);
    const View z = view(false);
    const Scalar s{random_.uniform(0.6, 1.5)};
    const auto element_of = [](const View& whole) { return View{whole.buffer, whole.type, {1}, {1}, whole.offset}; };
    switch (random_.between(0, 15)) {
      case 0: return call(PHASES(Muls), x, s, out);
      case 1: return call(PHASES(InplaceDivs), out, s);
      case 2: return call(PHASES(Addcdiv), x, y, z, s, out);
      case 3: return call(PHASES(ForeachAddListV2), Views{x, out}, Views{y, x}, s, Views{out, out});
      case 4: return call(PHASES(Sub), x, y, Scalar{1}, out);
      case 5: return call(PHASES(Mul), x, x, out);
      case 6: return call(PHASES(InplaceCopy), out, x);
      case 7: return call(PHASES(InplaceFillScalar), out, s);
      case 8: return call(PHASES(Sin), x, out);
      case 9: return call(PHASES(Sigmoid), x, out);
      case 10: return call(PHASES(Maximum), x, y, out);
      case 11: return call(PHASES(LtTensor), x, y, out);
      case 12: return call(PHASES(Threshold), x, s, s, out);
      case 13: return call(PHASES(ForeachMulScalar), Views{out}, element_of(x), Views{out});
      case 14: return call(PHASES(ForeachNorm), Views{x, y}, Scalar{2}, Views{element_of(out), element_of(out)});
      default: return aclrtMemsetAsync(out.address(), 64, 0, 64, shared_stream());
    }
  }

  Random random_;
  int tangle_;
  int accepted_ = 0;
  std::array<View, 5> buffers_;
};

// PROGRAMS sets how many.
TEST(Fusion, RandomProgramsKeepTheirBits) {
  const char* asked = std::getenv("PROGRAMS");
  Random seeds;
  int saved = 0;
  for (int round = 0; round < (asked != nullptr ? std::stoi(asked) : 40); ++round) {
    const Random random = seeds.split();
    std::vector<Bytes> fused;
    std::vector<Bytes> separate;
    saved += passes_of([&] { separate = RandomProgram(random).run(); }, "0") -
             passes_of([&] { fused = RandomProgram(random).run(); });
    ASSERT_TRUE(fused == separate) << "program " << round;
    // With no trace, since a traced replay takes another path.
    ASSERT_TRUE(RandomProgram(random).run(as_a_graph) == separate) << "the replay of program " << round;
  }
  EXPECT_GT(saved, 0);
}

}  // namespace
}  // namespace foothill::test
