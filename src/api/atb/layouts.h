// What PyTorch's plug-in hands to this library. Each offset was observed in its calls, as docs/atb.md describes, and
// what it was never seen to use has no name.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace foothill::api {

// The end of a message about bytes that make no sense.
inline constexpr const char* kUnknownLayout = "the caller may be a release whose layouts Foothill does not know";

// It is dense.
struct TensorRecord {
  int32_t type;    // an aclDataType
  int32_t format;  // an aclFormat
  std::array<int64_t, 8> sizes;
  uint64_t rank;
  void* on_device;
  void* on_host;
  uint64_t bytes;  // as GetTensorSize gave them
};
static_assert(sizeof(TensorRecord) == 104);

struct RecordList {
  uint64_t unnamed_head;
  uint64_t count;
  std::array<TensorRecord, 65> records;
  uint64_t unnamed_tail;
};

struct CallTensors {
  RecordList inputs;
  RecordList outputs;
};
static_assert(offsetof(CallTensors, outputs) == 6784);

// The plug-in sends one form alone, so which byte is which option cannot be told.
struct LinearOptions {
  std::array<uint8_t, 3> first_flags;
  int32_t number;
  uint8_t last_flag;

  bool operator==(const LinearOptions&) const = default;
};
// The first factor is transposed, there is no bias, and the product is added to the output.
inline constexpr LinearOptions kAccumulatingLinear{{1, 0, 0}, -1, 1};

enum class CacheKind : int32_t { kKeysAndValues, kKeys, kKeysAndValuesInNz };  // NOLINT(performance-enum-size)

struct CacheOptions {
  int32_t compression;  // 0 for none
  CacheKind kind;
};

struct RopeOptions {
  int32_t coefficient;
};

}  // namespace foothill::api
