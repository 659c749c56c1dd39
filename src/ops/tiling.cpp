#include "ops/tiling.h"

#include <algorithm>

#include "lower/values/effects.h"
#include "lower/values/proxy.h"

namespace foothill::ops {
namespace {

using namespace lower;

constexpr int64_t kTileHeight = 16;
// No format has wider tiles than those of INT4.
constexpr int64_t kWidestTile = 64;

int64_t blocks_of(int64_t size, int64_t block) { return size / block + int64_t{size % block != 0}; }

struct Tiling {
  Shape shape;   // the tensor's, in the rank that the format has
  Shape stored;  // the storage shape, with no sizes multiplied together
  Axes order;    // puts `stored` in the order of `shape`, where an axis that is cut has its blocks, then their elements
  Axes cut;      // of `shape`, rising
};

// Below rank 4 the sizes are C, H and W.
Shape as_image(Dims shape) {
  Shape image = shape.size() < 4 ? joined(Shape{1}, shape) : shape_of(shape);
  image.resize(4, 1);
  return image;
}

std::optional<Tiling> tiling_of(aclFormat format, Dims shape, int64_t width) {
  if (width < 1 || width > kWidestTile || shape.size() > kMaxRank) return std::nullopt;
  if (format == ACL_FORMAT_FRACTAL_NZ) {
    Shape matrices = shape_of(shape);
    if (matrices.size() < 2) matrices.resize(2, 1);
    const auto [rows, columns] = std::pair(matrices.end()[-2], matrices.back());
    const int64_t batch = count_of(Dims(matrices).first(matrices.size() - 2));
    return Tiling{{batch, rows, columns},
                  {batch, blocks_of(columns, width), blocks_of(rows, kTileHeight), kTileHeight, width},
                  {0, 2, 3, 1, 4},
                  {1, 2}};
  }
  const bool is_image = format == ACL_FORMAT_NC1HWC0 || format == ACL_FORMAT_FRACTAL_Z;
  const bool is_volume = format == ACL_FORMAT_NDC1HWC0 || format == ACL_FRACTAL_Z_3D;
  if (is_image ? shape.size() > 4 : !is_volume || shape.size() != 5) return std::nullopt;
  // An image is a volume of depth 1.
  Shape volume = is_image ? as_image(shape) : shape_of(shape);
  if (is_image) volume.insert(volume.begin() + 2, 1);
  const auto [n, c1, d, h, w] = std::tuple(volume[0], blocks_of(volume[1], width), volume[2], volume[3], volume[4]);
  if (format == ACL_FORMAT_NC1HWC0 || format == ACL_FORMAT_NDC1HWC0)
    return Tiling{volume, {n, d, c1, h, w, width}, {0, 2, 5, 1, 3, 4}, {1}};
  return Tiling{volume, {d, c1, h, w, blocks_of(n, kTileHeight), kTileHeight, width}, {4, 5, 1, 6, 0, 2, 3}, {0, 1}};
}

// A matrix in FRACTAL_NZ may be given as its transpose, by the strides that it would have in ND.
bool is_transposed(const Tensor& tensor) {
  const size_t rank = tensor.rank();
  if (tensor.format() != ACL_FORMAT_FRACTAL_NZ || rank < 2) return false;
  const Dims shape = tensor.shape();
  const Dims strides = tensor.strides();
  return strides[rank - 2] == 1 && strides[rank - 1] == shape[rank - 2];
}

// The tensor as it was tiled.
Shape upright(const Tensor& tensor, Dims numbers) {
  Shape result = shape_of(numbers);
  if (is_transposed(tensor)) std::swap(result.end()[-2], result.back());
  return result;
}

// Calls `visit` with views of `plain` and of `tiles` that hold the same elements: the whole blocks of each axis in
// `cut`, and what is left over. `pad` gets the views of `tiles` that hold none.
void for_each_piece(const Val& plain, const Val& tiles, std::span<const int> cut, int added,
                    const std::function<void(const Val&, const Val&)>& visit,
                    const std::function<void(const Val&)>& pad) {
  if (plain.count() == 0) return;
  if (cut.empty()) return visit(plain, tiles);
  const int axis = cut[0] + added;
  const int64_t block = tiles.size(axis + 1);
  const int64_t whole = plain.size(axis) / block;
  const int64_t rest = plain.size(axis) % block;
  const auto piece = [&](int64_t first, int64_t blocks, int64_t size) {
    for_each_piece(plain.slice(axis, first * block, blocks * size).split(axis, blocks, size),
                   tiles.slice(axis, first, blocks).slice(axis + 1, 0, size), cut.subspan(1), added + 1, visit, pad);
  };
  piece(0, whole, block);
  if (rest == 0) return;
  piece(whole, 1, rest);
  pad(tiles.slice(axis, whole, 1).slice(axis + 1, rest, block - rest));
}

Val untiled(uint32_t binding, const Tiling& tiling, DType type) {
  const View view{.binding = binding, .strides = dense_strides(tiling.stored)};
  const Val tiles =
      Val(make_node({.opcode = Opcode::kLoad, .type = type, .view = view}), tiling.stored).permute(tiling.order);
  const auto load = [tiles, cut = tiling.cut](const Val& target) {
    for_each_piece(target, tiles, cut, 0, store, [](const Val&) {});
  };
  const auto save = [tiles, cut = tiling.cut](const Val& contents) {
    for_each_piece(
        contents, tiles, cut, 0, [](const Val& plain, const Val& tile) { store(tile, plain); },
        [](const Val& padding) { store(padding, padding.number(0)); });
  };
  return proxy(tiling.shape, type, {load, save});
}

}  // namespace

bool is_tiled(const Tensor& tensor) {
  const Dims storage = tensor.storage();
  if (tensor.plain() || storage.size() <= 1) return false;
  // The last size is another where bytes are viewed as words.
  return tensor.format() != ACL_FORMAT_FRACTAL_NZ || tensor.rank() != 5 || storage.size() != 5 ||
         !std::ranges::equal(Dims(tensor.shape()).first(4), storage.first(4));
}

int64_t usual_tile_width(aclFormat format, DType type) {
  if (format != ACL_FORMAT_FRACTAL_NZ) return 16;
  return 256 / std::min<int64_t>(info_of(type).bits, 16);
}

std::optional<Shape> storage_shape(aclFormat format, Dims shape, int64_t tile_width) {
  const std::optional<Tiling> tiling = tiling_of(format, shape, tile_width);
  if (!tiling) return std::nullopt;
  const Dims stored = tiling->stored;
  if (format == ACL_FORMAT_FRACTAL_NZ)
    return joined(shape.first(std::max<size_t>(shape.size(), 2) - 2), stored.last(4));
  if (format == ACL_FORMAT_NC1HWC0) return joined(stored.first(1), stored.last(4));
  if (format == ACL_FORMAT_NDC1HWC0) return tiling->stored;
  return joined(Shape{count_of(stored.first(4))}, stored.last(3));
}

std::optional<int64_t> tiled_span(const Tensor& tensor) {
  const Shape shape = upright(tensor, tensor.shape());
  const Dims storage = tensor.storage();
  const std::optional<Shape> wanted = storage_shape(tensor.format(), shape, storage.back());
  if (!wanted) return std::nullopt;
  if (tensor.count() == 0) return 0;

  const Shape strides = upright(tensor, tensor.strides());
  const Shape dense = dense_strides(shape);
  for (size_t d = 0; d < shape.size(); ++d) {
    if (shape[d] > 1 && strides[d] != dense[d]) return std::nullopt;
  }
  const int64_t span = count_of(*wanted);
  if (tensor.type() == DType::kInt4 && (tensor.format() != ACL_FORMAT_FRACTAL_NZ || shape.size() < 2 ||
                                        shape.back() % 2 != 0 || storage.back() % 2 != 0))
    return std::nullopt;
  if (tensor.format() != ACL_FORMAT_FRACTAL_NZ)
    return std::ranges::equal(storage, *wanted) && tensor.offset() == 0 ? std::optional(span) : std::nullopt;

  // It may be some of the stored matrices. Only without padding does an offset say which.
  if (storage.size() < 4 || !std::ranges::equal(storage.last(4), Dims(*wanted).last(4))) return std::nullopt;
  if (tensor.offset() != 0 && (span != tensor.count() || tensor.offset() % count_of(storage.last(4)) != 0))
    return std::nullopt;
  return span <= count_of(storage) - tensor.offset() ? std::optional(span) : std::nullopt;
}

Val untiled(uint32_t binding, const Tensor& tensor) {
  if (tensor.count() == 0) return scratch(shape_of(tensor.shape()), tensor.type());
  const Shape shape = upright(tensor, tensor.shape());
  // No task moves single nibbles, so they go in pairs.
  const bool paired = tensor.type() == DType::kInt4;
  Shape moved = shape;
  if (paired) moved.back() /= 2;
  const Tiling tiling = tiling_of(tensor.format(), moved, tensor.storage().back() / (paired ? 2 : 1)).value();
  const Val elements = untiled(binding, tiling, paired ? DType::kUInt8 : tensor.type());
  const Val whole = (paired ? elements.parts(DType::kInt4) : elements).reshape(shape);
  return is_transposed(tensor) ? whole.move_axis(-1, -2) : whole;
}

std::optional<Val> strips_of(uint32_t binding, const Tensor& tensor) {
  const size_t rank = tensor.rank();
  if (!is_tiled(tensor) || tensor.format() != ACL_FORMAT_FRACTAL_NZ || is_transposed(tensor) || rank < 2 ||
      tensor.count() == 0)
    return std::nullopt;
  const Dims shape = tensor.shape();
  const int64_t width = tensor.storage().back();
  if (shape.back() % width != 0) return std::nullopt;
  const int64_t rows = shape[rank - 2];
  const Shape padded =
      joined(shape.first(rank - 2), Shape{shape.back() / width, blocks_of(rows, kTileHeight) * kTileHeight, width});
  const View view{.binding = binding, .strides = dense_strides(padded)};
  return Val(make_node({.opcode = Opcode::kLoad, .type = tensor.type(), .view = view}), padded).slice(-2, 0, rows);
}

}  // namespace foothill::ops
