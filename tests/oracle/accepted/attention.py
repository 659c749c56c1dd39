"""Every version of attention."""

from accepted import accepts

REFUSED, CACHED = "EVERY INT4", "HALVES INT8 INT32"
PROMPT = dict(
    pseShift="HALVES",
    attenMask="MASKS INT8",
    deqScale1="FLOAT UINT64",
    quantScale1="FLOAT",
    deqScale2="FLOAT UINT64",
    quantScale2="FLOAT BFLOAT16",
    quantOffset2="FLOAT BFLOAT16",
)
V2 = PROMPT | dict(
    blockTable="INT32",
    queryPaddingSize="INT64",
    kvPaddingSize="INT64",
    keySharedPrefix=CACHED,
    valueSharedPrefix=CACHED,
    softmaxLse="FLOATS",
    **{
        f"{whose}{what}": "FLOATS"
        for whose in ("antiquant", "keyAntiquant", "valueAntiquant")
        for what in ("Scale", "Offset")
    },
)
V3 = V2 | dict(queryRope="HALVES", keyRope="HALVES", keyRopeAntiquantScale=REFUSED)
V4 = V3 | dict(dequantScaleQuery=REFUSED, learnableSink="HALVES")
INCREMENTAL = PROMPT | dict(deqScale1=REFUSED, quantScale1=REFUSED, deqScale2=REFUSED)
INCREMENTAL |= dict(antiquantScale="HALVES", antiquantOffset="HALVES", blockTable="INT32", kvPaddingSize="INT64")

LENGTHS = "actualSeqLengths actualSeqLengthsKv"
for version, tensors in dict(V2=V2, V3=V3, V4=V4, V5=V4).items():
    optional = f"{' '.join(tensors)} {LENGTHS} actualSharedPrefixLen {'qStartIdx kvStartIdx' * (version == 'V5')}"
    accepts(f"FusedInferAttentionScore{version}", "HALVES INT8", optional, key=CACHED, value=CACHED, **tensors)
accepts("PromptFlashAttentionV3", "HALVES INT8", f"{' '.join(PROMPT)} {LENGTHS}", **PROMPT)
accepts(
    "IncreFlashAttentionV4", "HALVES INT8", f"{' '.join(INCREMENTAL)} actualSeqLengths", query="HALVES", **INCREMENTAL
)


def training(forward, backward, starts=False, rotary=False, sink=False, float8=False):
    optional = (
        "dropMask paddingMask attenMask prefix" + " qStartIdx kvStartIdx" * starts + " queryRope keyRope" * rotary
    )
    tensors = dict(dropMask="UINT8", attenMask="MASKS")
    more = dict.fromkeys(["sink"] * sink, "FLOAT") | dict.fromkeys(["dScaleQ", "dScaleK", "dScaleV"] * float8, REFUSED)
    accepts(
        f"FlashAttention{forward}",
        "FLOATS",
        f"{optional} realShift softmaxOutOut {' '.join(more)}",
        softmaxMaxOut="FLOAT",
        softmaxSumOut="FLOAT",
        **tensors | more,
    )
    more |= dict.fromkeys(["dsinkOut"] * sink, "FLOAT") | dict.fromkeys(["dScaleDy", "dScaleO"] * float8, REFUSED)
    accepts(
        f"FlashAttention{backward}",
        "FLOATS",
        f"{optional} pseShift softmaxIn dpseOut {'dqRopeOut dkRopeOut' * rotary} {' '.join(more)}",
        softmaxMax="FLOAT",
        softmaxSum="FLOAT",
        **tensors | more,
    )


training("Score", "ScoreGrad")
training("ScoreV2", "ScoreGradV2", starts=True)
training("ScoreV3", "ScoreGradV3", starts=True, sink=True)
training("ScoreV4", "ScoreGradV4", starts=True, rotary=True, sink=True, float8=True)
training("VarLenScore", "UnpaddingScoreGrad")
training("VarLenScoreV2", "UnpaddingScoreGradV2", starts=True)
training("VarLenScoreV3", "UnpaddingScoreGradV3", starts=True, rotary=True)
training("VarLenScoreV4", "UnpaddingScoreGradV4")
training("VarLenScoreV5", "UnpaddingScoreGradV5", starts=True, rotary=True, sink=True)

accepts("AttentionUpdate", "FLOATS", "lseOut", lse="FLOAT", lseOut="FLOAT")
accepts(
    "RingAttentionUpdateV2",
    "FLOAT",
    "actualSeqQlen",
    prevAttnOut="FLOATS",
    curAttnOut="FLOATS",
    attnOut="FLOATS",
    actualSeqQlen="INT64",
)
