// Legacy operators that copy, rearrange, pad or fill.
#include <algorithm>
#include <cstdlib>

#include "ops/legacy/operands.h"

namespace foothill::ops {
namespace {

void identity(const Adapted& call) {
  const In x = call.in("x");
  const Out y = call.out();
  require_same_type(y, x);
  require_count(y, x.count());
  store(y.reshape(x.shape()), x);
}

void legacy_slice(const Adapted& call) {
  const In x = call.in("x");
  const Ints offsets = call.ints("offsets");
  const Ints sizes = call.ints("size");
  for (const Ints& option : {offsets, sizes}) require_length(option, {x.rank()});
  require_same_type(call.out(), x);
  Val part = x;
  for (size_t d = 0; d < x.rank(); ++d) {
    const int64_t rest = x.shape()[d] - require_between(offsets[d], 0, x.shape()[d]);
    part = part.slice(static_cast<int>(d), offsets[d], require_between(sizes[d], -1, rest) < 0 ? rest : sizes[d].value);
  }
  give(call.out(), part);
}

// The view of a storage that the constants <prefix>size, <prefix>stride and <prefix>storage_offset give.
Val strided_view(const Adapted& call, const In& storage, const std::string& prefix, bool is_written) {
  const Ints sizes = call.ints(prefix + "size");
  const Ints strides = call.ints(prefix + "stride");
  require_between("the rank of the view", std::ssize(sizes.values), 0, kMaxRank);
  require_length(strides, {sizes.size()});
  const Tensor view(sizes.values, info_of(storage.type()).code, strides.values.data(),
                    call.integer(prefix + "storage_offset"), ACL_FORMAT_ND, {}, nullptr);
  if (view.count() == 0) return scratch(shape_of(view.shape()), storage.type());
  if (view.offset() + view.span() > storage.count())
    refuse("the view reaches {} elements into {}, which has {}", view.offset() + view.span(), storage.name(),
           storage.count());
  if (is_written && !view.distinct())
    refuse("{} is {}, but the elements of an output may not overlap", strides.name, to_text(strides.values));
  Node node = *in_memory(storage.flat()).node();
  node.view.offset += view.offset();
  node.view.strides = tensor_of(0, view).node()->view.strides;
  return {make_node(std::move(node)), shape_of(view.shape())};
}

void as_strided(const Adapted& call) {
  require_same_type(call.out(), call.in("x"));
  give(call.out(), strided_view(call, call.in("x"), "", false));
}

void view_copy(const Adapted& call) {
  require_same_type(call.in("dst"), call.in("src"));
  const Val target = strided_view(call, call.in("dst"), "dst_", true);
  const Val source = strided_view(call, call.in("src"), "src_", false);
  if (source.count() != target.count())
    refuse("src_size is {}, but it must give as many elements as dst_size, {}", to_text(source.shape()),
           to_text(target.shape()));
  store(target, source.reshape(target.shape()));
}

void legacy_join(const Adapted& call) {
  const int64_t members = std::ssize(call["x"].values);
  require_between(call.integer("N"), members, members);
  const bool stacks = call.name() == "Pack";
  call.run(stacks ? "Stack" : "Cat", {call["x"], call[stacks ? "axis" : "concat_dim"], call["y"]});
}

void legacy_fill(const Adapted& call) {
  require_output_shape(call, "dims");
  store(call.out(), shaped(call.in("value"), {}));
}

template <int kValue>
void filled_like(const Adapted& call) {
  give(call.out(), constant(kValue, kInt32).broadcast(call.in("x").shape()));
}

void legacy_fill_diagonal(const Adapted& call) {
  call.run("InplaceFillDiagonal", {output_as_copy(call.out(), call.in("x")), call["fill_value"], call["wrap"]});
}

// Where the elements of a diagonal lie among all those of a matrix.
Val places_of_diagonal(const In& matrix, Int64 diagonal) {
  require_rank(matrix, 2);
  const int64_t offset = require_between(diagonal, -matrix.size(0), matrix.size(1));
  const int64_t row = std::max<int64_t>(-offset, 0);
  const int64_t column = std::max<int64_t>(offset, 0);
  const Val steps = positions(std::min(matrix.size(0) - row, matrix.size(1) - column));
  return (steps + row) * matrix.size(1) + steps + column;
}

void diagonal_matrix(const Adapted& call) {
  const In x = call.in("x");
  const Out y = call.out();
  require_rank(x, 1);
  require_same_type(y, x);
  const int64_t side = x.count() + std::abs(require_between(call.integer("diagonal"), -kLargestOption));
  require_shape(y, {side, side});
  const Val elements = zeros({y.count()}, x.type());
  store(take(elements, 0, places_of_diagonal(y, call.integer("diagonal"))), x);
  give(y, elements.reshape(y.shape()));
}

void diagonal_part(const Adapted& call) {
  const In x = call.in("x");
  require_same_type(call.out(), x);
  give(call.out(), take(x.flat(), 0, places_of_diagonal(x, call.integer("diagonal"))));
}

void legacy_eye(const Adapted& call) {
  require_output_type(call, "dtype");
  call.run("Eye", {call["num_rows"], call["num_columns"], call["y"]});
}

// They come in pairs from the first axis. PyTorch's order is from the last, and leaves out the first axes that have
// none.
Shape paddings_from_last(const Adapted& call) {
  const Ints paddings = call.ints("paddings");
  require_length(paddings, {2 * call.in("x").rank()});
  Shape pairs;
  for (size_t i = paddings.size(); i > 0; i -= 2) pairs.insert(pairs.end(), {paddings[i - 2], paddings[i - 1]});
  while (pairs.size() > 2 && pairs.back() == 0 && pairs.end()[-2] == 0) pairs.resize(pairs.size() - 2);
  return pairs;
}

// Calls ReflectionPad2d or one of its kin, on the tensors with their unpadded axes as one.
void pad_edges(const Adapted& call, const char* kind, bool is_gradient) {
  const Shape pairs = paddings_from_last(call);
  const auto axes =
      static_cast<size_t>(require_between("the number of padded dimensions", std::ssize(pairs) / 2, 1, 3));
  require_rank(call.out(), call.in("x").rank() - 1, call.in("x").rank());
  require_rank(call.out(), axes, kMaxRank);
  const auto batched = [&](const Val& x) {
    const Dims shape = x.shape();
    return x.reshape(joined(Shape{count_of(shape.first(shape.size() - axes))}, shape.last(axes)));
  };
  const Val x = batched(call.in("x"));
  const Val y = batched(call.out());
  const std::string op = fmt::format("{}Pad{}d", kind, axes);
  is_gradient ? call.run(op + "Backward", {x, y, pairs, y}) : call.run(op, {x, pairs, y});
}

void zero_pad(const Adapted& call) { call.run("ConstantPadNd", {call["x"], paddings_from_last(call), 0, call["y"]}); }
void mirror_pad(const Adapted& call) { pad_edges(call, "Reflection", false); }

void pad_v3(const Adapted& call) {
  const int64_t mode = call.integer("mode");
  if (mode < 2) return pad_edges(call, mode == 0 ? "Reflection" : "Replication", call.name() == "PadV3Grad");
  const Given value = call.has("constant_values") ? call["constant_values"] : 0;
  call.run("ConstantPadNd", {call["x"], paddings_from_last(call), value, call["y"]});
}

void stride_add(const Adapted& call) {
  constexpr int64_t kBlock = 16;
  const int64_t channels = kBlock * require_between(call.integer("c1_len"), 1);
  const auto part = [&](const In& x, Int64 first_block) {
    require_rank(x, 2, kMaxRank);
    const int64_t blocks = (x.size(1) + kBlock - 1) / kBlock;
    const int64_t first = kBlock * require_between(first_block, 0, blocks - channels / kBlock);
    const Padding padding{-first, first + channels - x.size(1)};
    return pad(x.move_axis(1, -1), {&padding, 1}, zero(x.type())).move_axis(-1, 1);
  };
  call.run("Add", {part(call.in("x1"), call.integer("x1_c1_offset")), part(call.in("x2"), call.integer("x2_c1_offset")),
                   1, call["y"]});
}

void legacy_repeat_interleave(const Adapted& call) {
  const In repeats = call.in("repeats");
  const In x = call.in("x");
  const int axis = axis_of(call.integer("axis"), x);
  require_rank(call.out(), std::max<size_t>(x.rank(), 1));
  const Val each = repeats.count() == 1 ? repeats.reshape({}).broadcast({at_least_vector(x).size(axis)}) : Val(repeats);
  call.run("RepeatInterleaveWithDim", {at_least_vector(x), each, axis, call.out().size(axis), call["y"]});
}

// These give each element's number, and so the count.
void range_by_numbers(const Adapted& call) {
  give(call.out(), call.scalar("start").to(kDouble) + call.in("x").to(kDouble) * call.scalar("delta").to(kDouble));
}

void log_space_by_numbers(const Adapted& call) {
  require_count(call.in("assist"), call.integer("steps"));
  call.run("LogSpace", {call["start"], call["end"], call["steps"], call["base"], call["y"]});
}

}  // namespace

std::vector<Operator> view_adapters() {
  // clang-format off
  return adapters({
      {"Identity", "x -> y", "a copy, in the stored format of y", identity},
      {"Transpose", "x, ints perm -> y", "Permute(x, perm, y)"},
      {"ConfusionTransposeD", "x -> y; ints perm, ints shape, bool transpose_first", "ConfusionTranspose(x, perm, shape, transpose_first, y)"},
      {"Slice", "x, ints offsets, ints size -> y", "a copy of a view, where the size -1 is the rest", legacy_slice},
      {"StridedSlice", "x, ints begin, ints end, ints strides -> y; int begin_mask, int end_mask, int ellipsis_mask, int new_axis_mask, int shrink_axis_mask",
       "StridedSlice(x, begin, end, strides, begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask, y)"},
      {"AsStrided", "x: storage, ints size, ints stride, int storage_offset -> y", "a copy of a view", as_strided},
      {"ViewCopy", "dst: storage, ints dst_size, ints dst_stride, int dst_storage_offset, src: storage, ints src_size, ints src_stride, int src_storage_offset -> dst",
       "a copy from one view to another", view_copy},
      {"BroadcastTo", "x, ints shape -> y", "Expand(x, shape, y)"},
      {"Tile", "x, ints multiples -> y", "Repeat(x, multiples, y)"},
      {"RepeatInterleave", "x, repeats -> y; int axis", "RepeatInterleaveWithDim", legacy_repeat_interleave},
      {"ReverseV2", "x, ints axis -> y", "Flip(x, axis, y)"},
      {"Roll", "x -> y; ints shifts, ints dims", "Roll(x, shifts, dims, y)"},
      {"ShuffleChannel", "x -> y; int group", "ChannelShuffle(x, group, y)"},
      {"ConcatD", "x... -> y; int concat_dim, int N", "Cat", legacy_join},
      {"Pack", "x... -> y; int axis, int N", "Stack", legacy_join},
      {"Tril", "x -> y; int diagonal", "Tril(x, diagonal, y)"},
      {"Triu", "x -> y; int diagonal", "Triu(x, diagonal, y)"},
      {"Diag", "x -> y; int diagonal", "a square of zeros, with x on that diagonal", diagonal_matrix},
      {"DiagPart", "x -> y; int diagonal", "that diagonal of x", diagonal_part},
      {"StrideAdd", "x1, x2 -> y; int x1_c1_offset, int x2_c1_offset, int c1_len", "Add, of c1_len blocks of 16 channels from each offset", stride_add},

      {"Pad", "x, ints paddings -> y", "ConstantPadNd", zero_pad},
      {"MirrorPad", "x, ints paddings -> y; text mode: REFLECT", "ReflectionPad1d, 2d or 3d", mirror_pad},
      {"PadV3", "x, ints paddings, constant_values? -> y; text mode: reflect|edge|constant, bool paddings_contiguous: true", "ReflectionPad, ReplicationPad or ConstantPadNd", pad_v3},
      {"PadV3Grad", "x, ints paddings -> y; text mode: reflect|edge, bool paddings_contiguous: true", "the gradients of ReflectionPad and ReplicationPad", pad_v3},

      {"Fill", "ints dims, value -> y", "value everywhere", legacy_fill},
      {"ZerosLike", "x -> y", "0 everywhere", filled_like<0>},
      {"OnesLike", "x -> y", "1 everywhere", filled_like<1>},
      {"FillDiagonal", "x -> y; float fill_value, bool wrap", "InplaceFillDiagonal on a copy", legacy_fill_diagonal},
      {"Eye", "-> y; int num_rows, int num_columns, type dtype", "Eye", legacy_eye},
      {"Range", "scalar start, scalar limit, scalar delta -> y", "Arange(start, limit, delta, y)"},
      {"RangeD", "x -> y; float start, float delta, tuning limit", "start + x * delta", range_by_numbers},
      {"LinSpace", "scalar start, scalar stop, int num -> y", "Linspace(start, stop, num, y)"},
      {"LogSpaceD", "assist -> y; float start, float end, int steps, float base, tuning dtype", "LogSpace", log_space_by_numbers},
  });
  // clang-format on
}

}  // namespace foothill::ops
