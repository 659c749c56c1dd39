// Legacy products, factorizations and convolutions.
#include "lower/values/kinds.h"
#include "ops/legacy/operands.h"
#include "ops/legacy/windows.h"

namespace foothill::ops {
namespace {

void legacy_matmul(const Adapted& call) {
  const std::string flag = call.name() == "BatchMatMul" ? "adj_" : "transpose_";
  const DType type = deduced_type({call.in("x1"), call.in("x2")});
  if (is_complex(type)) refuse("the inputs are {}, but they must be real", name_of(type));
  const auto factor = [&](const char* name) {
    const In x = call.in(name);
    require_rank(x, 2, kMaxRank);
    return (call.flag(flag + name) ? transposed(x) : Val(x)).to(type);
  };
  const Val left = factor("x1");
  const Val right = factor("x2");
  const auto batch_of = [](const Val& x) { return Dims(x.shape()).first(x.rank() - 2); };
  if (left.size(-1) != right.size(-2) || !broadcast_shape(batch_of(left), batch_of(right))) {
    refuse(
        "x1 and x2 are multiplied in the shapes {} and {}, but their inner sizes must be equal and their batches "
        "broadcast",
        to_text(left.shape()), to_text(right.shape()));
  }
  const Out y = call.out();
  if (!call.has("addend")) return give(y, matmul(left, right, y.type() == type ? type : compute_type(type)));
  const Val result = matmul(left, right, compute_type(type));
  require_broadcast_to(call.in("addend"), result.shape());
  give(y, result + call.in("addend").to(result.type()));
}

void legacy_triangular_solve(const Adapted& call) {
  const In matrix = call.in("matrix");
  call.run("TriangularSolve", {call["rhs"], matrix, !call.flag("lower"), call["adjoint"], false, call["y"],
                               scratch(matrix.shape(), matrix.type())});
}

// The options of a convolution, as aclnn takes them.
struct ConvolutionOptions {
  size_t axes;
  Shape strides;
  Shape dilations;
  Shape paddings;
  bool is_depthwise;
  int64_t groups;

  // `image` has the channels of the side that is not strided.
  ConvolutionOptions(const Adapted& call, const In& image)
      : axes(call.name().find("3D") != std::string::npos ? 3 : 2),
        strides(spatial(call.ints("strides"), axes)),
        dilations(spatial(call.ints("dilations"), axes)),
        paddings(axes == 2 ? shape_of(call.ints("pads").values) : leading_pads(call.ints("pads"), axes, false)),
        is_depthwise(call.name().starts_with("Depthwise")) {
    require_rank(image, axes + 2);
    require_length(call.ints("pads"), {2 * axes});
    groups = is_depthwise ? image.size(1) : call.integer("groups").value;
  }

  // A depthwise filter has its two first sizes the other way round, and one of them is 1.
  Val weight(const In& filter) const {
    require_rank(filter, axes + 2);
    return is_depthwise && filter.size(0) == 1 ? filter.move_axis(0, 1) : Val(filter);
  }

