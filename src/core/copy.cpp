#include "core/copy.h"

#include <cstring>
#include <vector>

namespace foothill {
namespace {

void move_rows(const Copy& copy) {
  for (size_t row = 0; row < copy.rows; ++row) {
    std::memmove(copy.to + row * copy.to_pitch, copy.from + row * copy.from_pitch, copy.width);
  }
}

}  // namespace

void copy_on_host(const Copy& copy) {
  if (copy.rows == 1 || !share_bytes(copy.source(), copy.target())) return move_rows(copy);
  std::vector<std::byte> buffer(copy.width * copy.rows);
  move_rows(copy.into(buffer.data()));
  move_rows(copy.out_of(buffer.data()));
}

}  // namespace foothill
