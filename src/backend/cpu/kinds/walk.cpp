#include "backend/cpu/kinds/walk.h"

#include <cstring>

namespace foothill::cpu {
namespace {

// Calls act(size) with a size that is known when it is compiled.
template <class Act>
void with_fixed_size(int64_t size, Act act) {
  switch (size) {
    case 1: return act(std::integral_constant<int64_t, 1>());
    case 2: return act(std::integral_constant<int64_t, 2>());
    case 4: return act(std::integral_constant<int64_t, 4>());
    case 8: return act(std::integral_constant<int64_t, 8>());
    default: return act(std::integral_constant<int64_t, 16>());
  }
}

}  // namespace

Walk::Walk(const Task& task, const InstructionSet& set, size_t slot, size_t first_dim)
    : task_(&task),
      set_(&set),
      start_(task.addresses[slot]),
      size_(size_of(task.operand(slot).type)),
      slot_(slot),
      first_dim_(first_dim),
      extents_{1, 1, 1},
      strides_{1, 0, 0} {
  for (size_t dim = first_dim, own = 0; dim < task.rank; ++dim) {
    if (task.extent(dim) == 1) continue;
    if (extents_[own] > 1 && task.stride(slot, dim) != strides_[own] * extents_[own]) ++own;
    if (own == extents_.size()) break;
    if (extents_[own] == 1) strides_[own] = task.stride(slot, dim);
    extents_[own] *= task.extent(dim);
  }
}

template <class Visit>
void Walk::for_each_patch(Range places, Visit visit) const {
  const auto [width, height, layers] = extents_;
  if (places.end <= width) return visit(Patch{0, places.begin * strides_[0], 1, places.size()});
  int64_t column = places.begin % width;
  int64_t row = places.begin / width % height;
  int64_t layer = places.begin / width / height % layers;
  int64_t layer_offset = offset_of(places.begin) - column * strides_[0] - row * strides_[1];
  for (int64_t done = 0; done < places.size();) {
    const int64_t left = places.size() - done;
    const int64_t columns = std::min(left, width - column);
    const int64_t rows = columns < width ? 1 : left >= (height - row) * width ? height - row : left / width;
    visit(Patch{done, layer_offset + row * strides_[1] + column * strides_[0], rows, columns});
    done += rows * columns;
    column = 0;
    row += rows;
    if (row < height) continue;
    row = 0;
    layer = layer + 1 < layers ? layer + 1 : 0;
    layer_offset = layer > 0 ? layer_offset + strides_[2] : offset_of(places.begin + done);
  }
}

template <class Visit>
void Walk::for_each_place(Range places, Visit visit) const {
  for_each_patch(places, [visit, step = strides_[0], pitch = strides_[1]](Patch patch) {
    for (int64_t r = 0; r < patch.rows; ++r) {
      for (int64_t c = 0; c < patch.columns; ++c)
        visit(patch.done + r * patch.columns + c, patch.offset + r * pitch + c * step);
    }
  });
}

std::byte* Walk::dense_start(Range places, int64_t shift) const {
  if (strides_[0] != 1 && places.size() > 1) return nullptr;
  if (places.end <= extents_[0]) return start_ + (places.begin * strides_[0] + shift) * size_;
  if (places.begin % extents_[0] + places.size() > extents_[0]) return nullptr;
  return start_ + (offset_of(places.begin) + shift) * size_;
}

void Walk::positions(Range places, int64_t* block, int64_t shift) const {
  for_each_patch(places, [&](Patch patch) {
    for (int64_t r = 0; r < patch.rows; ++r) {
      set_->count_up(block + patch.done + r * patch.columns, shift + patch.offset + r * strides_[1], strides_[0],
                     patch.columns);
    }
  });
}
void Walk::load(Range places, std::byte* block, int64_t shift) const {
  for_each_patch(places, [&](Patch patch) {
    set_->copy_rows(size_, {block + patch.done * size_, 1, patch.columns},
                    {start_ + (patch.offset + shift) * size_, strides_[0], strides_[1]}, patch.rows, patch.columns);
  });
}

void Walk::store(Range places, std::byte* block, int64_t shift, Loop add) const {
  for_each_patch(places, [&](Patch patch) {
    // The rows of a Scatter's target may overlap, and a grid is copied in any order.
    const int64_t rows_at_once = add == nullptr && !task_->operand(slot_).sparse ? patch.rows : 1;
    for (int64_t r = 0; r < patch.rows; r += rows_at_once) {
      std::byte* to = start_ + (patch.offset + r * strides_[1] + shift) * size_;
      std::byte* from = block + (patch.done + r * patch.columns) * size_;
      if (add == nullptr) {
        set_->copy_rows(size_, {to, strides_[0], strides_[1]}, {from, 1, patch.columns}, rows_at_once, patch.columns);
        continue;
      }
      const int64_t count = strides_[0] == 1 ? patch.columns : 1;
      for (int64_t c = 0; c < patch.columns; c += count)
        add(to + c * strides_[0] * size_, to + c * strides_[0] * size_, from + c * size_, nullptr, count);
    }
  });
}

void Walk::gather(Range places, std::byte* block, const int64_t* shifts) const {
  with_fixed_size(size_, [&](auto size) {
    for_each_place(places, [=, start = start_](int64_t i, int64_t offset) {
      if (shifts[i] == kNoOffset) {
        std::memset(block + i * size, 0, size);
      } else {
        std::memcpy(block + i * size, start + (offset + shifts[i]) * size, size);
      }
    });
  });
}

void Walk::scatter(Range places, std::byte* block, const int64_t* shifts, Loop add) const {
  with_fixed_size(size_, [&](auto size) {
    for_each_place(places, [=, start = start_](int64_t i, int64_t offset) {
      if (shifts[i] == kNoOffset) return;
      std::byte* to = start + (offset + shifts[i]) * size;
      if (add != nullptr) return add(to, to, block + i * size, nullptr, 1);
      std::memcpy(to, block + i * size, size);
    });
  });
}

}  // namespace foothill::cpu
