// The tiled formats. Each is a dense array of its storage shape, in which one or two of the tensor's axes are cut into
// blocks, and the last block of each is padded with zeros. docs/formats.md has the layouts.
#pragma once

#include <optional>

#include "lower/values/val.h"

namespace foothill::ops {

// False where the strides lay a tensor out: a weight that TransMatmulWeight has only marked FRACTAL_NZ, whose storage
// shape has one dimension, and a batch of matrices in that format that is given as its very tiles.
bool is_tiled(const Tensor& tensor);

// The last size of the storage shape that PyTorch's plug-in chooses.
int64_t usual_tile_width(aclFormat format, DType type);
// Empty if the format is no tiled one that Foothill has, or takes no shape of this rank.
std::optional<lower::Shape> storage_shape(aclFormat format, Dims shape, int64_t tile_width);

// The elements that a tiled tensor takes, padding included. Empty if its descriptor does not fit its format.
std::optional<int64_t> tiled_span(const Tensor& tensor);
// A tensor that has such a span, in its logical shape.
lower::Val untiled(uint32_t binding, const Tensor& tensor);
// Likewise, as In::strips() gives it.
std::optional<lower::Val> strips_of(uint32_t binding, const Tensor& tensor);

}  // namespace foothill::ops
