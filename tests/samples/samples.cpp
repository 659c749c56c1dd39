#include "samples/samples.h"

namespace foothill::test {
namespace {

using Numbers = std::vector<int64_t>;

SampleArgument of(Numbers numbers, aclDataType type = ACL_FLOAT) { return {std::move(numbers), type}; }
SampleArgument half(Numbers shape) { return of(std::move(shape), ACL_FLOAT16); }

Sample attention(bool paged) {
  const SampleArgument null{.null = true};
  const SampleArgument cache = paged ? half({7, 5, 32}) : half({2, 5, 32});
  std::vector arguments{half({2, 3, 64}),     cache,      cache,     half({1, 4, 3, 5}),
                        of({3, 5}, ACL_BOOL), of({3, 2}), of({5, 4})};
  arguments.resize(24, null);
  if (paged) arguments[14] = of({2, 1}, ACL_INT32);
  for (const int64_t number : {4, 1, 2, 1}) arguments.push_back(of({number}));
  arguments.push_back({.text = "BSH"});
  for (const int64_t number : {2, 0, 0, 5, 0, 1, 0, 0}) arguments.push_back(of({number}));
  arguments.insert(arguments.end(), {half({2, 3, 64}), of({2, 4, 3, 1})});
  return {"FusedInferAttentionScoreV2", arguments};
}

std::vector<Sample> make_samples() {
  const SampleArgument null{.null = true};
  const SampleArgument zero = of({0});
  const SampleArgument one = of({1});
  const SampleArgument two = of({2});
  const SampleArgument x = of({3, 4});
  const SampleArgument row = of({4});
  const SampleArgument column = of({3, 1});
  const SampleArgument index = of({3}, ACL_INT64);
  const SampleArgument image = of({2, 3, 6, 6});
  const SampleArgument as_float = of({ACL_FLOAT});
  return {
      {"Mm", {x, half({4, 5}), of({3, 5}), zero}},
      {"BatchMatMul", {of({1, 3, 4}), of({2, 4, 5}), of({2, 3, 5}), one}},
      {"Matmul", {of({2, 1, 3, 4}), of({6, 4, 5}), of({2, 6, 3, 5}), one}},
      {"Mv", {x, row, of({3}), zero}},
      {"TransMatmulWeight", {half({3, 4})}},
      {"WeightQuantBatchMatmulV2",
       {half({3, 64}), of({64, 5}, ACL_INT4), half({2, 5}), half({2, 5}), null, null, half({5}), of({32}),
        half({3, 5})}},
      {"WeightQuantBatchMatmulV2",
       {half({3, 64}), of({64, 1}, ACL_INT32), half({8}), null, null, null, null, zero, half({3, 8})}},
      attention(false),
      attention(true),
      {"RmsNorm", {x, row, one, x, column}},
      {"AddRmsNorm", {x, x, row, one, x, column, x}},
      {"LayerNorm", {x, row, row, row, one, x, column, column}},
      {"GroupNorm",
       {of({3, 4, 5}), row, row, of({3}), of({4}), of({5}), two, one, of({3, 4, 5}), of({3, 2}), of({3, 2})}},
      {"Softmax", {x, one, x}},
      {"SoftmaxCrossEntropyWithLogits", {x, x, of({3}), x}},
      {"SwiGlu", {x, one, of({3, 2})}},
      {"GeGluV3", {x, one, one, one, of({3, 2}), of({3, 2})}},
      {"RotaryPositionEmbedding", {of({2, 3, 5, 4}), of({1, 3, 1, 4}), of({1, 3, 1, 4}), zero, of({2, 3, 5, 4})}},
      {"ReduceSum", {x, zero, zero, as_float, row}},
      {"Mean", {x, one, one, as_float, column}},
      {"Norm", {x, of({3}), zero, zero, row}},
      {"Cumsum", {x, one, as_float, x}},
      {"ArgMax", {x, one, zero, index}},
      {"Argsort", {x, one, one, of({3, 4}, ACL_INT64)}},
      {"IndexSelect", {of({5, 4}), zero, index, x}},
      {"GatherV2", {x, one, of({2, 5}, ACL_INT32), of({3, 2, 5})}},
      {"IndexCopy", {of({5, 4}), zero, index, x, of({5, 4})}},
      {"InplaceIndexCopy", {of({5, 4}), zero, index, x}},
      {"IndexFillTensor", {x, one, of({0, 2, 3}), two, x}},
      {"InplaceIndexFillTensor", {x, one, of({-1, 0}), two}},
      {"Cat", {x, one, half({3, 4})}},
      {"Permute", {x, of({1, 0}), of({4, 3})}},
      {"Slice", {x, one, one, of({9}), two, of({3, 2})}},
      {"Repeat", {x, of({5, 1, 2}), of({5, 3, 8})}},
      {"RepeatInterleaveIntWithDim", {x, two, one, of({8}), of({3, 8})}},
      {"Roll", {x, of({1, -1}), of({0, 1}), x}},
      {"ConstantPadNd", {x, of({2, -1}), two, of({3, 5})}},
      {"ReflectionPad1d", {x, of({1, 2}), of({3, 7})}},
      {"Arange", {one, of({9}), two, row}},
      {"Tril", {x, one, x}},
      {"InplaceTril", {x, one}},
      {"Triu", {x, zero, x}},
      {"InplaceTriu", {x, zero}},
      {"TriangularSolve", {of({2, 3, 4}), of({3, 3}), one, zero, zero, of({2, 3, 4}), of({2, 3, 3})}},
      {"Convolution", {image, of({9, 1, 3, 3}), of({9}), one, one, one, zero, zero, of({3}), of({2, 9, 6, 6}), zero}},
      {"Convolution", {of({2, 3, 4}), of({3, 5, 3}), null, two, one, one, one, one, one, of({2, 5, 8}), zero}},
      {"Im2col", {image, of({2, 2}), of({1, 1}), of({1, 1}), of({2, 2}), of({2, 12, 16})}},
      {"AvgPool2d", {image, of({3}), two, one, one, zero, zero, zero, of({2, 3, 4, 4})}},
      {"MaxPool", {image, two, two, zero, one, one, zero, of({2, 3, 4, 4})}},
      {"UpsampleNearest2d", {image, of({5, 7}), of({2, 3, 5, 7})}},
  };
}

}  // namespace

const std::vector<Sample>& samples() {
  static const std::vector<Sample> all = make_samples();
  return all;
}

}  // namespace foothill::test
