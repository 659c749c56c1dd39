"""Sparse attentions and their indexers."""

from . import accepts
from .fused import each

BLOCKS = dict(blockSparseMask="INT8", attenMask="MASKS INT8", softmaxLse="FLOAT")
BLOCK_OPTIONS = "attenMask actualSeqLengths actualSeqLengthsKv"
accepts(
    "BlockSparseAttention", "HALVES", optional=f"{BLOCK_OPTIONS} blockTable softmaxLse", blockTable="INT32", **BLOCKS
)
accepts("BlockSparseAttentionGrad", "HALVES", optional=BLOCK_OPTIONS, **BLOCKS)

WRITTEN, SAVED = each("FLOAT", "softmaxMaxOut softmaxSumOut"), each("FLOAT", "softmaxMax softmaxSum")
accepts("FusedFloydAttention", "HALVES", optional="attenMask", attenMask="MASKS", **WRITTEN)
accepts("FusedFloydAttentionGrad", "HALVES", optional="attenMask", attenMask="MASKS", **SAVED)

LENGTHS, ROPES = "actualSeqLengthsQuery actualSeqLengthsKv", "queryRope keyRope"
CHOSEN = each("INT32", f"sparseIndices {LENGTHS}")
PAGED = CHOSEN | dict(blockTable="INT32")
accepts(
    "SparseFlashAttention", "HALVES", optional=f"blockTable {LENGTHS} {ROPES} softmaxMax softmaxSum", **PAGED, **SAVED
)
accepts("SparseFlashAttentionGrad", "HALVES", optional=f"{LENGTHS} {ROPES} dQueryRope dKeyRope", **CHOSEN, **SAVED)
SCALES = "keyDequantScale valueDequantScale"
QUANTIZED = each("INT8", "key value") | each("FLOAT", SCALES)
accepts("KvQuantSparseFlashAttention", "HALVES", optional=f"blockTable {LENGTHS} {SCALES}", **PAGED, **QUANTIZED)

NSA, DECODING = "attenMask actualSeqQLen actualSeqKvLen", "attenMask actualSeqQLen blockTable"
SELECTED = dict(topkIndices="INT32", attenMask="MASKS")
accepts("NsaSelectedAttention", "HALVES", optional=NSA, **SELECTED, **WRITTEN)
accepts("NsaSelectedAttentionGrad", "HALVES", optional=NSA, **SELECTED, **SAVED)
accepts("NsaSelectedAttentionInfer", "HALVES", optional=DECODING, blockTable="INT32", **SELECTED)
SELECTING = "topkMask actualSelSeqKvLen"
COMPRESSED = each("MASKS", "attenMask topkMask") | dict(topkIndicesOut="INT32")
accepts("NsaCompressAttention", "HALVES", optional=f"{NSA} {SELECTING}", **COMPRESSED, **WRITTEN)
accepts("NsaCompressAttentionInfer", "HALVES", optional=f"{DECODING} {SELECTING}", blockTable="INT32", **COMPRESSED)
accepts("NsaCompress NsaCompressGrad", "HALVES")
accepts("NsaCompressWithCache", "HALVES", **each("INT32", "slotMapping blockTable"))

INDEXED = "actualSeqLengthsQuery actualSeqLengthsKey"
accepts(
    "LightningIndexer",
    "HALVES",
    optional=f"{INDEXED} blockTable sparseValuesOut",
    weights="FLOATS",
    **each("INT32", f"{INDEXED} blockTable sparseIndicesOut"),
)
accepts(
    "QuantLightningIndexer",
    "INT8",
    optional=f"{INDEXED} blockTable",
    **each("FLOAT16", "weights queryDequantScale keyDequantScale"),
    **each("INT32", f"{INDEXED} blockTable out"),
)
LEARNED = each("FLOATS", "weights dWeights")
accepts("LightningIndexerGrad", "HALVES", optional=INDEXED, **LEARNED, **each("INT32", f"{INDEXED} sparseIndices"))
accepts("DenseLightningIndexerSoftmaxLse", "HALVES", optional=INDEXED, weights="FLOATS", **WRITTEN)
LOSS = LEARNED | SAVED | dict(loss="FLOAT", optional=f"{INDEXED} {ROPES}")
accepts("DenseLightningIndexerGradKLLoss", "HALVES", **LOSS, **each("FLOAT", "softmaxMaxIndex softmaxSumIndex"))
accepts("SparseLightningIndexerGradKLLoss", "HALVES", sparseIndices="INT32", **LOSS)
