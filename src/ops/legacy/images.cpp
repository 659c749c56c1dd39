// Legacy pooling and resampling.
#include "ops/legacy/operands.h"
#include "ops/legacy/windows.h"

namespace foothill::ops {
namespace {

// The plug-in drops the batch of a lone image from some tensors of a call, and not from others.
Val with_batch(const In& x, size_t axes) {
  require_rank(x, axes + 1, axes + 2);
  return x.rank() == axes + 1 ? x.unsqueeze(0) : Val(x);
}

template <size_t kAxes, bool kIsGradient>
void legacy_average_pool(const Adapted& call) {
  const bool rounds_up = call.flag("ceil_mode");
  const Val y = with_batch(call.out(), kAxes);
  std::vector<Given> arguments{with_batch(call.in("x"), kAxes)};
  if (kIsGradient) {
    require_output_shape(call, "orig_input_shape");
    arguments.emplace_back(y);
  }
  arguments.insert(arguments.end(),
                   {spatial(call.ints("ksize"), kAxes), spatial(call.ints("strides"), kAxes),
                    leading_pads(call.ints("pads"), kAxes, rounds_up), rounds_up,
                    kAxes == 2 ? !call.flag("exclusive") : call.flag("count_include_pad"), call["divisor_override"]});
  if (kAxes == 2) arguments.emplace_back(kAnyCubeMath);
  arguments.emplace_back(y);
  call.run(fmt::format("AvgPool{}d{}", kAxes, kIsGradient ? "Backward" : ""), arguments);
}

void adaptive_average_gradient(const Adapted& call) {
  require_output_shape(call, "orig_input_shape");
  call.run("AdaptiveAvgPool2dBackward", {call["x"], call["y"], call["y"]});
}

// The windows of MaxPoolWithArgmaxV1, whose options have the form [1, height, width, 1].
//
// Its mask is [..., position in a window, word]. A card's layout of that is not known, and only the gradient reads it.
// Here, bit j of word w is set at the winning position of window 16 * w + j.
class MaskedPool {
 public:
  MaskedPool(const Adapted& call, const char* dilation, const Val& pooled)
      : x(with_batch(call.in("x"), 2)),
        kernel_(inner(call.ints("ksize"))),
        strides_(inner(call.ints("strides"))),
        pads_(inner(call.ints("pads"))),
        dilations_(inner(call.ints(dilation))),
        rounds_up_(call.flag("ceil_mode")),
        pooled_(pooled.shape()) {}

  std::vector<Given> options() const { return {kernel_, strides_, pads_, dilations_, rounds_up_}; }
  Shape mask_shape() const { return {pooled_[0], pooled_[1], count_of(kernel_), words()}; }

  // From and to the winners' places in their images.
  Val mask_of(const Val& places) const {
    const Val winners = (places / x.size(3) - start(0)) / dilations_[0] * kernel_[1] +
                        (fmod(places, x.size(3)) - start(1)) / dilations_[1];
    const Padding rest{0, words() * kBits - windows()};
    const Val rows = stored_copy(
        pad(winners.to(kInt32).reshape({pooled_[0], pooled_[1], windows()}), {&rest, 1}, constant(-1, kInt32)));
    const Val wins = equal(rows.reshape({pooled_[0], pooled_[1], 1, words(), kBits}),
                           trailed(positions(count_of(kernel_)), 3).to(kInt32));
    return sum(wins << positions(kBits).to(kInt32), {-1});
  }
  Val places_in(const Val& mask) const {
    const Val wins = mask.to(kInt32).unsqueeze(-1) >> positions(kBits).to(kInt32) & 1;
    const Val rows = sum(wins * trailed(positions(count_of(kernel_)), 3).to(kInt32), {2})
                         .reshape({pooled_[0], pooled_[1], words() * kBits});
    const Val winners = rows.slice(-1, 0, windows()).reshape(pooled_).to(kInt64);
    return stored_copy((start(0) + winners / kernel_[1] * dilations_[0]) * x.size(3) + start(1) +
                       fmod(winners, kernel_[1]) * dilations_[1]);
  }

  Val x;

 private:
  static constexpr int64_t kBits = 16;

  static Shape inner(const Ints& option) {
    require_length(option, {4});
    for (const size_t end : {size_t{0}, size_t{3}}) require_between(option[end], 1, 1);
    return {require_between(option[1], 0, INT32_MAX), require_between(option[2], 0, INT32_MAX)};
  }
  int64_t windows() const { return product(pooled_[2], pooled_[3]); }
  int64_t words() const { return (windows() + kBits - 1) / kBits + 1; }
  // Where each window starts along the height or the width.
  Val start(size_t d) const { return trailed(positions(pooled_[2 + d]), 2 - d) * strides_[d] - pads_[d]; }