  void store_gradients(const Adapted& call, const Val& input, const Val& filter, bool of_input) const {
    const Given none = nullptr;
    call.run("ConvolutionBackward", {call["out_backprop"], input, filter, none, strides, paddings, dilations, false, 0,
                                     groups, Shape{of_input ? 1 : 0, of_input ? 0 : 1, 0}, kAnyCubeMath,
                                     of_input ? input : none, of_input ? none : filter, none});
  }
};

void legacy_convolution(const Adapted& call) {
  const ConvolutionOptions options(call, call.in("x"));
  call.run("Convolution", {call["x"], options.weight(call.in("filter")), call["bias"], options.strides,
                           options.paddings, options.dilations, false, 0, options.groups, call["y"], kAnyCubeMath});
}

// The size of the result settles the output padding, which the plug-in does not always send.
void legacy_transposed_convolution(const Adapted& call) {
  require_output_shape(call, "input_size");
  const In x = call.in("x");
  const Out y = call.out();
  const ConvolutionOptions options(call, y);
  require_rank(x, y.rank());
  const Val filter = options.weight(call.in("filter"));
  const Ints pads = call.ints("pads");
  Shape extra;
  for (size_t d = 0; d < options.axes; ++d) {
    const int64_t covered = product(x.shape()[2 + d] - 1, options.strides[d]) +
                            product(filter.shape()[2 + d] - 1, options.dilations[d]) + 1;
    extra.push_back(y.shape()[2 + d] + require_between(pads[2 * d], 0) + require_between(pads[2 * d + 1], 0) - covered);
  }
  call.run("Convolution", {x, filter, call["bias"], options.strides, options.paddings, options.dilations, true, extra,
                           options.groups, y, kAnyCubeMath});
}

void convolution_input_gradient(const Adapted& call) {
  require_output_shape(call, "input_size");
  const ConvolutionOptions options(call, call.out());
  options.store_gradients(call, call.out(), options.weight(call.in("filter")), true);
}

void convolution_filter_gradient(const Adapted& call) {
  require_output_shape(call, "filter_size");
  const ConvolutionOptions options(call, call.in("x"));
  options.store_gradients(call, call.in("x"), options.weight(call.out()), false);
}

}  // namespace

std::vector<Operator> product_adapters() {
  const std::string windows = " -> y; ints strides, ints pads, ints dilations, ";
  const std::string planar = windows + "int groups = 1, text data_format: NCHW = NCHW";
  const std::string solid = windows + "int groups = 1, text data_format: NCDHW";
  const std::string depthwise = windows + "text data_format: NCHW";
  const std::string forward = "x, filter, bias?";
  const std::string of_input = "ints input_size, filter, out_backprop";
  const std::string of_filter = "x, ints filter_size, out_backprop";
  const auto transposing = [&](const std::string& rest) {
    return "ints input_size, " + forward + rest + ", tuning output_padding";
  };
  // clang-format off
  return adapters({
      {"MatMul", "x1, x2, addend? -> y; bool transpose_x1, bool transpose_x2", "x1 @ x2 + addend", legacy_matmul},
      {"MatMulV2", "x1, x2, addend? -> y; bool transpose_x1, bool transpose_x2, int offset_x: 0", "x1 @ x2 + addend", legacy_matmul},
      {"BatchMatMul", "x1, x2, addend? -> y; bool adj_x1, bool adj_x2, int bias: 0 = 0", "x1 @ x2 + addend", legacy_matmul},
      {"Dot", "x1, x2 -> y", "Dot(x1, x2, y)"},
      {"Cross", "x1, x2 -> y; int dim", "LinalgCross(x1, x2, dim, y)"},
      {"Trace", "x -> y", "Trace(x, y)"},
      {"MatrixInverse", "x -> y; bool adjoint: false", "Inverse(x, y)"},
      {"LogMatrixDeterminant", "x -> sign, y", "Slogdet(x, sign, y)"},
      {"MatrixTriangularSolve", "matrix, rhs -> y; bool lower, bool adjoint", "TriangularSolve", legacy_triangular_solve},
      {"Qr", "x -> q, r; bool full_matrices", "LinalgQr(x, full_matrices, q, r)"},
      {"Svd", "x -> sigma, u, v; bool compute_uv, bool full_matrices", "Svd(x, full_matrices, compute_uv, sigma, u, v)"},

      {"Conv2D", forward + planar, "Convolution", legacy_convolution},
      {"Conv3D", forward + solid, "Convolution", legacy_convolution},
      {"DepthwiseConv2D", forward + depthwise, "Convolution", legacy_convolution},
      {"Conv2DTranspose", transposing(planar), "Convolution, transposed", legacy_transposed_convolution},
      {"Conv3DTranspose", transposing(solid), "Convolution, transposed", legacy_transposed_convolution},
      {"Conv2DBackpropInput", of_input + planar, "ConvolutionBackward", convolution_input_gradient},
      {"Conv3DBackpropInput", of_input + solid, "ConvolutionBackward", convolution_input_gradient},
      {"DepthwiseConv2DBackpropInput", of_input + depthwise, "ConvolutionBackward", convolution_input_gradient},
      {"Conv2DBackpropFilter", of_filter + planar, "ConvolutionBackward", convolution_filter_gradient},
      {"Conv3DBackpropFilter", of_filter + solid, "ConvolutionBackward", convolution_filter_gradient},
      {"DepthwiseConv2DBackpropFilter", of_filter + depthwise, "ConvolutionBackward", convolution_filter_gradient},
  });
  // clang-format on
}

}  // namespace foothill::ops
