"""Caches, rotary positions and sampling."""

from . import accepts
from .fused import each

CACHED = "FLOATS INT8 UINT8 INT16 UINT16 INT32 UINT32"
COMPRESSION = "compressLens compressSeqOffsets seqLens"
SLOTS = each("INDICES", f"slotMapping {COMPRESSION}")
accepts("ScatterPaCache", CACHED, optional=f"{COMPRESSION} cacheMode", **SLOTS)
accepts("ScatterPaKvCache", CACHED, optional=f"{COMPRESSION} cacheMode scatterMode strides offsets", **SLOTS)
accepts("GatherPaKvCache", CACHED, optional="seqOffset cacheMode", **each("INDICES", "blockTables seqLens seqOffset"))

accepts("ApplyRotaryPosEmb ApplyRotaryPosEmbV2", "FLOATS")
accepts("InterleaveRope", "HALVES")
accepts("RopeWithSinCosCache RopeWithSinCosCacheV2", "FLOATS", optional="mropeSection", positions="INDICES")

KV_FACTORS = "kRopeScale ckvScale kRopeOffset ckvOffset"
KV = each("FLOAT", KV_FACTORS) | each("HALVES INT8", "kCacheRef ckvCacheRef") | dict(index="INT64")
accepts("KvRmsNormRopeCache", "HALVES", optional=KV_FACTORS, **KV)
accepts("KvRmsNormRopeCacheV2", "HALVES", optional=f"{KV_FACTORS} v", **KV)
accepts(
    "QkvRmsNormRopeCache",
    "HALVES",
    optional="kScale vScale kOffset vOffset qOutBeforeQuant kOutBeforeQuant vOutBeforeQuant",
    index="INT64",
    **each("HALVES INT8", "kCacheRef vCacheRef"),
    **each("FLOAT", "kScale vScale kOffset vOffset"),
)
accepts(
    "DequantRopeQuantKvcache",
    "HALVES",
    optional="offsetK offsetV weightScale activationScale bias",
    x="HALVES INT32",
    indices="INT32",
    bias="FLOATS INT32",
    **each("INT8", "kCacheRef vCacheRef"),
    **each("FLOAT", "scaleK scaleV offsetK offsetV weightScale activationScale"),
)

MLA_SCALES = (
    "dequantScaleX dequantScaleWDq dequantScaleWUqQr dequantScaleWDkvKr quantScaleCkv quantScaleCkr smoothScalesCq "
    "dequantScaleQNopeOut"
)
MLA = each("BFLOAT16", "weightUk rmsnormGammaCq rmsnormGammaCkv ropeSin ropeCos queryRopeOut")
MLA |= each("FLOAT", MLA_SCALES) | dict(cacheIndex="INT64")
accepts("MlaPrologV2WeightNz", "BFLOAT16 INT8", optional=f"{MLA_SCALES} cacheIndex", **MLA)
accepts(
    "MlaPrologV3WeightNz",
    "BFLOAT16 INT8",
    optional=f"{MLA_SCALES} cacheIndex actualSeqLen kNopeClipAlpha queryNormOut dequantScaleQNormOut",
    actualSeqLen="INT32",
    **each("FLOAT", "kNopeClipAlpha dequantScaleQNormOut"),
    **MLA,
)

accepts("ApplyTopKTopP", "FLOATS", optional="p k", k="INT32")
SAMPLE = dict(topK="INT32", logitsSelectIdx="INT64", logitsTopKpSelect="FLOAT")
accepts("TopKTopPSample", "FLOATS", optional="q", q="FLOAT", **SAMPLE)
accepts(
    "TopKTopPSampleV2",
    "FLOATS",
    optional="q minPs",
    q="FLOAT INT64",
    logitsIdx="INT64",
    logitsSortMasked="FLOAT",
    **SAMPLE,
)
accepts("AdvanceStep AdvanceStepV2", "INT64")