  Shape kernel_;
  Shape strides_;
  Shape pads_;
  Shape dilations_;
  bool rounds_up_;
  Shape pooled_;
};

std::vector<Given> around(std::vector<Given> before, const std::vector<Given>& middle, const Given& last) {
  before.insert(before.end(), middle.begin(), middle.end());
  before.push_back(last);
  return before;
}

void max_pool_with_mask(const Adapted& call) {
  const Val y = with_batch(call.out(), 2);
  const MaskedPool pool(call, "dilation", y);
  const Val places = call.result("MaxPool2dWithIndices", around({pool.x}, pool.options(), y), y.shape(), kInt64);
  give(call.out("argmax"), pool.mask_of(places));
}

void max_pool_with_mask_gradient(const Adapted& call) {
  const Val grad = with_batch(call.in("grad"), 2);
  const MaskedPool pool(call, "dilations", grad);
  const Val places = pool.places_in(shaped(call.in("argmax"), pool.mask_shape()));
  call.run("MaxPool2dWithIndicesBackward", around({grad, pool.x, places}, pool.options(), with_batch(call.out(), 2)));
}

// The gradient gets no positions, so it finds them again. More padding after than before stands for ceil_mode.
void legacy_max_pool3d(const Adapted& call) {
  const bool is_gradient = call.name() == "MaxPool3DGrad";
  const Ints pads = call.ints("pads");
  const Shape before = leading_pads(pads, 3, true);
  bool rounds_up = !is_gradient && call.integer("ceil_mode") != 0;
  for (size_t d = 0; d < 3; ++d) rounds_up = rounds_up || pads.values[2 * d + 1] > before[d];
  const std::vector<Given> options{spatial(call.ints("ksize"), 3), spatial(call.ints("strides"), 3), before,
                                   is_gradient ? Shape{1} : spatial(call.ints("dilation"), 3), rounds_up};
  const Val x = with_batch(call.in("x"), 3);
  const Val y = with_batch(call.out(), 3);
  const Val pooled = is_gradient ? scratch(with_batch(call.in("grads"), 3).shape(), x.type()) : y;
  const Val places = call.result("MaxPool3dWithArgmax", around({x}, options, pooled), pooled.shape(), kInt64);
  if (is_gradient)
    call.run("MaxPool3dWithArgmaxBackward", around({with_batch(call.in("grads"), 3), x, places}, options, y));
}

void legacy_im2col(const Adapted& call) {
  call.run("Im2col", {call["x"], call["ksizes"], call["dilations"], leading_pads(call.ints("pads"), 2, false),
                      call["strides"], call["y"]});
}

void legacy_col2im(const Adapted& call) {
  const In x = call.in("x");
  require_rank(x, 4);
  const Val columns = x.reshape({x.size(0), product(x.size(1), x.size(2)), x.size(3)});
  call.run("Im2colBackward", {columns, call["output_size"], call["kernel_size"], call["dilation"], call["padding"],
                              call["stride"], with_batch(call.out(), 2)});
}

Shape last_sizes(const In& x, size_t axes) {
  require_rank(x, axes, kMaxRank);
  return shape_of(Dims(x.shape()).last(axes));
}

bool aligns_corners(const Adapted& call) {
  if (call.flag("align_corners") == call.flag("half_pixel_centers"))
    refuse("align_corners and half_pixel_centers are both {}, but Foothill needs one of them",
           call.flag("align_corners"));
  return call.flag("align_corners");
}

void resize_bilinear(const Adapted& call) {
  const In x = call.in("x");
  call.run("UpsampleBilinear2d", {x.to(call.out().type()), call["size"], aligns_corners(call), 0.0, 0.0, call["y"]});
}

void resize_bilinear_gradient(const Adapted& call) {
  const In grads = call.in("grads");
  call.run("UpsampleBilinear2dBackward",
           {grads.to(call.out().type()), last_sizes(grads, 2), call.in("original_image").shape(), aligns_corners(call),
            0.0, 0.0, call["y"]});
}

void resize_nearest_gradient(const Adapted& call) {
  require_rank(call.in("grads"), 4);
  const Shape shape = joined(Dims(call.in("grads").shape()).first(2), call.ints("size").values);
  call.run("UpsampleNearest2dBackward",
           {call["grads"], last_sizes(call.in("grads"), 2), shape, 0.0, 0.0, shaped(call.out(), shape)});
}

// The plug-in fills roi and scales with placeholders, so the sizes alone decide.
void resize_to_sizes(const Adapted& call) {
  require_output_shape(call, "sizes");
  if (call.name() == "Resize") return call.run("UpsampleNearest2d", {call["x"], last_sizes(call.out(), 2), call["y"]});
  call.run("UpsampleNearest2dBackward", {call["x"], last_sizes(call.in("x"), 2), call["sizes"], 0.0, 0.0, call["y"]});
}

// Linear along the last axis, or cubic along the last two.
void resize_by_mode(const Adapted& call) {
  const bool is_gradient = call.name() == "ResizeGradD";
  const size_t axes = call.integer("mode") == 0 ? 1 : 2;
  const Floats scales = call.get<Floats>("scales");
  if (scales.size() != axes)
    refuse("scales has length {}, but for this mode its length must be {}", scales.size(), axes);
  const In given = call.in("x");
  require_rank(given, 4);
  const bool has_batch_last = is_gradient && call.integer("data_format") == 1;
  Val x = has_batch_last ? given.permute({2, 3, 0, 1}) : Val(given);
  if (axes == 1) x = shaped(given, {x.size(0), x.size(1), x.size(3)});
  std::vector<Given> arguments{x, is_gradient ? Given(shape_of(Dims(x.shape()).last(axes))) : call["sizes"]};
  if (is_gradient) arguments.push_back(call["original_size"]);
  arguments.push_back(call["coordinate_transformation_mode"]);
  arguments.insert(arguments.end(), scales.values.begin(), scales.values.end());
  Val y = shaped(call.out(), joined(Dims(x.shape()).first(2), last_sizes(call.out(), axes)));
  // The result is then stored in that order too, although its descriptor has the shape of original_size.
  if (has_batch_last && axes == 2) y = y.reshape({y.size(2), y.size(3), y.size(0), y.size(1)}).permute({2, 3, 0, 1});
  arguments.emplace_back(y);
  call.run(fmt::format("Upsample{}{}", axes == 1 ? "Linear1d" : "Bicubic2d", is_gradient ? "Backward" : ""), arguments);
}

// The output may have the sizes of each image as one.
void legacy_affine_grid(const Adapted& call) {
  const Ints size = call.ints("size");
  require_length(size, {4, 5});
  for (size_t d = 0; d < size.size(); ++d) require_between(size[d], 0);
  const Shape shape = joined(size.values.first(1), size.values.subspan(2), Shape{std::ssize(size.values) - 2});
  require_count(call.out(), count_of(shape));
  call.run("AffineGrid", {call["theta"], call["size"], call["align_corners"], call.out().reshape(shape)});
}

}  // namespace

std::vector<Operator> image_adapters() {
  const std::string windows = " -> y; ints ksize, ints strides, ints pads, ";
  const std::string planar = windows +
                             "bool ceil_mode, bool exclusive, int divisor_override = 0, text padding_mode: CALCULATED, "
                             "text data_format: NCHW, bool global_pooling: false";
  const std::string solid =
      windows + "bool ceil_mode, bool count_include_pad, int divisor_override = 0, text data_format: NCDHW";
  const std::string largest = windows + "text padding: CALCULATED, text data_format: NCDHW";
  const std::string nearest = "; bool align_corners: false, bool half_pixel_centers: false";
  const std::string resized =
      "floats scales, text mode: linear|cubic, text coordinate_transformation_mode: half_pixel|align_corners, float "
      "cubic_coeff_a: -0.75 = -0.75, int exclude_outside: 0 = 0, tuning roi extrapolation_value nearest_mode";
  const std::string to_sizes =
      "x, roi, scales, ints sizes -> y; text mode: nearest, text nearest_mode: floor, text "
      "coordinate_transformation_mode: pytorch_half_pixel, tuning cubic_coeff_a exclude_outside extrapolation_value";
  const std::string sampled =
      "; text interpolation_mode: bilinear|nearest|bicubic, text padding_mode: zeros|border|reflection, bool "
      "align_corners";
  // clang-format off
  return adapters({
      {"AvgPoolV2", "x" + planar, "AvgPool2d", legacy_average_pool<2, false>},
      {"AvgPoolV2Grad", "ints orig_input_shape, x" + planar, "AvgPool2dBackward", legacy_average_pool<2, true>},
      {"AvgPool3D", "x" + solid, "AvgPool3d", legacy_average_pool<3, false>},
      {"AvgPool3DGrad", "ints orig_input_shape, x" + solid, "AvgPool3dBackward", legacy_average_pool<3, true>},
      {"AdaptiveAvgPool2d", "x -> y; ints output_size", "AdaptiveAvgPool2d(x, output_size, y)"},
      {"AdaptiveAvgPool2dGrad", "x -> y; ints orig_input_shape", "AdaptiveAvgPool2dBackward", adaptive_average_gradient},
      {"MaxPoolWithArgmaxV1", "x -> y, argmax; ints ksize, ints strides, ints pads, ints dilation, bool ceil_mode",
       "MaxPool2dWithIndices. The layout of the mask is Foothill's own", max_pool_with_mask},
      {"MaxPoolGradWithArgmaxV1", "x, grad, argmax" + windows + "ints dilations, bool ceil_mode", "MaxPool2dWithIndicesBackward", max_pool_with_mask_gradient},
      {"MaxPool3D", "x" + largest + ", ints dilation, int ceil_mode", "MaxPool3dWithArgmax", legacy_max_pool3d},
      {"MaxPool3DGrad", "x, orig_y, grads" + largest, "MaxPool3dWithArgmax and its gradient", legacy_max_pool3d},
      {"Im2col", "x -> y; ints ksizes, ints strides, ints dilations, ints pads, text padding_mode: CALCULATED", "Im2col", legacy_im2col},
      {"Col2im", "x, ints output_size -> y; ints kernel_size, ints dilation, ints padding, ints stride", "Im2colBackward", legacy_col2im},

      {"ResizeNearestNeighborV2", "x, ints size -> y" + nearest, "UpsampleNearest2d(x, size, y)"},
      {"ResizeNearestNeighborV2Grad", "grads, ints size -> y" + nearest, "UpsampleNearest2dBackward", resize_nearest_gradient},
      {"ResizeBilinearV2", "x, ints size -> y; bool align_corners, bool half_pixel_centers", "UpsampleBilinear2d", resize_bilinear},
      {"ResizeBilinearV2Grad", "grads, original_image -> y; bool align_corners, bool half_pixel_centers", "UpsampleBilinear2dBackward", resize_bilinear_gradient},
      {"Resize", to_sizes, "UpsampleNearest2d, which the plug-in means by it. roi and scales are not read", resize_to_sizes},
      {"ResizeGrad", to_sizes, "UpsampleNearest2dBackward", resize_to_sizes},
      {"ResizeD", "x -> y; ints sizes, " + resized, "UpsampleLinear1d or UpsampleBicubic2d", resize_by_mode},
      {"ResizeGradD", "x -> y; ints original_size, text data_format: NCHW|HWNC = NCHW, " + resized, "the gradients of those", resize_by_mode},
      {"UpsampleNearest3d", "x -> y; ints output_size", "UpsampleNearest3d(x, output_size, 0.0, 0.0, 0.0, y)"},
      {"UpsampleNearest3dGrad", "dy -> y; ints input_size, ints output_size", "UpsampleNearest3dBackward(dy, output_size, input_size, 0.0, 0.0, 0.0, y)"},
      {"UpsampleTrilinear3d", "x -> y; ints output_size, bool align_corners", "UpsampleTrilinear3d(x, output_size, align_corners, 0.0, 0.0, 0.0, y)"},
      {"UpsampleTrilinear3dGrad", "dy -> y; ints input_size, ints output_size, bool align_corners",
       "UpsampleTrilinear3dBackward(dy, output_size, input_size, align_corners, 0.0, 0.0, 0.0, y)"},
      {"AffineGrid", "theta, ints size -> y; bool align_corners", "AffineGrid", legacy_affine_grid},
      {"GridSampler2D", "x, grid -> y" + sampled, "GridSampler2D(x, grid, interpolation_mode, padding_mode, align_corners, y)"},
      {"GridSampler3D", "x, grid -> y" + sampled, "GridSampler3D(x, grid, interpolation_mode, padding_mode, align_corners, y)"},
      {"GridSampler2DGrad", "dy, x, grid -> dx, dgrid" + sampled, "GridSampler2DBackward(dy, x, grid, interpolation_mode, padding_mode, align_corners, [1 1], dx, dgrid)"},
      {"GridSampler3DGrad", "dy, x, grid -> dx, dgrid" + sampled, "GridSampler3DBackward(dy, x, grid, interpolation_mode, padding_mode, align_corners, [1 1], dx, dgrid)"},
  });
  // clang-format on
}

}  // namespace foothill::ops
