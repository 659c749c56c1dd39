#include "core/tensor.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "core/error.h"

namespace foothill {
namespace {

struct FormatInfo {
  int code;
  std::string_view name;
  bool plain = false;
};

constexpr auto kFormats = std::to_array<FormatInfo>({
    {ACL_FORMAT_ND, "ND", true},
    {ACL_FORMAT_NCHW, "NCHW", true},
    {ACL_FORMAT_NCL, "NCL", true},
    {ACL_FORMAT_NCDHW, "NCDHW", true},
    {ACL_FORMAT_NHWC, "NHWC", true},
    {ACL_FORMAT_HWCN, "HWCN", true},
    {ACL_FORMAT_NDHWC, "NDHWC", true},
    {ACL_FORMAT_NC, "NC", true},
    {ACL_FORMAT_UNDEFINED, "UNDEFINED"},
    {ACL_FORMAT_NC1HWC0, "NC1HWC0"},
    {ACL_FORMAT_FRACTAL_Z, "FRACTAL_Z"},
    {ACL_FORMAT_NC1HWC0_C04, "NC1HWC0_C04"},
    {ACL_FORMAT_FRACTAL_NZ, "FRACTAL_NZ"},
    {ACL_FORMAT_NDC1HWC0, "NDC1HWC0"},
    {ACL_FRACTAL_Z_3D, "FRACTAL_Z_3D"},
    {ACL_FORMAT_FRACTAL_NZ_C0_16, "FRACTAL_NZ_C0_16"},
    {ACL_FORMAT_FRACTAL_NZ_C0_32, "FRACTAL_NZ_C0_32"},
    {ACL_FORMAT_FRACTAL_NZ_C0_2, "FRACTAL_NZ_C0_2"},
    {ACL_FORMAT_FRACTAL_NZ_C0_4, "FRACTAL_NZ_C0_4"},
    {ACL_FORMAT_FRACTAL_NZ_C0_8, "FRACTAL_NZ_C0_8"},
});

const FormatInfo& format_info(int code) {
  const auto* found = std::ranges::find(kFormats, code, &FormatInfo::code);
  if (found == kFormats.end()) fail(ACLNN_ERR_PARAM_INVALID, "format is {}, which is not an aclFormat", code);
  return *found;
}

void require_not_negative(const char* name, Dims dims) {
  if (std::ranges::any_of(dims, [](int64_t n) { return n < 0; })) {
    fail(ACLNN_ERR_PARAM_INVALID, "{} is {}, but none may be negative", name, to_text(dims));
  }
}

}  // namespace

Tensor::Tensor(Dims shape, int data_type, const int64_t* strides, int64_t offset, int format, Dims storage,
               void* address)
    : info_(find_type(data_type)),
      address_(address),
      offset_(offset),
      rank_(shape.size()),
      storage_rank_(storage.size()) {
  if (info_ == nullptr) fail(ACLNN_ERR_PARAM_INVALID, "dataType is {}, which is not an aclDataType", data_type);
  type_ = info_->type;
  plain_ = format_info(format).plain;
  format_ = static_cast<aclFormat>(format);
  require_not_negative("viewDims", shape);
  if (strides != nullptr) require_not_negative("stride", {strides, rank_});
  if (offset < 0) fail(ACLNN_ERR_PARAM_INVALID, "offset is {}, but it may not be negative", offset);

  if (const size_t count = 2 * rank_ + storage_rank_; count > few_numbers_.size()) many_numbers_.resize(count);
  int64_t* numbers = many_numbers_.empty() ? few_numbers_.data() : many_numbers_.data();
  std::ranges::copy(shape, numbers);
  std::ranges::copy(storage, numbers + 2 * rank_);
  bool overflow = false;
  for (size_t d = rank_; d-- > 0;) {
    const int64_t stride = numbers[rank_ + d] = strides != nullptr ? strides[d] : count_;
    if (shape[d] <= 1) continue;
    int64_t reach = 0;
    contiguous_ = contiguous_ && stride == count_;
    overflow = overflow || __builtin_mul_overflow(count_, shape[d], &count_) ||
               __builtin_mul_overflow(stride, shape[d] - 1, &reach) || __builtin_add_overflow(span_, reach, &span_);
  }
  if (std::ranges::find(shape, 0) != shape.end()) {
    count_ = span_ = 0;
    contiguous_ = true;
    overflow = false;
  }
  int64_t bytes = 0;
  if (overflow || __builtin_add_overflow(offset, std::max(span_, count_), &bytes) ||
      __builtin_mul_overflow(bytes, (info_->bits + 7) / 8, &bytes)) {
    fail(ACLNN_ERR_PARAM_INVALID, "viewDims {} with stride {} and offset {} give a size that overflows 64 bits",
         to_text(shape), to_text(this->strides()), offset);
  }
}

bool Tensor::distinct() const {
  if (contiguous_) return true;
  std::array<std::pair<int64_t, int64_t>, kMaxRank> axes{};
  for (size_t d = 0; d < rank_; ++d) axes[d] = {strides()[d], shape()[d]};
  std::ranges::sort(axes);
  int64_t reach = 0;
  for (const auto& [stride, size] : axes) {
    if (size <= 1) continue;
    if (stride <= reach) return false;
    reach += stride * (size - 1);
  }
  return true;
}

std::string_view name_of(aclFormat format) { return format_info(format).name; }

std::string to_text(Dims dims) { return fmt::format("[{}]", fmt::join(dims, ", ")); }

}  // namespace foothill
