"""Fused norms, activations and losses."""

from . import accepts


def each(type, names):
    return dict.fromkeys(names.split(), type)


accepts("FastGelu FastGeluBackward GeGluV3Backward GroupNormSwish GroupNormSwishGrad", "FLOATS")
accepts("ClippedSwiglu", "FLOATS", optional="groupIndex", groupIndex="INT64")
accepts("MaskedSoftmaxWithRelPosBias", "FLOATS", optional="attenMask")
accepts("GroupNormSilu", "FLOATS", optional="gamma beta")

accepts("AddLayerNorm", "FLOATS", optional="bias", **each("FLOAT", "meanOut rstdOut"))
accepts("AddLayerNormGrad", "FLOATS", optional="dsum", **each("FLOAT", "mean rstd dgammaOut dbetaOut"))
accepts("DeepNorm", "FLOATS", **each("FLOAT", "meanOut rstdOut"))
accepts("DeepNormGrad", "FLOATS", **each("FLOAT", "mean rstd dgammaOut dbetaOut"))
accepts("GemmaRmsNorm InplaceAddRmsNorm", "FLOATS", rstdOut="FLOAT")
accepts("AddRmsNormCast", "HALVES", **each("FLOAT", "y1Out rstdOut"))

STATIC = (
    each("FLOATS", "scales1 scales2") | each("FLOATS INT32", "zeroPoints1 zeroPoints2") | each("INT8", "y1Out y2Out")
)
accepts("AddRmsNormQuant", "HALVES", optional="scales2 zeroPoints1 zeroPoints2", **STATIC)
accepts("AddRmsNormQuantV2", "HALVES", optional="scales2 zeroPoints1 zeroPoints2 beta rmsNormOut", **STATIC)
accepts(
    "AddRmsNormDynamicQuantV2",
    "HALVES",
    optional="smoothScale1 smoothScale2 beta outputMask",
    **each("INT8 INT32", "y1Out y2Out"),
    **each("FLOAT", "scale1Out scale2Out"),
)
accepts("RmsNormQuant", "HALVES", offset="INT8", y="INT8 INT32")

accepts("CrossEntropyLoss", "FLOATS", optional="weight", target="INT64", weight="FLOAT")
accepts("CrossEntropyLossGrad", "FLOATS", optional="weight gradZloss lseForZloss", target="INT64", weight="FLOAT")
accepts(
    "FusedLinearOnlineMaxSum",
    "HALVES",
    optional="vocabParallelLogitsOut",
    targetMaskOut="UINT8",
    **each("INDICES", "target maskedTargetOut"),
    **each("FLOAT", "logitsMaxOut sumExpLogitsOut predictedLogitsOut"),
)
accepts(
    "FusedCrossEntropyLossWithMaxSum",
    "FLOAT",
    optional="input weight vocabParallelLogits softmaxOut",
    vocabParallelLogits="FLOATS",
    **each("HALVES", "input weight"),
)
accepts(
    "FusedLinearCrossEntropyLossGrad",
    "FLOAT",
    optional="logitsMax sumExpLogits softmax",
    targetMask="UINT8",
    maskedTarget="INDICES",
    **each("HALVES", "input weight inputGradOut weightGradOut"),
)
