"""The operators behind PyTorch's own functions, and those that llama.cpp calls."""

from accepted import accepts

accepts("LinalgQr Slogdet TriangularSolve", "COMPLEX DOUBLE FLOAT")

accepts("LinalgCholesky Svd", "DOUBLE FLOAT")
accepts("Complex Polar", "DOUBLE FLOAT", out="COMPLEX")
accepts("CtcLoss CtcLossBackward", "DOUBLE FLOAT", targets="INDICES")

accepts("ConstantPadNd Permute Repeat", "EVERY")
accepts("InplaceHardtanh", "EVERY", selfRef="NUMBERS")

accepts("AmpUpdateScale", "FLOAT", growthTracker="INT32", updatedGrowthTracker="INT32")

accepts(
    "AvgPool2d BatchMatMul ConvTbc ConvTbcBackward GeGluV3 Gemm Im2col Matmul MaxPool Mm Mv "
    "RotaryPositionEmbedding SoftmaxCrossEntropyWithLogits SwiGlu SwiGluGrad TransformBiasRescaleQkv",
    "FLOATS",
)
accepts("AddRmsNorm RmsNorm", "FLOATS", rstdOut="FLOAT")
accepts("ConvDepthwise2d Convolution", "FLOATS", optional="bias")
accepts("ConvolutionBackward", "FLOATS", optional="biasSizes gradInput gradWeight gradBias")
accepts(
    "FakeQuantPerChannelAffineCachemask FakeQuantPerTensorAffineCachemask",
    "FLOATS",
    zeroPoint="FLOATS INDICES",
    mask="BOOL",
)
accepts("FastLayerNorm LayerNorm", "FLOATS", optional="weight bias meanOut rstdOut")
accepts("FusedSgd", "FLOATS", gradScale="FLOAT", optional="momentumBufferList gradScale")
accepts("GRU", "FLOATS", batchSizes="INDICES", optional="hx batchSizes rOut zOut nOut hnOut hOut")
accepts("GRUBackward", "FLOATS", batchSizes="INDICES", optional="hx dy dh batchSizes")
accepts("GroupNorm", "FLOATS", optional="gamma beta")
accepts("GroupNormBackward", "FLOATS", optional="gamma gradInput gradGammaOut gradBetaOut")
accepts("LSTM", "FLOATS", batchSizes="INDICES", optional="hx batchSizes iOut jOut fOut oOut hOut cOut tanhCOut")
accepts("LayerNormBackward", "FLOATS", optional="weight bias gradInputOut gradWeightOut gradBiasOut")
accepts("LstmBackward", "FLOATS", batchSizes="INDICES", optional="hx dy dh dc batchSizes outputMask")
accepts("Norm", "FLOATS", pScalar="DOUBLE FLOAT INT64")
accepts("RmsNormGrad", "FLOATS", rstd="FLOAT")
accepts("RotaryPositionEmbeddingGrad", "FLOATS", optional="x dcosOut dsinOut")
accepts("RotaryPositionEmbeddingV2", "FLOATS", optional="rotate")
accepts("ScaledMaskedSoftmax", "FLOATS", mask="MASKS")
accepts("ThnnFusedLstmCell", "FLOATS", optional="inputBias hiddenBias")
accepts("ThnnFusedLstmCellBackward", "FLOATS", optional="gradHy gradCy gradBias")

accepts("IndexFillTensor InplaceIndexFillTensor", "FLOATS INDICES BOOL", value="EVERY")

accepts("Slice", "FLOATS INDICES MASKS INT8")

accepts("Roll", "FLOATS INDICES MASKS INT8 UINT32")

accepts("TransMatmulWeight", "FLOATS INT8")

