// Device memory, and tensors as views of it. Only aclrtMemcpy touches the memory, so this works on every back end.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "support/numbers.h"

namespace foothill::test {

using Bytes = std::vector<std::byte>;
using Shape = std::vector<int64_t>;

// An allocation. Reading, writing and freeing it first wait for the shared stream.
class Buffer {
 public:
  explicit Buffer(std::span<const std::byte> content);
  ~Buffer();
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

  void* address() const { return address_; }
  size_t size() const { return size_; }
  Bytes read() const;
  void write(std::span<const std::byte> content);

 private:
  void* address_ = nullptr;
  size_t size_;
};

// What aclCreateTensor takes. Copies share the buffer, so changing a copy's fields gives an alias.
struct View {
  std::shared_ptr<Buffer> buffer{};
  aclDataType type = ACL_FLOAT;
  Shape shape{};
  Shape strides{};
  int64_t offset = 0;
  aclFormat format = ACL_FORMAT_ND;

  void* address() const { return buffer ? buffer->address() : nullptr; }
  // Where each element is in the buffer, in bytes and in row-major order.
  std::vector<size_t> positions() const;
  Numbers read() const;
  // The real parts, which compare well with a list of literals.
  std::vector<double> values() const;
  void write(const Numbers& numbers) const;
};

int64_t count_of(const Shape& shape);
Shape row_major_strides(const Shape& shape);

// A view of a new buffer. Every byte outside `numbers`, and a margin after the last element, holds a guard pattern.
View strided(aclDataType type, const Shape& shape, const Shape& strides, int64_t offset, const Numbers& numbers = {});
View dense(aclDataType type, const Shape& shape, const Numbers& numbers = {});
View vector_of(aclDataType type, const Numbers& numbers);
View filled(aclDataType type, const Shape& shape, Number number);

// A vector whose buffer is just these bytes.
View vector_of_bytes(aclDataType type, std::span<const std::byte> bytes);

std::string to_text(const Shape& shape);
std::string to_text(const View& view);

}  // namespace foothill::test
