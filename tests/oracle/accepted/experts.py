"""Mixtures of experts."""

from accepted import accepts

GATE = dict(expertIdxOut="INT32", normOut="FLOAT")
accepts("MoeGatingTopK", "FLOATS", **GATE, optional="bias normOut")
accepts(
    "MoeGatingTopKV2", "FLOATS", **GATE, inputIds="INDICES", tid2eid="INDICES", optional="bias inputIds tid2eid normOut"
)
accepts("MoeGatingTopKBackward", "FLOATS", xNorm="FLOAT", expertIdx="INT32")
accepts("MoeGatingTopKSoftmax", "INT32", x="FLOATS", yOut="FLOATS", finished="BOOL", optional="finished")
accepts(
    "MoeGatingTopKSoftmaxV2",
    "FLOATS",
    finished="BOOL",
    expertIdxOut="INT32",
    softmaxOut="FLOAT",
    optional="finished softmaxOut",
)

FACTORS = dict(scale="FLOAT", offset="FLOAT", expandedScaleOut="FLOAT")
COUNTS = "expertTokensCountOrCumsumOut expertTokensBeforeCapacityOut"
accepts("MoeInitRouting", "INT32", x="FLOATS", expandedXOut="FLOATS")
accepts(
    "MoeInitRoutingV2",
    "INT32",
    x="FLOATS",
    expandedXOut="FLOATS",
    expertTokensCountOrCumsumOut="INDICES",
    optional=COUNTS,
)
accepts(
    "MoeInitRoutingQuantV2",
    "INT32",
    **FACTORS,
    x="FLOATS",
    expandedXOut="INT8",
    expertTokensCountOrCumsumOut="INDICES",
    optional=f"scale offset expandedScaleOut {COUNTS}",
)
accepts(
    "MoeInitRoutingV3",
    "INT32",
    **FACTORS,
    x="FLOATS INT8",
    expandedXOut="FLOATS INT8",
    expertTokensCountOrCumsumOut="INT64",
    optional="scale offset activeExpertRange expertTokensCountOrCumsumOut expandedScaleOut",
)
accepts("MoeComputeExpertTokens", "INT32")

accepts("MoeTokenPermute", "FLOATS", indices="INDICES", sortedIndicesOut="INT32")
accepts("MoeTokenPermuteGrad", "FLOATS", sortedIndices="INT32")
accepts("MoeTokenUnpermute", "FLOATS", sortedIndices="INT32", optional="probs restoreShape")
accepts(
    "MoeTokenUnpermuteGrad", "FLOATS", sortedIndices="INT32", optional="permutedTokens probs restoreShape probsGradOut"
)

MAP = dict(routingMap="BOOL INT8")
accepts("MoeTokenPermuteWithRoutingMap", "FLOATS", **MAP, sortedIndicesOut="INT32", optional="probs permutedProbsOut")
accepts(
    "MoeTokenPermuteWithRoutingMapGrad",
    "FLOATS",
    **MAP,
    sortedIndices="INT32",
    optional="permutedProbsGrad probsGradOut",
)
accepts(
    "MoeTokenUnpermuteWithRoutingMap",
    "FLOATS",
    **MAP,
    sortedIndices="INT32",
    outIndex="INT32",
    permutedTokenIdOut="INT32",
    optional="routingMap probs permutedProbsOut",
)
accepts(
    "MoeTokenUnpermuteWithRoutingMapGrad",
    "FLOATS",
    **MAP,
    outIndex="INT32",
    permutedTokenId="INT32",
    optional="routingMap permutedTokens probs probsGradOut",
)

ROUTES, TERMS = dict(expandedRowIdx="INT32", expertIdx="INT32"), "x1 x2 bias scales expertIdx"
accepts("MoeFinalizeRouting MoeFinalizeRoutingV2", "FLOATS", **ROUTES, optional=TERMS)
accepts(
    "MoeFinalizeRoutingV4",
    "FLOATS",
    **ROUTES,
    **{f"reserved{n}": "EVERY INT4" for n in range(1, 5)},
    optional=" ".join([TERMS, *(f"reserved{n}" for n in range(1, 8))]),
)

accepts(
    "MoeReRouting",
    "HALVES INT8",
    expertTokenNumPerRank="INDICES",
    perTokenScales="FLOAT",
    permutedPerTokenScalesOut="FLOAT",
    permutedTokenIdxOut="INT32",
    expertTokenNumOut="INDICES",
    optional="perTokenScales permutedPerTokenScalesOut",
)
accepts(
    "MoeUpdateExpert",
    "INDICES",
    eplbTable="INT32",
    expertScales="FLOATS",
    pruningThreshold="FLOAT",
    activeMask="BOOL",
    balancedActiveMask="BOOL",
    optional="expertScales pruningThreshold activeMask",
)