accepts(
    "AdaptiveAvgPool2d AdaptiveAvgPool2dBackward AdaptiveAvgPool3d AdaptiveAvgPool3dBackward AffineGrid "
    "AvgPool2dBackward AvgPool3d AvgPool3dBackward BatchNormStats Cdist CdistBackward Frac GeluBackward "
    "GeluBackwardV2 Glu GluBackward GridSampler2D GridSampler3D HardsigmoidBackward HardswishBackward "
    "HardswishBackwardV2 Im2colBackward InplaceAcos InplaceAsin InplaceAtan "
    "InplaceErf InplaceErfc InplaceErfinv InplaceExp2 InplaceExpm1 InplaceFrac "
    "InplaceLog1p InplaceMish InplaceSinc "
    "Inverse KlDiv KlDivBackward KlDivTargetBackward "
    "LogSigmoid LogSigmoidForward LogSoftmax LogSoftmaxBackward LogitGrad Mish MishBackward "
    "MseLoss MseLossBackward NormalFloatFloat NormalFloatTensor NormalTensorFloat NormalTensorTensor Pdist "
    "Prelu PreluBackward ReflectionPad1dBackward ReflectionPad2dBackward ReflectionPad3dBackward "
    "ReplicationPad1dBackward ReplicationPad2dBackward ReplicationPad3dBackward SigmoidBackward "
    "SiluBackward SimThreadExponential SmoothL1Loss SmoothL1LossBackward SoftMarginLoss SoftMarginLossBackward"
    " Softmax SoftmaxBackward Std StdMeanCorrection TanhBackward UpsampleBicubic2d UpsampleBicubic2dAA "
    "UpsampleBicubic2dAAGrad UpsampleBicubic2dBackward UpsampleBilinear2d UpsampleBilinear2dAA "
    "UpsampleBilinear2dAABackward UpsampleBilinear2dBackward UpsampleBilinear2dBackwardV2 UpsampleLinear1d "
    "UpsampleLinear1dBackward UpsampleNearest1dBackward UpsampleNearest2dBackward UpsampleNearest3dBackward "
    "UpsampleNearestExact1dBackward UpsampleNearestExact2dBackward UpsampleNearestExact3dBackward "
    "UpsampleTrilinear3d UpsampleTrilinear3dBackward VarCorrection VarMean",
    "FLOATS_AND_DOUBLE",
)
accepts(
    "AdaptiveMaxPool2d AdaptiveMaxPool2dBackward AdaptiveMaxPool3d AdaptiveMaxPool3dBackward "
    "EmbeddingDenseBackward EmbeddingRenorm MaxPool2dWithIndicesBackward MaxPool3dWithArgmaxBackward",
    "FLOATS_AND_DOUBLE",
    indices="INDICES",
)
accepts("BatchNorm", "FLOATS_AND_DOUBLE", optional="weight bias runningMean runningVar")
accepts(
    "BatchNormBackward",
    "FLOATS_AND_DOUBLE",
    optional="weight runningMean runningVar saveMean saveInvstd gradInput gradWeight gradBias",
)
accepts("BatchNormElemt", "FLOATS_AND_DOUBLE", optional="weight bias")
accepts("BatchNormElemtBackward", "FLOATS_AND_DOUBLE", counter="REAL", optional="weight")
accepts("BatchNormGatherStatsWithCounts", "FLOATS_AND_DOUBLE", counts="REAL", optional="runningMean runningVar")
accepts("BatchNormReduceBackward", "FLOATS_AND_DOUBLE", optional="weight sumDy sumDyXmu gradWeight gradBias")
accepts("BinaryCrossEntropy BinaryCrossEntropyBackward", "FLOATS_AND_DOUBLE", optional="weight")
accepts(
    "BinaryCrossEntropyWithLogits BinaryCrossEntropyWithLogitsBackward",
    "FLOATS_AND_DOUBLE",
    optional="weight posWeight",
)
accepts("Celu InplaceCelu", "FLOATS_AND_DOUBLE", alpha="REAL")
accepts("DropoutDoMask", "USUAL", mask="UINT8")
accepts("DropoutGenMaskV2", "FLOATS_AND_DOUBLE", out="UINT8")
accepts("RoundDecimals InplaceRoundDecimals", "FLOATS_AND_DOUBLE INDICES")
accepts("ReflectionPad1d", "USUAL")
accepts("EluBackward", "FLOATS_AND_DOUBLE", alpha="REAL", scale="REAL", inputScale="REAL")
accepts("GridSampler2DBackward GridSampler3DBackward", "FLOATS_AND_DOUBLE", optional="inputGrad gridGrad")
accepts("Hardshrink HardshrinkBackward Softshrink SoftshrinkBackward", "FLOATS_AND_DOUBLE", lambd="REAL")
accepts("HardtanhBackward", "FLOATS_AND_DOUBLE", min="REAL", max="REAL")
accepts("InplaceAtan2 InplaceXLogYScalarOther InplaceXLogYTensor", "FLOATS_AND_DOUBLE", other="REAL")
accepts("InplaceRReluWithNoise RReluWithNoise", "FLOATS_AND_DOUBLE", lower="REAL", upper="REAL")
accepts("L1LossBackward", "FLOATS_AND_DOUBLE", target="FLOATS_AND_DOUBLE INT64")
accepts("LeakyReluBackward", "FLOATS_AND_DOUBLE", negativeSlope="REAL")
accepts("LogSigmoidBackward", "FLOATS_AND_DOUBLE", optional="buffer")
accepts("MaskedScale", "FLOATS_AND_DOUBLE", mask="REAL")
accepts("MaxPool2dWithMaskBackward", "FLOATS_AND_DOUBLE", indices="INT8")
accepts("MultilabelMarginLoss", "FLOATS_AND_DOUBLE", target="INDICES")
accepts("Multinomial", "FLOATS_AND_DOUBLE", out="INT64")
accepts("NLLLoss NLLLoss2d NLLLoss2dBackward NLLLossBackward", "FLOATS_AND_DOUBLE", target="INDICES UINT8")
accepts("Renorm", "FLOATS_AND_DOUBLE", p="REAL", maxNorm="REAL")
accepts("RepeatInterleaveGrad", "FLOATS_AND_DOUBLE", repeats="INDICES")
accepts("SoftplusBackward", "FLOATS_AND_DOUBLE", beta="REAL", threshold="REAL")
accepts("ThresholdBackward", "FLOATS_AND_DOUBLE", threshold="REAL")

