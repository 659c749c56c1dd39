"""Spectra, linear attention, and the plug-in's own ways to slice, update and normalise."""

from accepted import accepts

accepts("Stft", "COMPLEX DOUBLE FLOAT", optional="window")
accepts(
    "RecurrentGatedDeltaRule",
    "BFLOAT16",
    actualSeqLengths="INT32",
    ssmStateIndices="INT32",
    numAcceptedTokens="INT32",
    g="FLOAT",
    gk="FLOAT",
    optional="g gk numAcceptedTokens",
)
accepts("ChunkGatedDeltaRule", "BFLOAT16", actualSeqLengths="INT32", g="FLOAT", optional="g")

accepts("ConfusionTranspose StridedSlice", "EVERY")
accepts("GatherV3 IndexAddV2", "USUAL", index="INDICES")
accepts("ScatterNdUpdate InplaceScatterUpdate", "USUAL", indices="INDICES")
accepts("ScatterList", "USUAL", indices="INDICES", mask="MASKS", optional="mask")
accepts("CoalesceSparse", "INDICES", values="NUMBERS", newValues="NUMBERS")

accepts("BatchNormReduce", "FLOATS", sum="FLOAT", squareSum="FLOAT")
accepts("SyncBatchNormGatherStats", "FLOATS", sampleCount="INT32")
accepts("GeluMul", "FLOATS")
