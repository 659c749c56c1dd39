// One small call of each operator, as plain as can be: a card that refuses it should refuse it for its type alone.
//
// A line names operators, and then says what differs from the defaults. An indented line continues the one before.
// An in-place form has the line of its operator, and an element-wise operator may need no line.
//
//   [4,16]           the shape of each tensor that is given none
//   <Softmax         the operator whose call `@` refers to
//   x,y[2,8]:BOOL=1..4?   for the parameters x and y: a shape, a type, values and a `?`, each of which may be left out
//
//   [2,8;4,8]        the shapes of a list's members. By default it has two.
//   :FLOAT           a type, or one of the words in Typing
//   =1..4            numbers that are spread evenly over the range, shuffled
//   =1,2,3           these numbers, again and again. Also an array, an option or a text.
//   =@out            the shape and contents that `out` has after the call of the `<` operator. `@` alone keeps the
//   name. ?                an output that is not compared, since it is random or its layout is Foothill's own
//
// An optional parameter is null unless it is named. The line `*` has defaults for the others, by name. Beyond those an
// option is 0, a scalar is 2, a tensor holds numbers from -2 to 2 (whole ones from -8 to 8), and types are as
// type_of() in call.cpp chooses them.
#include "recipes.h"

namespace foothill::probe {

const std::string_view kTable = R"(
* cubeMathType=1 dim,dims=1 reduction=1 eps,epsilon=0.00001 momentum=0.125 seed=7 seedTensor[1]=7 offsetTensor[1]=0
  kernelSize=2,2 stride,strides=2,2 padding,paddings=0,0 dilation=1,1 scalesD,scalesH,scalesW=2

# Element-wise
Acos,Asin,Atanh,Erfinv,ForeachAcos,ForeachAsin self,x=-0.9..0.9
Acosh self=1..5
Log,Log10,Log1p,Log2,Sqrt,Rsqrt,Reciprocal self=0.25..4
ForeachLog,ForeachLog10,ForeachLog1p,ForeachLog2,ForeachSqrt,ForeachReciprocal x=0.25..4
Tan,ForeachTan self,x=-1..1
Logit,LogitGrad self=0.125..0.875 eps=0.0625
DivMod,FloorDivide,FmodTensor,RemainderTensorTensor,RemainderScalarTensor,XLogYTensor,XLogYScalarSelf other=1,2,4
  mode=2
Div other=1,2,4 out:floating
Divs out:floating
DivMods mode=2
Addcdiv,ForeachDivList,ForeachAddcdivScalar,ForeachAddcdivScalarV2,ForeachAddcdivScalarList tensor2,x2,x3=1,2,4
PowTensorTensor,PowScalarTensor,ForeachPowList,ForeachPowScalarAndTensor exponent,x2,x=0,1,2 x1=1..3
LeftShift,RightShift other=0,1,2
Clamp,Hardtanh,HardtanhBackward clipValueMin,min=0 clipValueMax,max=1
ClampMin,ClampMax clipValueMin,clipValueMax=1
ClampTensor clipValueMin=0 clipValueMax=1
Hardshrink,HardshrinkBackward,Softshrink,SoftshrinkBackward lambd=0.5
Threshold,ThresholdBackward threshold=1
Softplus,SoftplusBackward beta=1 threshold=20
LeakyRelu,LeakyReluBackward negativeSlope=0.125
Lerps,ForeachLerpScalar weight=0.25
GeluV2 approximate=1
GeluBackwardV2 approximate=tanh
EqScalar,NeScalar,GeScalar,GtScalar,LeScalar,LtScalar self=0,1,2,3 out:BOOL
EqTensor,NeTensor,GeTensor,GtTensor,LeTensor,LtTensor,LogicalAnd,LogicalOr,LogicalXor,LogicalNot self=0,1,2 other=0,1
  out:BOOL
IsClose self=0,1,2 other=0,1 rtol=0.00001 atol=0.00000001
Equal self,other=0,1,2 out[1]
Cast dtype,out:FLOAT
MaskedScale mask:UINT8=0,1 scale=2
NanToNum posinf=100 neginf=-100
InplaceFillTensor,InplaceMaskedFillTensor value[]
ForeachRoundOffNumber,ForeachRoundOffNumberV2 roundMode:INT8=1
ForeachNonFiniteCheckAndUnscale foundInf[1]=0 invScale[1]=0.5
ForeachNorm scalar:FLOAT=2 out[1;1]
AngleV2 out:inexact
Abs out:real
Complex,Polar out:complex abs=0.25..2
RoundDecimals decimals=1
Prelu,PreluBackward weight,gradWeight[16]
LogSigmoidForward buffer?
LogSigmoidBackward <LogSigmoidForward self,buffer=@
Glu,SwiGlu out[4,8]
GluBackward,SwiGluGrad gradOut,yGrad[4,8]
GeGluV3 approximate=1 out[4,8] outGelu[4,8]?

# Reductions
All,Any self[4,2]=0,0,0,1,1,1 out[4]
Amax,Amin,Aminmax,AminmaxDim,LogSumExp,Std,VarCorrection,VarMean,StdMeanCorrection [4] self[4,16] correction=1
Max,Min,AminmaxAll,Median,NanMedian [] self[4,16]
ArgMax,ArgMin,MaxDim,MinDim,MedianDim,NanMedianDim,Kthvalue [4] self[4,16]=1..64 k=3
ReduceSum,ReduceNansum dtype:summed out[4]:summed
Mean dtype:floating out[4]:floating
Prod self=0.5..1.5 dtype:summed out[]:summed
ProdDim self=0.5..1.5 dtype:summed out[4]:summed
Cumsum dtype,out:summed
Cumprod self=0.5..1.5 dim:INT64=1 dtype,out:summed
Cummax,Cummin,Sort,Argsort self=1..64 stable=1
Topk [4,3] self[4,16]=1..64 k=3 largest,sorted=1
Norm pScalar:DOUBLE out[4]
LinalgVectorNorm ord:DOUBLE out[4]:real
Renorm p,maxNorm:DOUBLE
Trace self[8,8] out[]:summed
Histc self=0.25..3.75 bins=4 min=0 max=4 out[4]
Bincount self[16]=0..7 minlength=8 out[8]:INT64
Bucketize boundaries[4]=0,1,2,3
SearchSorted sortedSequence[4]=0,1,2,3
SearchSorteds sortedSequence[4]=0,1,2,3 out[]
IsInScalarTensor testElements=0,1,2 out[]
IsInTensorScalar element=0,1,2
Cdist x1[2,4,8] x2[2,3,8] p=2 computeMode=2 out[2,4,3]
CdistBackward <Cdist grad[2,4,3] x1,x2=@ cdist=@out p=2 out[2,4,8]
Pdist p=2 out[6]

# Softmaxes and norms
SoftmaxBackward <Softmax output=@out
LogSoftmaxBackward <LogSoftmax output=@out
ScaledMaskedSoftmax [1,1,32,32] mask=0,0,1 scale=0.5
LayerNorm,FastLayerNorm normalizedShape=16 weight,bias[16] meanOut,rstdOut[4,1]:statistic
LayerNormBackward <LayerNorm input,weight,bias=@ normalizedShape=16 mean:statistic=@meanOut rstd:statistic=@rstdOut
  outputMask=1,1,1 gradInputOut gradWeightOut,gradBiasOut[16]:statistic
RmsNorm,AddRmsNorm gamma[16] rstdOut[4,1]
RmsNormGrad <RmsNorm x,gamma=@ rstd=@rstdOut dgammaOut[16]:statistic
GroupNorm [2,4,4,4] gamma,beta[4] N=2 C=4 HxW=16 group=2 meanOut,rstdOut[2,2]
GroupNormBackward <GroupNorm [2,4,4,4] input=@self mean=@meanOut rstd=@rstdOut gamma=@ N=2 C=4 HxW=16 group=2
  outputMask=1,1,1 gradInput gradGammaOut,gradBetaOut[4]
BatchNorm [4] input,output[2,4,4,4] weight,bias,runningMean:statistic runningVar:statistic=0.5..2 training=1
  saveMean:statistic saveInvstd:statistic?
BatchNormBackward [4] gradOut,input,gradInput[2,4,4,4] weight,runningMean,gradWeight,gradBias:statistic
  runningVar,saveInvstd:statistic=0.5..2 saveMean:statistic outputMask=1,1,1
BatchNormStats input[2,4,4,4] mean,invstd[4]:statistic
BatchNormElemt [4] input,output[2,4,4,4] weight,bias,mean:statistic invstd:statistic=0.5..2
BatchNormElemtBackward [4] gradOut,input,gradInput[2,4,4,4] mean,weight,sumDy,sumDyXmu:statistic invstd:statistic=0.5..2
  counter[1]:INT32=32
BatchNormReduceBackward [4] gradOut,input[2,4,4,4] mean,weight,sumDy,sumDyXmu,gradWeight,gradBias:statistic
  invstd:statistic=0.5..2 inputG,weightG,biasG=1
BatchNormGatherStatsWithCounts [4] input[2,4,4,4] mean[2,4]:statistic invstd[2,4]:statistic=0.5..2
  counts[2]:statistic=32 runningMean,meanAll,invstdAll:statistic runningVar:statistic=0.5..2

# Products and factorizations
Mm,Matmul,Addmm,InplaceAddmm,Gemm [16,16] alpha,beta=1
BatchMatMul,Baddbmm [2,16,16]
Addbmm [16,16] batch1,batch2[2,16,16]
Mv self[16,16] vec,out[16]
Addmv [16] mat[16,16]
Addr vec1[4] vec2[16]
Dot [16] out[]
LinalgCross [4,3]
WeightQuantBatchMatmulV2 x,y[16,64] weight[64,64]:INT8 antiquantScale[1,64]=0.125..0.25
TransMatmulWeight mmWeightRef[32,32]?
Inverse,LinalgCholesky [3,3] self=4,1,0,1,4,1,0,1,4
Slogdet self[3,3]=4,1,0,1,4,1,0,1,4 signOut,logOut[]
TriangularSolve [3,2] A[3,3]=4,1,2,0,4,1,0,0,4 upper=1 mOut[3,3]?
# The signs of their vectors are free.
LinalgQr [4,4] Q,R?
Svd [4,4] computeUV=1 sigma[4]:real u,v?

# Attention and recurrent networks
FlashAttentionScore [1,2,16,64] scaleValue=0.125 keepProb=1 preTokens,nextTokens=2147483647 headNum=2 inputLayout=BNSD
  softmaxMaxOut,softmaxSumOut[1,2,16,8] softmaxOutOut[0]
FlashAttentionScoreGrad <FlashAttentionScore [1,2,16,64] query,value=@ keyIn=@key softmaxMax=@softmaxMaxOut
  softmaxSum=@softmaxSumOut attentionIn=@attentionOutOut scaleValue=0.125 keepProb=1 preTokens,nextTokens=2147483647
  headNum=2 inputLayout=BNSD dpseOut[0]
FlashAttentionVarLenScore [16,2,64] actualSeqQLen,actualSeqKvLen=8,16 scaleValue=0.125 keepProb=1
  preTokens,nextTokens=2147483647 headNum=2 inputLayout=TND softmaxMaxOut,softmaxSumOut[16,2,8]? softmaxOutOut[0]
FlashAttentionUnpaddingScoreGrad <FlashAttentionVarLenScore [16,2,64] query,value=@ keyIn=@key softmaxMax=@softmaxMaxOut
  softmaxSum=@softmaxSumOut attentionIn=@attentionOutOut actualSeqQLen,actualSeqKvLen=8,16 scaleValue=0.125 keepProb=1
  preTokens,nextTokens=2147483647 headNum=2 inputLayout=TND dqOut,dkOut,dvOut? dpseOut[0]
FusedInferAttentionScoreV2,FusedInferAttentionScoreV3 [1,2,16,64] key,value[1,2,16,64] numHeads,numKeyValueHeads=2
  scaleValue=0.125 preTokens,nextTokens=2147483647 inputLayout=BNSD
RotaryPositionEmbedding,RotaryPositionEmbeddingV2 [1,4,2,64] cos,sin[1,4,1,64]
RotaryPositionEmbeddingGrad [1,4,2,64] x cos,sin,dcosOut,dsinOut[1,4,1,64]
TransformBiasRescaleQkv [2,2,4,16] qkv[2,4,96] qkvBias[96] numHeads=2
LSTM [3,2,16] params[64,16;64,16;64;64]=-0.25..0.25 hx[1,2,16;1,2,16] hasBiases,numLayers,train=1 hy,cy[1,2,16]
  iOut,jOut,fOut,oOut,hOut,cOut,tanhCOut[3,2,16]?
LstmBackward <LSTM [1,2,16] input,hx,params=@ dy,dxOut[3,2,16] dh,dc i=@iOut j=@jOut f=@fOut o=@oOut h=@hOut c=@cOut
  tanhc=@tanhCOut hasBiases,numLayers,train=1 dparamsOut[64,16;64,16;64;64]
GRU [3,2,16] params[48,16;48,16;48;48]=-0.25..0.25 hx,hy[1,2,16] hasBiases,numLayers,train=1
  rOut,zOut,nOut,hnOut,hOut[3,2,16]?
GRUBackward <GRU [1,2,16] input,hx,params=@ dy,dxOut[3,2,16] dh r=@rOut z=@zOut n=@nOut hn=@hnOut h=@hOut
  hasBiases,numLayers=1 dparamsOut[48,16;48,16;48;48]
ThnnFusedLstmCell [2,16] inputGates,hiddenGates[2,64] inputBias,hiddenBias[64] storageOut[2,64]?
ThnnFusedLstmCellBackward <ThnnFusedLstmCell [2,16] gradHy,gradCy cx=@ cy=@cyOut storage=@storageOut hasBias=1
  gradGates[2,64] gradBias[64]

# Convolutions and pools
Convolution input[1,4,6,6] weight[4,4,2,2] bias[4] outputPadding=0,0 groups=1 output[1,4,3,3]
ConvDepthwise2d self[1,4,6,6] weight[4,1,2,2] bias[4] out[1,4,3,3]
ConvolutionBackward gradOutput[1,4,3,3] input,gradInput[1,4,6,6] weight,gradWeight[4,4,2,2] biasSizes=4
  outputPadding=0,0 groups=1 outputMask=1,1,1 gradBias[4]
ConvTbc self[6,2,4] weight[3,4,4] bias[4] output[4,2,4]
ConvTbcBackward self[4,2,4] input,gradInput[6,2,4] weight,gradWeight[3,4,4] bias,gradBias[4]
Im2col self[1,2,4,4] out[1,8,4]
Im2colBackward gradOutput[1,8,4] inputSize=4,4 out[1,2,4,4]
AvgPool2d,AdaptiveAvgPool2d,AdaptiveMaxPool2d [1,2,2,2] self[1,2,4,4]=1..32 outputSize=2,2 countIncludePad=1
MaxPool2dWithIndices [1,2,2,2] self[1,2,4,4]=1..32 indices:INT32
MaxPool self[1,2,4,4] kernelShape=2,2 pads=0,0 dilations=1,1 out[1,2,2,2]
MaxPool2dWithMask self[1,2,4,4] out[1,2,2,2] indices[1,2,4,64]?
AvgPool2dBackward,AdaptiveAvgPool2dBackward [1,2,4,4] gradOutput[1,2,2,2] countIncludePad=1
AdaptiveMaxPool2dBackward <AdaptiveMaxPool2d [1,2,4,4] gradOutput[1,2,2,2] self,indices=@
MaxPool2dWithIndicesBackward <MaxPool2dWithIndices [1,2,4,4] gradOutput[1,2,2,2] self=@ indices:INT32=@
MaxPool2dWithMaskBackward [1,2,4,4] gradOutput[1,2,2,2] indices[1,2,4,64]=0 gradInput?
MaxUnpool2d [1,2,2,2] indices=0,3,9,14 outputSize=4,4 out[1,2,4,4]
AvgPool3d,AdaptiveAvgPool3d [1,1,2,2,2] self[1,1,4,4,4] kernelSize,stride,outputSize=2,2,2 padding=0,0,0
  countIncludePad=1
AdaptiveMaxPool3d,MaxPool3dWithArgmax [1,1,2,2,2] self[1,1,4,4,4]=1..64 kernelSize,stride,outputSize=2,2,2 padding=0,0,0
  dilation=1,1,1 indices:INT32
AvgPool3dBackward,AdaptiveAvgPool3dBackward [1,1,4,4,4] gradOutput[1,1,2,2,2] kernelSize,stride=2,2,2 padding=0,0,0
  countIncludePad=1
AdaptiveMaxPool3dBackward,MaxPool3dWithArgmaxBackward <MaxPool3dWithArgmax [1,1,4,4,4] gradOutput[1,1,2,2,2] self=@
  indices:INT32=@ kernelSize,stride=2,2,2 padding=0,0,0 dilation=1,1,1
MaxUnpool3d [1,1,2,2,2] indices=0,3,9,14,32,35,41,62 outputSize=4,4,4 stride=2,2,2 padding=0,0,0 out[1,1,4,4,4]

# Resampling
UpsampleLinear1d,UpsampleNearest1d,UpsampleNearest1dV2,UpsampleNearestExact1d self[1,2,4] outputSize=8 out[1,2,8]
UpsampleLinear1dBackward,UpsampleNearest1dBackward,UpsampleNearestExact1dBackward gradOutput[1,2,8] outputSize=8
  inputSize=1,2,4 gradInput[1,2,4]
UpsampleBicubic2d,UpsampleBicubic2dAA,UpsampleBilinear2d,UpsampleBilinear2dAA,UpsampleNearest2d,UpsampleNearest2dV2,
  UpsampleNearestExact2d self[1,2,4,4] outputSize=8,8 out[1,2,8,8]
UpsampleBicubic2dBackward,UpsampleBicubic2dAAGrad,UpsampleBilinear2dBackward,UpsampleBilinear2dBackwardV2,
  UpsampleBilinear2dAABackward,UpsampleNearest2dBackward,UpsampleNearestExact2dBackward gradOutput[1,2,8,8]
  outputSize=8,8 inputSize=1,2,4,4 gradInput[1,2,4,4]
UpsampleTrilinear3d,UpsampleNearest3d,UpsampleNearestExact3d self[1,2,2,2,2] outputSize=4,4,4 out[1,2,4,4,4]
UpsampleTrilinear3dBackward,UpsampleNearest3dBackward,UpsampleNearestExact3dBackward gradOutput[1,2,4,4,4]
  outputSize=4,4,4 inputSize=1,2,2,2,2 gradInput[1,2,2,2,2]
AffineGrid theta[1,2,3] size=1,1,4,4 out[1,4,4,2]
GridSampler2D,GridSampler2DBackward [1,2,4,4] grid[1,4,4,2]=-1..1 outputMask=1,1 inputGrad gridGrad[1,4,4,2]
GridSampler3D,GridSampler3DBackward [1,2,2,2,2] grid[1,2,2,2,3]=-1..1 outputMask=1,1 inputGrad gridGrad[1,2,2,2,3]

# Shapes
Cat dim=0 out[8,16]
Stack dim=0 out[2,4,16]
ChunkCat dim=0 numChunks=2 out[2,64]
SplitTensor,SplitWithSize splitSections=8 splitSize=8,8 out[4,8;4,8]
Slice start=4 end=12 step=1 out[4,8]
SliceV2 starts=4 ends=12 axes,steps=1 out[4,8]
Permute dims=1,0 out[16,4]
Expand self[1,16] size=4,16
Repeat repeats=2,1 out[8,16]
Roll shifts=3
ChannelShuffle [1,4,4,4] groups=2
UnfoldGrad gradOut[4,4,4] inputSizes=4,16 size,step=4
RepeatInterleave self[4] repeats[4]=1,2,3,2 outputSize=8 out[8]
RepeatInterleaveWithDim repeats[4]=1,2,3,2 dim=0 outputSize=8 out[8,16]
RepeatInterleaveInt repeats=2 outputSize=128 out[128]
RepeatInterleaveIntWithDim repeats=2 dim=0 outputSize=8 out[8,16]
RepeatInterleaveTensor repeats[4]=1,2,3,2 outputSize=8 out[8]:same
RepeatInterleaveGrad yGrad[8,16] repeats[4]=1,2,3,2
ConstantPadNd pad=1,1 out[4,18]
ReflectionPad1d,ReplicationPad1d self[1,2,4] padding=1,1 out[1,2,6]
ReflectionPad2d,ReplicationPad2d self[1,2,4,4] padding=1,1,1,1 out[1,2,6,6]
ReflectionPad3d,ReplicationPad3d self[1,1,3,3,3] padding=1,1,1,1,1,1 out[1,1,5,5,5]
ReflectionPad1dBackward,ReplicationPad1dBackward [1,2,4] gradOutput[1,2,6] padding=1,1
ReflectionPad2dBackward,ReplicationPad2dBackward [1,2,4,4] gradOutput[1,2,6,6] padding=1,1,1,1
ReflectionPad3dBackward,ReplicationPad3dBackward [1,1,3,3,3] gradOutput[1,1,5,5,5] padding=1,1,1,1,1,1
Arange start=0 end=16 step=1 out[16]
Range start:INT64=0 end:INT64=15 step:INT64=1 out[16]
Linspace start=0 end=15 steps=16 out[16]
LogSpace start=0 end=3 steps=4 base=2 out[4]
Eye n=4 m=16
OneHot self[4]=0..15 numClasses=16 onValue[1]:INT64=1 offValue[1]:INT64=0 axis=-1 out:INT64

# Indices
Gather index,out[4,4] index=0..15
GatherV2,IndexSelect index[4]=0..15 out[4,4]
Take index[8]=0..63 out[8]
Index indices[2]:INT64=3,1 out[2,16]
IndexPutImpl indices[2]:INT64=3,1 values[2,16]
IndexAdd,IndexCopy index[4]=0..15 source[4,4]
IndexFill index[4]=0..15
IndexFillTensor index=1,5
InplacePut index[8]=0..63 source[8]
InplaceMaskedScatter source[64]
Scatter,ScatterAdd,ScatterValue,ScatterReduce index,src[4,4] index=0..15 includeSelf=1
MaskedSelect out[64]
Nonzero self=0,1,2 out[64,2]
NonzeroV2 self=0,1,2 out[2,64]
Unique,Unique2,UniqueConsecutive,UniqueDim [16] self=3,1,1,0,2 sorted,returnInverse,returnCounts=1 dim=0
Embedding weight[8,16] indices[4]=0..7
EmbeddingDenseBackward indices[4]=1,5,1,6 numWeights=8 paddingIdx=-1 out[8,16]
EmbeddingRenorm indices[2]=3,1 maxNorm=1 normType=2
EmbeddingBag weight[8,16] indices[4]=0..7 offsets[2]=0,2 mode=1 paddingIdx=-1 output[2,16] offset2bag[4]?
  bagSize,maxIndices[2]?

# Losses
MseLoss,L1Loss,SmoothL1Loss out[] beta=1
MseLossBackward,L1LossBackward,SmoothL1LossBackward gradOutput[] beta=1
SoftMarginLoss target=-1,1,1 out[]
SoftMarginLossBackward gradOutput[] target=-1,1,1
BinaryCrossEntropy,BinaryCrossEntropyWithLogits,KlDiv self,target=0.125..0.875 out[]
BinaryCrossEntropyBackward,BinaryCrossEntropyWithLogitsBackward,KlDivBackward,KlDivTargetBackward gradOutput[]
  self,target=0.125..0.875
NLLLoss [] self[4,16] target[4]=0..15 weight[16]=0.5..2 ignoreIndex=-100
NLLLossBackward gradOutput[] target[4]=0..15 weight[16]=1 ignoreIndex=-100 totalWeight[]=4
NLLLoss2d [] self[2,4,2,2] target[2,2,2]=0..3 weight[4]=0.5..2 ignoreIndex=-100
NLLLoss2dBackward [2,4,2,2] gradOutput[] target[2,2,2]=0..3 weight[4]=1 ignoreIndex=-100 totalWeight[]=8
MultilabelMarginLoss [4,4] target=2,0,-1,-1 out[]
SoftmaxCrossEntropyWithLogits labels=0.0625 loss[4]
CtcLoss logProbs[6,2,4]=-2..-1 targets[2,2]=1,2,3,1 inputLengths=6,6 targetLengths=2,2 negLogLikelihoodOut[2]
  logAlphaOut[2,6,8]?
CtcLossBackward <CtcLoss gradOut[2] logProbs,targets=@ inputLengths=6,6 targetLengths=2,2
  negLogLikelihood=@negLogLikelihoodOut logAlpha=@logAlphaOut out[6,2,4]?

# Optimizers and quantization
ApplyAdamWV2 vRef=0.5..2 step[1]:INT64=3 lr=0.125 beta1=0.9 beta2=0.999 weightDecay=0.01
FusedSgd momentumBufferList lr=0.125
AmpUpdateScale [1] currentScale=1024 growthTracker=1 foundInf=0 growthFactor=2 backoffFactor=0.5 growthInterval=2
FakeQuantPerTensorAffineCachemask scale[1]:FLOAT=0.25 zeroPoint[1]:INT32=1 fakeQuantEnabled=1 quantMin=-4 quantMax=7
FakeQuantPerChannelAffineCachemask scale[4]:FLOAT=0.25,0.5 zeroPoint[4]:INT32=1 quantMin=-4 quantMax=7

# Random numbers
DropoutDoMask mask[16]=255,0 prob=0.5
DropoutGenMask,DropoutGenMaskV2,DropoutGenMaskV2Tensor shape=4,32 prob=0.5 probDataType:FLOAT out[16]?
InplaceBernoulli selfRef? prob:DOUBLE=0.5
InplaceBernoulliTensor selfRef? prob:FLOAT=0.25..0.75
InplaceNormal,InplaceNormalTensor,InplaceUniform,InplaceUniformTensor,InplaceRandom,InplaceRandomTensor,
  InplaceRandomWithoutFromTo,InplaceRandomWithoutFromToTensor selfRef? std=1 to=2
SimThreadExponential selfRef? count=64 lambd=1
NormalFloatFloat,NormalFloatTensor,NormalTensorFloat,NormalTensorTensor mean=0 std=1 out?
Multinomial,MultinomialTensor self=0.25..2 numsamples=2 replacement=1 out[4,2]?
Randperm n=16 out[16]?
RReluWithNoise noise,out? lower:DOUBLE=0.125 upper:DOUBLE=0.25 training=1
)";

}  // namespace foothill::probe
