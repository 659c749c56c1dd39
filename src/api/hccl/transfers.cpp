// The collectives, and sends and receives: their arguments, and which bytes go where.
#include "api/hccl/group.h"

using namespace foothill;
using namespace foothill::api;
using collective::Bytes;
using collective::Round;

namespace {

// Far more than any memory, and small enough to multiply by the ranks.
constexpr uint64_t kMostBytes = uint64_t{1} << 48;
// A smaller broadcast goes straight from the root to each rank.
constexpr size_t kWorthScattering = 256 << 10;

struct Element {
  const char* name;
  DType type;
  bool reduces;

  size_t size() const { return static_cast<size_t>(size_of(type)); }

  size_t bytes(const char* parameter, uint64_t count) const {
    if (count > kMostBytes / size())
      fail(HCCL_E_PARA, "{} is {}, which is more than any device holds", parameter, count);
    return count * size();
  }
};

Element element_of(HcclDataType given) {
  using enum DType;
  constexpr auto kElements = std::to_array<Element>({{"INT8", kInt8, true},
                                                     {"INT16", kInt16, true},
                                                     {"INT32", kInt32, true},
                                                     {"FP16", kFloat16, true},
                                                     {"FP32", kFloat, true},
                                                     {"INT64", kInt64, true},
                                                     {"UINT64", kUInt64, false},
                                                     {"UINT8", kUInt8, false},
                                                     {"UINT16", kUInt16, false},
                                                     {"UINT32", kUInt32, false},
                                                     {"FP64", kDouble, false},
                                                     {"BFP16", kBFloat16, true}});
  const auto number = static_cast<uint32_t>(given);
  if (number < kElements.size()) return kElements[number];
  fail(number <= HCCL_DATA_TYPE_FP8E8M0 ? HCCL_E_NOT_SUPPORT : HCCL_E_PARA,
       "dataType is {}, but it must be from 0 to 11", number);
}

struct Combiner {
  const char* name;
  Primitive primitive;
};

Combiner combiner_of(HcclReduceOp op, const Element& element) {
  constexpr auto kCombiners = std::to_array<Combiner>(
      {{"SUM", Primitive::kAdd}, {"PROD", Primitive::kMul}, {"MAX", Primitive::kMax}, {"MIN", Primitive::kMin}});
  const auto number = static_cast<uint32_t>(op);
  if (number >= kCombiners.size()) fail(HCCL_E_PARA, "op is {}, which is not an HcclReduceOp", number);
  const bool lacks_product = element.type == DType::kInt16 || element.type == DType::kBFloat16;
  if (!element.reduces || (op == HCCL_REDUCE_PROD && lacks_product))
    fail(HCCL_E_NOT_SUPPORT, "a card has no {} of {}", kCombiners[number].name, element.name);
  return kCombiners[number];
}

const uint64_t* numbers_in(const void* array, const char* parameter) {
  return static_cast<const uint64_t*>(hccl_required(array, parameter));
}

ByteRange range_of(Bytes bytes) { return ByteRange::of(bytes.data(), bytes.size()); }

// Gathers one call's arguments.
class Call {
 public:
  Call(HcclComm comm, aclrtStream stream) : member_(member_of(comm)), stream_(stream) {}

  int rank() const { return member_.communicator->rank(); }
  size_t ranks() const { return static_cast<size_t>(member_.communicator->ranks()); }
  std::vector<Bytes> none() const { return std::vector<Bytes>(ranks()); }

  int rank_in(const char* parameter, uint32_t given) const {
    if (given >= ranks())
      fail(HCCL_E_PARA, "{} is {}, but the communicator of rank {} has {} ranks", parameter, given, rank(), ranks());
    return static_cast<int>(given);
  }

  Bytes buffer(const char* parameter, const void* start, size_t bytes, const Element& element, bool written) {
    return buffers_.add(parameter, start, 0, bytes, element.size(), written);
  }

  // A part for each rank, as even as can be.
  std::vector<Bytes> split(Bytes whole, const Element& element) const {
    const size_t count = whole.size() / element.size();
    std::vector<Bytes> parts = none();
    for (size_t r = 0; r < ranks(); ++r) {
      const size_t first = count * r / ranks();
      parts[r] = whole.subspan(first * element.size(), (count * (r + 1) / ranks() - first) * element.size());
    }
    return parts;
  }

  std::vector<Bytes> parts(const char* parameter, const void* start, const uint64_t* counts, const uint64_t* offsets,
                           const Element& element, bool written) {
    std::vector<Bytes> found = none();
    for (size_t r = 0; r < ranks(); ++r)
      found[r] = buffers_.add(parameter, start, element.bytes("an offset", offsets[r]),
                              element.bytes("a count", counts[r]), element.size(), written);
    return found;
  }

