// The size of a result that depends on data, on its way from the device to the caller's descriptors.
#pragma once

#include "api/descriptors.h"

namespace foothill::api {

class ResultSize {
 public:
  // Takes device memory for it, until it is destroyed.
  explicit ResultSize(ResizedOutputs outputs);
  ~ResultSize();
  ResultSize(const ResultSize&) = delete;
  ResultSize& operator=(const ResultSize&) = delete;

  void* address() const { return address_; }
  const ResizedOutputs& outputs() const { return outputs_; }
  // Waits for the stream, and returns the size.
  int64_t wait(void* stream) const;

 private:
  ResizedOutputs outputs_;
  void* address_;
};

// Descriptors that are gone by now are left out.
void give_to_descriptors(const ResizedOutputs& outputs, int64_t size);

}  // namespace foothill::api
