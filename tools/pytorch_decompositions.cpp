#include <iterator>
#include <sstream>
#include <utility>

#include "pytorch_names.h"

namespace foothill::tools {
namespace {

// Functions, and what their forward pass becomes on `npu`, as a TorchDispatchMode shows it. Views are left out.
constexpr std::pair<const char*, const char*> kDecompositions[]{
    {"linear", "addmm matmul"},
    {"einsum", "bmm"},
    {"tensordot", "mm dot"},
    {"inner", "mm"},
    {"outer ger kron multiply", "mul"},
    {"conv1d conv2d conv3d conv_transpose1d conv_transpose2d conv_transpose3d", "_convolution"},
    {"scaled_dot_product_attention", "npu_fusion_attention_v3 mul matmul add _softmax"},
    {"lstm", "_lstm_npu"},
    {"gru", "_gru_npu"},
    {"gru_cell", "matmul add sigmoid mul tanh sub"},

    {"avg_pool1d", "avg_pool2d"},
    {"max_pool1d max_pool2d", "max_pool2d_with_indices"},
    {"max_pool3d", "max_pool3d_with_indices"},
    {"adaptive_avg_pool1d", "adaptive_avg_pool2d"},
    {"adaptive_max_pool1d", "adaptive_max_pool2d"},
    {"lp_pool1d lp_pool2d", "pow avg_pool2d sign abs relu mul"},
    {"interpolate upsample",
     "upsample_nearest1d upsample_nearest2d upsample_nearest3d upsample_linear1d upsample_bilinear2d "
     "upsample_bicubic2d upsample_trilinear3d"},
    {"pad",
     "constant_pad_nd reflection_pad1d reflection_pad2d reflection_pad3d replication_pad1d replication_pad2d "
     "replication_pad3d"},
    {"unfold", "im2col"},
    {"fold", "col2im"},
    {"grid_sample", "grid_sampler_2d grid_sampler_3d"},
    {"affine_grid", "affine_grid_generator"},

    {"layer_norm", "native_layer_norm"},
    {"group_norm", "native_group_norm"},
    {"batch_norm instance_norm", "native_batch_norm"},
    {"rms_norm", "pow mean add rsqrt mul"},
    {"local_response_norm", "mul constant_pad_nd avg_pool3d add pow div"},
    {"normalize", "linalg_vector_norm clamp_min div"},
    {"cosine_similarity", "linalg_vector_norm clamp_min div mul sum"},
    {"pairwise_distance", "sub add norm"},
    {"pdist", "_pdist_forward"},

    {"dropout", "_npu_dropout"},
    {"dropout2d", "bernoulli div mul"},
    {"relu6", "hardtanh"},
    {"selu", "elu"},
    {"prelu", "_prelu_kernel"},
    {"rrelu", "rrelu_with_noise"},
    {"logsigmoid", "log_sigmoid_forward"},
    {"softsign", "abs add div"},
    {"tanhshrink", "tanh sub"},
    {"softmin", "neg _softmax"},
    {"gumbel_softmax", "exponential log neg add div _softmax"},

    {"cross_entropy", "_log_softmax nll_loss_forward nll_loss2d_forward"},
    {"nll_loss", "nll_loss_forward nll_loss2d_forward"},
    {"multilabel_margin_loss", "multilabel_margin_loss_forward"},
    {"multilabel_soft_margin_loss", "log_sigmoid_forward mul rsub neg add sum div mean"},
    {"poisson_nll_loss", "mul exp sub mean"},
    {"gaussian_nll_loss", "lt any clamp log sub pow div add mul mean"},
    {"hinge_embedding_loss", "fill sub clamp_min ne where add mean"},
    {"cosine_embedding_loss", "mul sum add sqrt div fill sub clamp_min eq where mean"},
    {"margin_ranking_loss", "sub neg mul add clamp_min mean"},
    {"triplet_margin_loss", "sub add norm clamp_min mean"},

    {"concat concatenate hstack vstack dstack", "cat"},
    {"tile", "repeat"},
    {"fliplr flipud", "flip"},
    {"take_along_dim", "remainder gather"},
    {"index_put", "_index_put_impl"},
    {"argwhere", "nonzero"},
    {"unique", "_unique2"},
    {"msort", "sort"},
    {"cummax", "_cummax_helper"},
    {"cummin", "_cummin_helper"},
    {"nanmean", "ne logical_not sum nansum div"},
    {"svd svdvals", "_linalg_svd"},
    {"clone contiguous", "copy"},
    {"to", "copy _npu_dtype_cast"},
    {"zeros zeros_like", "zero"},
    {"full full_like", "fill"},
    {"rand rand_like", "uniform"},
    {"randn randn_like", "normal"},
    {"randint", "random"},

    {"subtract diff", "sub"},
    {"divide true_divide", "div"},
    {"square", "pow"},
    {"negative", "neg"},
    {"absolute", "abs"},
    {"fix", "trunc"},
    {"clip", "clamp"},
    {"greater", "gt"},
    {"greater_equal", "ge"},
    {"less", "lt"},
    {"less_equal", "le"},
    {"not_equal", "ne"},
    {"arccos", "acos"},
    {"arcsin", "asin"},
    {"arctan", "atan"},
    {"arctan2", "atan2"},
    {"arccosh", "acosh"},
    {"arcsinh", "asinh"},
    {"arctanh", "atanh"},
};

std::vector<std::string> words_of(const char* text) {
  std::istringstream words(text);
  return {std::istream_iterator<std::string>(words), {}};
}

}  // namespace

std::map<std::string, std::vector<std::string>> pytorch_decompositions() {
  std::map<std::string, std::vector<std::string>> all;
  for (const auto& [functions, parts] : kDecompositions) {
    for (const std::string& function : words_of(functions)) all[function] = words_of(parts);
  }
  return all;
}

}  // namespace foothill::tools