  // Only this rank's own part may lie on both sides, and then exactly.
  void require_apart(const std::vector<Bytes>& sends, const std::vector<Bytes>& receives) const {
    for (int to = 0; const Bytes received : receives) {
      const bool is_own = to++ == rank();
      for (const Bytes sent : sends) {
        const bool stays = is_own && range_of(sent) == range_of(received) && sent.data() == sends[rank()].data();
        if (range_of(sent).meets(range_of(received)) && !stays)
          fail(HCCL_E_PARA, "sendBuf overlaps recvBuf, other than in this rank's own part");
      }
    }
  }

  void exchange(const std::string& arguments, std::vector<Round> rounds) {
    require_apart(rounds[0].sends, rounds[0].receives);
    const Bytes sent = rounds[0].sends[rank()];
    const Bytes received = rounds[0].receives[rank()];
    const Copy own{received.data(), sent.data(), std::min(sent.size(), received.size())};
    buffers_.only_move({&own, own.width > 0 ? 1U : 0U});
    submit(arguments,
           [rounds = std::move(rounds)](const auto& runner, auto tag) { collective::exchange(runner, tag, rounds); });
  }

  void reduce(const std::string& arguments, collective::Reduction reduction) const {
    // Terms and results that start together are met in the same pieces.
    for (const Bytes result : reduction.results) {
      for (const Bytes terms : reduction.terms) {
        if (range_of(result).meets(range_of(terms)) && result.data() != terms.data())
          fail(HCCL_E_PARA, "sendBuf partly overlaps recvBuf");
      }
    }
    submit(arguments, [reduction = std::move(reduction)](const auto& runner, auto tag) {
      collective::reduce(runner, tag, reduction);
    });
  }

  collective::Reduction scattered(const Element& element, const Combiner& combiner, std::vector<Bytes> terms,
                                  Bytes result) const {
    collective::Reduction reduction{element.type, combiner.primitive, std::move(terms), none(),
                                    std::vector<bool>(ranks())};
    reduction.results[rank()] = result;
    return reduction;
  }

  QueuedMessage message(bool sends, const char* parameter, void* start, uint64_t count, HcclDataType type,
                        const char* peer_parameter, uint32_t peer) const {
    const Element element = element_of(type);
    const std::string payload = fmt::format("count {}, {}", count, element.name);
    QueuedMessage made{member_,
                       stream_,
                       fmt::format("{}({}, {} rank {})", runtime::current_call(), payload, sends ? "to" : "from", peer),
                       {},
                       {}};
    made.message = {rank_in(peer_parameter, peer), sends,
                    made.buffers.add(parameter, start, 0, element.bytes("count", count), element.size(), !sends),
                    payload};
    return made;
  }

 private:
  void submit(const std::string& arguments, std::function<void(const collective::Runner&, collective::Tag)> run) const {
    note_collective();
    submit_collective(member_, stream_, fmt::format("{}({})", runtime::current_call(), arguments), buffers_,
                      std::move(run));
  }

  Member member_;
  aclrtStream stream_;
  Buffers buffers_;
};

// With no root, every rank gets the result.
void reduce_whole(Call call, void* sendBuf, void* recvBuf, uint64_t count, HcclDataType type, HcclReduceOp op,
                  std::optional<uint32_t> root) {
  const Element element = element_of(type);
  const Combiner combiner = combiner_of(op, element);
  const size_t bytes = element.bytes("count", count);
  const bool wants = !root || call.rank_in("root", *root) == call.rank();
  collective::Reduction reduction{element.type, combiner.primitive};
  reduction.terms = call.split(call.buffer("sendBuf", sendBuf, bytes, element, false), element);
  reduction.results = call.split(call.buffer("recvBuf", recvBuf, wants ? bytes : 0, element, true), element);
  if (wants && sendBuf != recvBuf && ByteRange::of(sendBuf, bytes).meets(ByteRange::of(recvBuf, bytes)))
    fail(HCCL_E_PARA, "sendBuf partly overlaps recvBuf");
  reduction.wanted_by.assign(call.ranks(), !root);
  if (root) reduction.wanted_by[*root] = true;
  call.reduce(fmt::format("count {}, {}, {}{}", count, element.name, combiner.name,
                          root ? fmt::format(", root {}", *root) : ""),
              std::move(reduction));
}

}  // namespace

HcclResult HcclAllReduce(void* sendBuf, void* recvBuf, uint64_t count, HcclDataType dataType, HcclReduceOp op,
                         HcclComm comm, aclrtStream stream) {
  return hccl_call(__func__, [&] { reduce_whole({comm, stream}, sendBuf, recvBuf, count, dataType, op, {}); });
}

