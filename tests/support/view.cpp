#include "support/view.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "support/session.h"

namespace foothill::test {
namespace {

constexpr std::byte kGuard{0xA5};
constexpr size_t kMargin = 128;  // two of the widest vectors

void place(const View& view, const Numbers& numbers, Bytes& bytes) {
  const std::vector<size_t> positions = view.positions();
  if (numbers.size() != positions.size()) throw std::invalid_argument("wrong count of numbers for " + to_text(view));
  for (size_t i = 0; i < numbers.size(); ++i) store(view.type, numbers[i], &bytes.at(positions[i]));
}

}  // namespace

Buffer::Buffer(std::span<const std::byte> content) : size_(content.size()) {
  start_runtime();
  require(aclrtMalloc(&address_, size_, ACL_MEM_MALLOC_HUGE_FIRST), "aclrtMalloc");
  require(aclrtMemcpy(address_, size_, content.data(), size_, ACL_MEMCPY_HOST_TO_DEVICE), "aclrtMemcpy");
}

Buffer::~Buffer() {
  EXPECT_EQ(aclrtSynchronizeStream(shared_stream()), ACL_SUCCESS) << recent_error();
  EXPECT_EQ(aclrtFree(address_), ACL_SUCCESS) << recent_error();
}

Bytes Buffer::read() const {
  synchronize();
  Bytes bytes(size_);
  require(aclrtMemcpy(bytes.data(), size_, address_, size_, ACL_MEMCPY_DEVICE_TO_HOST), "aclrtMemcpy");
  return bytes;
}

void Buffer::write(std::span<const std::byte> content) {
  synchronize();
  require(aclrtMemcpy(address_, size_, content.data(), content.size(), ACL_MEMCPY_HOST_TO_DEVICE), "aclrtMemcpy");
}

std::vector<size_t> View::positions() const {
  const size_t size = size_of(type);
  std::vector<size_t> all(count_of(shape), offset * size);
  size_t known = 1;
  for (size_t d = shape.size(); d-- > 0 && !all.empty(); known *= shape[d]) {
    for (size_t i = known; i < known * shape[d]; ++i) all[i] = all[i - known] + strides[d] * size;
  }
  return all;
}

Numbers View::read() const {
  const Bytes bytes = buffer->read();
  Numbers numbers;
  numbers.reserve(count_of(shape));
  for (const size_t position : positions()) numbers.push_back(load(type, &bytes.at(position)));
  return numbers;
}

std::vector<double> View::values() const {
  const Numbers numbers = read();
  std::vector<double> parts(numbers.size());
  std::ranges::transform(numbers, parts.begin(), [](Number number) { return static_cast<double>(number.real()); });
  return parts;
}

void View::write(const Numbers& numbers) const {
  Bytes bytes = buffer->read();
  place(*this, numbers, bytes);
  buffer->write(bytes);
}

int64_t count_of(const Shape& shape) { return std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies()); }

Shape row_major_strides(const Shape& shape) {
  Shape strides(shape.size());
  std::exclusive_scan(shape.rbegin(), shape.rend(), strides.rbegin(), int64_t{1}, std::multiplies());
  return strides;
}

View strided(aclDataType type, const Shape& shape, const Shape& strides, int64_t offset, const Numbers& numbers) {
  View view{.type = type, .shape = shape, .strides = strides, .offset = offset};
  int64_t last = offset;
  for (size_t d = 0; d < shape.size(); ++d) last += std::max<int64_t>(shape[d] - 1, 0) * strides[d];
  Bytes bytes((last + 1) * size_of(type) + kMargin, kGuard);
  if (!numbers.empty()) place(view, numbers, bytes);
  view.buffer = std::make_shared<Buffer>(bytes);
  return view;
}

View dense(aclDataType type, const Shape& shape, const Numbers& numbers) {
  return strided(type, shape, row_major_strides(shape), 0, numbers);
}

View vector_of(aclDataType type, const Numbers& numbers) { return dense(type, {std::ssize(numbers)}, numbers); }

View filled(aclDataType type, const Shape& shape, Number number) {
  return dense(type, shape, Numbers(count_of(shape), number));
}

View vector_of_bytes(aclDataType type, std::span<const std::byte> bytes) {
  return {std::make_shared<Buffer>(bytes), type, {static_cast<int64_t>(bytes.size() / size_of(type))}, {1}};
}

std::string to_text(const Shape& shape) {
  std::string text;
  for (const int64_t size : shape) text.append(text.empty() ? "" : ", ").append(std::to_string(size));
  return "[" + text + "]";
}

std::string to_text(const View& view) {
  return name_of(view.type) + " " + to_text(view.shape) + " strides " + to_text(view.strides) + " offset " +
         std::to_string(view.offset);
}

}  // namespace foothill::test
