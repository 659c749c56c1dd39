// The collectives. Each is an exchange in which every rank has some bytes, perhaps none, for every other.
//
// In a reduction those are the terms of the segment that the other rank owns. The owner combines them in rank order, so
// no bit depends on who asks or when. An all-reduce then sends each result on, and so moves under twice its bytes for
// each rank.
#pragma once

#include "collective/flight.h"
#include "core/dtype.h"
#include "ir/element/primitive.h"

namespace foothill::collective {

// Both by rank, this one included.
struct Round {
  std::vector<Bytes> sends;
  std::vector<Bytes> receives;
};

struct Reduction {
  DType type{};
  Primitive combiner{};
  std::vector<Bytes> terms{};     // by owner
  std::vector<Bytes> results{};   // by owner; empty where this rank does not want them
  std::vector<bool> wanted_by{};  // by rank: whether it wants this rank's results
};

// Each first makes sure that all the ranks are in the same call, with sizes that fit.
void exchange(const Runner& runner, Tag tag, std::span<const Round> rounds);
void reduce(const Runner& runner, Tag tag, const Reduction& reduction);

// A send, or the receive that meets it. `payload` is its count and type, as text.
struct Message {
  int peer = 0;
  bool sends = false;
  Bytes bytes;
  std::string payload;
  Tag tag{};
};
void pass(const Runner& runner, const Message& message);

}  // namespace foothill::collective