accepts(
    "InplaceAcosh InplaceAsinh InplaceAtanh InplaceCosh InplaceLog10 InplaceLog2 InplaceSinh InplaceTan",
    "FLOATS_AND_DOUBLE COMPLEX",
)
accepts("LinalgVectorNorm", "FLOATS_AND_DOUBLE COMPLEX", ord="REAL", out="FLOATS_AND_DOUBLE")

accepts("L1Loss", "FLOATS_AND_DOUBLE INT64")

accepts("AddRelu InplaceAddRelu", "FLOATS_AND_DOUBLE INDICES", alpha="REAL")

accepts(
    "UpsampleNearest1d UpsampleNearest1dV2 UpsampleNearest2d UpsampleNearest2dV2 UpsampleNearest3d "
    "UpsampleNearestExact1d UpsampleNearestExact2d UpsampleNearestExact3d",
    "FLOATS_AND_DOUBLE UINT8",
)

accepts(
    "WeightQuantBatchMatmulV2 WeightQuantBatchMatmulV3",
    "HALVES",
    weight="INT32 INT4 INT8",
    quantScale="FLOAT INT64 UINT64",
    quantOffset="FLOAT",
    bias="FLOAT FLOAT16",
    y="HALVES INT8",
    optional="antiquantOffset quantScale quantOffset bias",
)

accepts("RepeatInterleaveTensor", "INDICES")
accepts(
    "EmbeddingBag",
    "INDICES",
    weight="FLOATS_AND_DOUBLE",
    perSampleWeights="FLOATS_AND_DOUBLE",
    output="FLOATS_AND_DOUBLE",
    optional="perSampleWeights",
)

accepts("DropoutGenMaskV2Tensor", "INT64", probDataType="FLOATS_AND_DOUBLE", out="UINT8")
accepts("InplaceUniformTensor", "INT64", selfRef="NUMBERS")
accepts("InplaceNormalTensor InplaceRandomTensor InplaceRandomWithoutFromToTensor", "INT64", selfRef="REAL")
accepts("MultinomialTensor", "INT64", self="FLOATS_AND_DOUBLE")

accepts("Gcd LeftShift LeftShifts RightShift", "INTEGERS")
accepts("Bincount", "INTEGERS", weights="REAL", out="INDICES DOUBLE FLOAT", optional="weights")

accepts(
    "BitwiseAndScalar BitwiseAndTensor BitwiseNot BitwiseOrScalar BitwiseOrTensor BitwiseXorScalar "
    "BitwiseXorTensor InplaceBitwiseAndScalar InplaceBitwiseAndTensor InplaceBitwiseOrScalar "
    "InplaceBitwiseOrTensor InplaceBitwiseXorScalar InplaceBitwiseXorTensor",
    "INTEGERS BOOL",
)

accepts("Argsort", "INTEGERS FLOATS", out="INT64")

accepts("RepeatInterleaveIntWithDim", "INTEGERS FLOATS BOOL")

accepts("Histc InplaceUniform Randperm", "NUMBERS")
accepts("ArgMax ArgMin", "NUMBERS", out="INDICES")
accepts("Hardtanh", "NUMBERS", clipValueMin="EVERY", clipValueMax="EVERY")
accepts("MaxPool2dWithIndices MaxPool3dWithArgmax MaxUnpool2d MaxUnpool3d", "NUMBERS", indices="INDICES")
accepts("MaxPool2dWithMask", "NUMBERS", indices="INT8")