HcclResult HcclReduce(void* sendBuf, void* recvBuf, uint64_t count, HcclDataType dataType, HcclReduceOp op,
                      uint32_t root, HcclComm comm, aclrtStream stream) {
  return hccl_call(__func__, [&] { reduce_whole({comm, stream}, sendBuf, recvBuf, count, dataType, op, root); });
}

HcclResult HcclReduceScatter(void* sendBuf, void* recvBuf, uint64_t recvCount, HcclDataType dataType, HcclReduceOp op,
                             HcclComm comm, aclrtStream stream) {
  return hccl_call(__func__, [&] {
    Call call(comm, stream);
    const Element element = element_of(dataType);
    const Combiner combiner = combiner_of(op, element);
    const size_t bytes = element.bytes("recvCount", recvCount);
    const Bytes terms = call.buffer("sendBuf", sendBuf, bytes * call.ranks(), element, false);
    call.reduce(fmt::format("recvCount {}, {}, {}", recvCount, element.name, combiner.name),
                call.scattered(element, combiner, call.split(terms, element),
                               call.buffer("recvBuf", recvBuf, bytes, element, true)));
  });
}

HcclResult HcclReduceScatterV(void* sendBuf, const void* sendCounts, const void* sendDispls, void* recvBuf,
                              uint64_t recvCount, HcclDataType dataType, HcclReduceOp op, HcclComm comm,
                              aclrtStream stream) {
  return hccl_call(__func__, [&] {
    Call call(comm, stream);
    const Element element = element_of(dataType);
    const Combiner combiner = combiner_of(op, element);
    if (element.type == DType::kInt64 || op == HCCL_REDUCE_PROD)
      fail(HCCL_E_NOT_SUPPORT, "on a card, this call has no {} of {}", combiner.name, element.name);
    const uint64_t* counts = numbers_in(sendCounts, "sendCounts");
    if (recvCount != counts[call.rank()])
      fail(HCCL_E_PARA, "recvCount is {}, but sendCounts has {} for rank {}", recvCount, counts[call.rank()],
           call.rank());
    if (sendBuf == recvBuf && recvCount > 0) fail(HCCL_E_PARA, "sendBuf and recvBuf must differ");
    std::vector<Bytes> terms =
        call.parts("sendBuf", sendBuf, counts, numbers_in(sendDispls, "sendDispls"), element, false);
    const Bytes result = call.buffer("recvBuf", recvBuf, element.bytes("recvCount", recvCount), element, true);
    call.reduce(fmt::format("{}, {}", element.name, combiner.name),
                call.scattered(element, combiner, std::move(terms), result));
  });
}

HcclResult HcclBroadcast(void* buf, uint64_t count, HcclDataType dataType, uint32_t root, HcclComm comm,
                         aclrtStream stream) {
  return hccl_call(__func__, [&] {
    Call call(comm, stream);
    const Element element = element_of(dataType);
    const bool is_root = call.rank_in("root", root) == call.rank();
    const Bytes whole = call.buffer("buf", buf, element.bytes("count", count), element, !is_root);
    const bool scatters = call.ranks() > 2 && whole.size() >= kWorthScattering;
    const std::vector<Bytes> parts = scatters ? call.split(whole, element) : std::vector(call.ranks(), whole);
    std::vector<Round> rounds{{is_root ? parts : call.none(), call.none()}};
    rounds[0].receives[root] = parts[call.rank()];
    if (scatters) {
      // Then each rank passes its part on.
      rounds.push_back({std::vector(call.ranks(), parts[call.rank()]), is_root ? call.none() : parts});
      rounds[1].sends[root] = rounds[1].receives[call.rank()] = {};
    }
    call.exchange(fmt::format("count {}, {}, root {}", count, element.name, root), std::move(rounds));
  });
}

HcclResult HcclAllGather(void* sendBuf, void* recvBuf, uint64_t sendCount, HcclDataType dataType, HcclComm comm,
                         aclrtStream stream) {
  return hccl_call(__func__, [&] {
    Call call(comm, stream);
    const Element element = element_of(dataType);
    const size_t bytes = element.bytes("sendCount", sendCount);
    call.exchange(fmt::format("sendCount {}, {}", sendCount, element.name),
                  {{std::vector(call.ranks(), call.buffer("sendBuf", sendBuf, bytes, element, false)),
                    call.split(call.buffer("recvBuf", recvBuf, bytes * call.ranks(), element, true), element)}});
  });
}

HcclResult HcclAllGatherV(void* sendBuf, uint64_t sendCount, void* recvBuf, const void* recvCounts,
                          const void* recvDispls, HcclDataType dataType, HcclComm comm, aclrtStream stream) {
  return hccl_call(__func__, [&] {
    Call call(comm, stream);
    const Element element = element_of(dataType);
    const uint64_t* counts = numbers_in(recvCounts, "recvCounts");
    if (sendCount != counts[call.rank()])
      fail(HCCL_E_PARA, "sendCount is {}, but recvCounts has {} for rank {}", sendCount, counts[call.rank()],
           call.rank());
    call.exchange(element.name,
                  {{std::vector(call.ranks(),
                                call.buffer("sendBuf", sendBuf, element.bytes("sendCount", sendCount), element, false)),
                    call.parts("recvBuf", recvBuf, counts, numbers_in(recvDispls, "recvDispls"), element, true)}});
  });
}

