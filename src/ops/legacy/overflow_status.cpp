// Legacy operators that read and clear the flag that saturation mode sets at an overflow.
#include "lower/values/saturation.h"
#include "ops/legacy/adapter.h"

namespace foothill::ops {
namespace {

constexpr int64_t kStatusLength = 8;

void store_status(const Out& status, const Val& first) {
  status = where(equal(positions(kStatusLength), 0), first, 0).to(status.type());
}

void new_status(const Adapted& call) { store_status(call.out(), constant(0, kInt32)); }

void read_status(const Adapted& call) { store_status(call.out(), overflow_flag()); }

// The answer goes to the input.
void read_status_in_place(const Adapted& call) {
  store_status(call.get<Out>("addr"), overflow_flag());
  new_status(call);
}

void clear_status(const Adapted& /*call*/) { store(overflow_flag(), constant(0, kInt32)); }

void clear_status_and_answer(const Adapted& call) {
  clear_status(call);
  new_status(call);
}

}  // namespace

std::vector<Operator> overflow_status_adapters() {
  return adapters({
      {"NPUAllocFloatStatus", " -> y", "eight zeros", new_status},
      {"NPUGetFloatStatus", "addr -> y", "the first of the eight in addr becomes 1 after an overflow",
       read_status_in_place},
      {"NPUGetFloatStatusV2", " -> y", "the first of eight is 1 after an overflow", read_status},
      {"NPUClearFloatStatus", "addr -> y", "forgets the overflows so far", clear_status_and_answer},
      {"NPUClearFloatStatusV2", " -> ", "forgets the overflows so far", clear_status},
  });
}

}  // namespace foothill::ops
