// A tensor descriptor: a strided view of memory that it does not own.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/dtype.h"

namespace foothill {

using Dims = std::span<const int64_t>;

// The highest rank that operators take. Descriptors go further, so that the operator can refuse them by name.
inline constexpr size_t kMaxRank = 8;
inline constexpr size_t kMaxDescriptorRank = 1024;

class Tensor {
 public:
  // Refuses negative numbers and sizes that overflow. Strides with a null pointer mean row-major.
  Tensor(Dims shape, int data_type, const int64_t* strides, int64_t offset, int format, Dims storage, void* address);

  const TypeInfo& info() const { return *info_; }
  DType type() const { return type_; }
  aclFormat format() const { return format_; }
  size_t rank() const { return rank_; }
  Dims shape() const { return {numbers(), rank_}; }
  Dims strides() const { return {numbers() + rank_, rank_}; }
  Dims storage() const { return {numbers() + 2 * rank_, storage_rank_}; }
  int64_t offset() const { return offset_; }
  int64_t count() const { return count_; }
  // Elements from the first of the view to just past its last.
  int64_t span() const { return span_; }
  bool contiguous() const { return contiguous_; }
  // Whether the strides alone give the layout, as they do in ND and NCHW but not in FRACTAL_NZ.
  bool plain() const { return plain_; }

  void* address() const { return address_; }
  void set_address(void* address) { address_ = address; }

  // Whether the strides prove that no two elements share an address. The rank is at most kMaxRank.
  bool distinct() const;

 private:
  const int64_t* numbers() const { return many_numbers_.empty() ? few_numbers_.data() : many_numbers_.data(); }

  const TypeInfo* info_;
  void* address_;
  int64_t offset_;
  int64_t count_ = 1;
  int64_t span_ = 1;
  size_t rank_;
  size_t storage_rank_;
  aclFormat format_{};
  DType type_{};
  bool contiguous_ = true;
  bool plain_ = false;
  // The shape, the strides and the storage shape. Clients make descriptors for every call, so small ones allocate
  // nothing.
  std::array<int64_t, 12> few_numbers_{};
  std::vector<int64_t> many_numbers_;
};

std::string_view name_of(aclFormat format);
std::string to_text(Dims dims);

}  // namespace foothill