HcclResult HcclScatter(void* sendBuf, void* recvBuf, uint64_t recvCount, HcclDataType dataType, uint32_t root,
                       HcclComm comm, aclrtStream stream) {
  return hccl_call(__func__, [&] {
    Call call(comm, stream);
    const Element element = element_of(dataType);
    const size_t bytes = element.bytes("recvCount", recvCount);
    const bool is_root = call.rank_in("root", root) == call.rank();
    Round round{
        call.split(call.buffer("sendBuf", sendBuf, is_root ? bytes * call.ranks() : 0, element, false), element),
        call.none()};
    round.receives[root] = call.buffer("recvBuf", recvBuf, bytes, element, true);
    call.exchange(fmt::format("recvCount {}, {}, root {}", recvCount, element.name, root), {round});
  });
}

HcclResult HcclAlltoAll(const void* sendBuf, uint64_t sendCount, HcclDataType sendType, const void* recvBuf,
                        uint64_t recvCount, HcclDataType recvType, HcclComm comm, aclrtStream stream) {
  return hccl_call(__func__, [&] {
    Call call(comm, stream);
    const Element element = element_of(sendType);
    if (recvType != sendType || recvCount != sendCount)
      fail(HCCL_E_PARA, "recvCount and recvType must be the same as sendCount and sendType");
    const size_t bytes = element.bytes("sendCount", sendCount) * call.ranks();
    call.exchange(fmt::format("sendCount {}, {}", sendCount, element.name),
                  {{call.split(call.buffer("sendBuf", sendBuf, bytes, element, false), element),
                    call.split(call.buffer("recvBuf", recvBuf, bytes, element, true), element)}});
  });
}

HcclResult HcclAlltoAllV(const void* sendBuf, const void* sendCounts, const void* sdispls, HcclDataType sendType,
                         const void* recvBuf, const void* recvCounts, const void* rdispls, HcclDataType recvType,
                         HcclComm comm, aclrtStream stream) {
  return hccl_call(__func__, [&] {
    Call call(comm, stream);
    const Element sent = element_of(sendType);
    const Element received = element_of(recvType);
    call.exchange(fmt::format("{} to {}", sent.name, received.name),
                  {{call.parts("sendBuf", sendBuf, numbers_in(sendCounts, "sendCounts"), numbers_in(sdispls, "sdispls"),
                               sent, false),
                    call.parts("recvBuf", recvBuf, numbers_in(recvCounts, "recvCounts"), numbers_in(rdispls, "rdispls"),
                               received, true)}});
  });
}

HcclResult HcclBarrier(HcclComm comm, aclrtStream stream) {
  return hccl_call(__func__, [&] {
    Call call(comm, stream);
    call.exchange("", {{call.none(), call.none()}});
  });
}

HcclResult HcclSend(void* sendBuf, uint64_t count, HcclDataType dataType, uint32_t destRank, HcclComm comm,
                    aclrtStream stream) {
  return hccl_call(__func__, [&] {
    submit_messages({Call(comm, stream).message(true, "sendBuf", sendBuf, count, dataType, "destRank", destRank)});
  });
}

HcclResult HcclRecv(void* recvBuf, uint64_t count, HcclDataType dataType, uint32_t srcRank, HcclComm comm,
                    aclrtStream stream) {
  return hccl_call(__func__, [&] {
    submit_messages({Call(comm, stream).message(false, "recvBuf", recvBuf, count, dataType, "srcRank", srcRank)});
  });
}

HcclResult HcclBatchSendRecv(HcclSendRecvItem* sendRecvInfo, uint32_t itemNum, HcclComm comm, aclrtStream stream) {
  return hccl_call(__func__, [&] {
    const Call call(comm, stream);
    std::vector<QueuedMessage> messages;
    for (const HcclSendRecvItem& item : std::span(hccl_required(sendRecvInfo, "sendRecvInfo"), itemNum)) {
      if (const auto way = static_cast<uint32_t>(item.sendRecvType); way > HCCL_RECV)
        fail(HCCL_E_PARA, "a sendRecvType is {}, which is not an HcclSendRecvType", way);
      messages.push_back(call.message(item.sendRecvType == HCCL_SEND, "buf", item.buf, item.count, item.dataType,
                                      "remoteRank", item.remoteRank));
    }
    submit_messages(std::move(messages));
  });
}