accepts("Dot LinalgCross Mean", "NUMBERS COMPLEX")
accepts("Addbmm Addmm Baddbmm InplaceAddmm", "NUMBERS COMPLEX", beta="USUAL", alpha="USUAL")
accepts("Addmv", "NUMBERS COMPLEX", alpha="USUAL", beta="USUAL")
accepts("Cumsum", "NUMBERS COMPLEX", self="USUAL")

accepts(
    "Amax Amin Aminmax AminmaxAll AminmaxDim ChunkCat DivMod DivMods FloorDivide FloorDivides FmodScalar "
    "FmodTensor InplaceDivMod InplaceDivMods InplaceFloorDivide InplaceFloorDivides InplaceFmodScalar "
    "InplaceFmodTensor InplaceNanToNum InplaceRandom InplaceRandomWithoutFromTo InplaceRemainderTensorScalar "
    "InplaceRemainderTensorTensor Max Median Min NanMedian NanToNum Range ReduceNansum "
    "RemainderScalarTensor RemainderTensorScalar RemainderTensorTensor InplaceNormal LogAddExp",
    "REAL",
)
accepts(
    "Acos Asin Atan Atan2 Erf Erfc Erfinv Exp2 Expm1 Log1p LogAddExp2 LogSumExp Logit Sinc "
    "XLogYScalarOther XLogYScalarSelf XLogYTensor",
    "REAL",
    out="FLOATS_AND_DOUBLE",
)
accepts("Arange", "REAL", out="FLOATS_AND_DOUBLE INDICES")
accepts("Bucketize", "REAL", out="INDICES")
accepts("Cummax Cummin Kthvalue MedianDim NanMedianDim Sort Topk", "REAL", indicesOut="INDICES")
accepts("Equal IsClose IsFinite IsInScalarTensor IsInTensorScalar IsNegInf IsPosInf Signbit", "REAL", out="BOOL")
accepts("InplaceBernoulli InplaceBernoulliTensor", "REAL", prob="FLOATS_AND_DOUBLE")
accepts("InplaceRenorm", "REAL", selfRef="FLOATS_AND_DOUBLE")
accepts("InplaceScatterReduce ScatterReduce", "REAL", index="INDICES")
accepts("LogSpace", "REAL", out="NUMBERS")
accepts("MaxDim MinDim", "REAL", indices="INDICES")
accepts("OneHot", "REAL", self="INTEGERS")
accepts("SearchSorted SearchSorteds", "REAL", sorter="INDICES", out="INDICES", optional="sorter")
accepts("Unique", "REAL", inverseOut="INT64")
accepts("Unique2 UniqueConsecutive UniqueDim", "REAL", inverseOut="INT64", countsOut="INT64")

accepts("Cat", "REAL COMPLEX64")

accepts("InplaceTril InplaceTriu Tril Triu", "REAL WIDE_UNSIGNED")

accepts("DropoutGenMask", "UINT8")

accepts(
    "AddV3 Addr ChannelShuffle Expand Eye Flip Index IndexPutImpl InplaceAddr InplaceFillDiagonal "
    "InplaceFillTensor InplaceLogicalAnd InplaceLogicalOr Linspace LogicalAnd LogicalOr LogicalXor Prod ProdDim "
    "ReduceSum ReflectionPad2d ReflectionPad3d RepeatInterleaveInt ReplicationPad1d ReplicationPad2d "
    "ReplicationPad3d SliceV2 SplitTensor SplitWithSize Stack UnfoldGrad",
    "USUAL",
)
accepts("Acosh Asinh Atanh Cosh Log10 Log2 Sinh Tan", "USUAL", out="FLOATS_AND_DOUBLE COMPLEX")
accepts("All Any", "USUAL", out="MASKS")
accepts("AngleV2", "USUAL", out="FLOATS_AND_DOUBLE")
accepts("Cumprod", "USUAL", dim="INT64")
accepts("Embedding", "USUAL", indices="INDICES")
accepts(
    "Gather GatherV2 IndexAdd IndexCopy IndexFill IndexSelect InplaceIndexCopy InplaceIndexFill InplacePut "
    "InplaceScatter InplaceScatterValue Scatter ScatterAdd ScatterValue Take",
    "USUAL",
    index="INDICES",
)
accepts("InplaceMaskedFillTensor", "USUAL", mask="BOOL", value="EVERY")
accepts("InplaceMaskedScatter MaskedSelect", "USUAL", mask="MASKS")
accepts("Trace", "USUAL", out="NUMBERS COMPLEX")
accepts("Nonzero NonzeroV2", "USUAL", out="INT64")
accepts("RepeatInterleave RepeatInterleaveWithDim", "USUAL", repeats="INDICES")
