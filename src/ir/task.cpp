#include "ir/task.h"

namespace foothill {

bool Task::is_dense(size_t i) const {
  int64_t expected = 1;
  for (size_t d = 0; d < rank; expected *= extent(d), ++d) {
    if (stride(i, d) != expected) return false;
  }
  return true;
}

int64_t Task::extent_of(size_t first, size_t end) const {
  int64_t product = 1;
  for (size_t d = first; d < end; ++d) product *= extent(d);
  return product;
}

Footprint Task::footprint(size_t i) const {
  if (operand(i).type == DType::kInt4) {
    // Rows of nibbles need not start on bytes, so the gaps between them count too.
    int64_t last = operand(i).high_nibble ? 1 : 0;
    for (size_t d = 0; d < dims(); ++d) last += (extent(d) - 1) * stride(i, d);
    return Footprint::of(addresses[i], static_cast<size_t>(last / 2 + 1));
  }
  const int64_t size = size_of(operand(i).type);
  Footprint bytes = Footprint::of(addresses[i], static_cast<size_t>(size));
  for (size_t d = 0; d < dims(); ++d) bytes.repeat(extent(d), stride(i, d) * size);
  return bytes;
}

int64_t Task::traffic() const {
  int64_t bytes = 0;
  for (size_t i = 0; i < operand_count(); ++i) {
    int64_t elements = 1;
    for (size_t d = 0; d < dims(); ++d) elements *= stride(i, d) != 0 ? extent(d) : 1;
    if (operand(i).sparse && !program->code.empty()) elements = count;
    bytes += elements * info_of(operand(i).type).bits / 8 * (int{operand(i).read} + int{operand(i).written});
  }
  return bytes;
}

bool same_shape(const Task& a, const Task& b) {
  if (a.rank != b.rank) return false;
  for (size_t d = 0; d < a.rank; ++d) {
    if (a.extent(d) != b.extent(d)) return false;
  }
  return true;
}

bool same_elements(const Task& a, size_t i, const Task& b, size_t j) {
  if (a.addresses[i] != b.addresses[j] || a.count != b.count || a.operand(i).single() != b.operand(j).single() ||
      size_of(a.operand(i).type) != size_of(b.operand(j).type)) {
    return false;
  }
  if (a.layout == nullptr && b.layout == nullptr) return true;
  if (a.operand(i).sparse || b.operand(j).sparse) return false;
  if (!same_shape(a, b)) return a.is_dense(i) && b.is_dense(j);
  for (size_t d = 0; d < a.rank; ++d) {
    if (a.stride(i, d) != b.stride(j, d)) return false;
  }
  return true;
}

bool may_coincide(const Task& task, size_t input, size_t output) {
  return !task.operand(input).written && task.program->may_overwrite_input(output) &&
         same_elements(task, input, task, output);
}

}  // namespace foothill
