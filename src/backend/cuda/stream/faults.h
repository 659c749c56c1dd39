// Where the kernels of one stream note an index that is outside its dimension. Any thread may call it.
#pragma once

#include <mutex>

#include "backend/cuda/device/context.h"

namespace foothill::cuda {

class Faults {
 public:
  Faults(Context context, std::shared_ptr<CUstream_st> stream);

  // In pinned memory, so the host needs no copy to see that there is none.
  Address address() const { return address_of(record_.get()); }
  // To be held while kernels are launched.
  std::mutex& launching() { return launching_; }
  // If there is one, waits for the stream, and throws it once.
  void report();

 private:
  Context context_;
  std::shared_ptr<CUstream_st> stream_;
  std::shared_ptr<std::byte> record_;
  std::mutex launching_;
};

}  // namespace foothill::cuda
