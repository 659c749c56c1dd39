"""Grouped, quantised and fused products."""

from accepted import accepts

QUANTIZED = "INT8 INT4 INT32"
PACKED = "INT64 UINT64"
ANY = "EVERY INT4"

accepts("TransQuantParamV2 TransQuantParamV3", "FLOAT", out=PACKED, optional="offset")

GROUPED = dict(
    bias="FLOATS INT32",
    scale=f"{PACKED} FLOAT BFLOAT16",
    offset="FLOAT",
    antiquantScale="HALVES",
    antiquantOffset="HALVES",
    out="FLOATS INT8 INT32",
)
OPTIONAL = "bias scale offset antiquantScale antiquantOffset groupList"
ACTIVATIONS = "activationInput activationQuantScale activationQuantOffset activationFeatureOut dynQuantScaleOut"
accepts("GroupedMatmul", f"FLOATS {QUANTIZED}", optional=OPTIONAL, **GROUPED)
for operators, more in (("GroupedMatmulV4", ""), ("GroupedMatmulV5 GroupedMatmulWeightNz", "tuningConfig")):
    accepts(
        operators,
        f"FLOATS {QUANTIZED}",
        optional=f"{OPTIONAL} perTokenScale {ACTIVATIONS} {more}",
        perTokenScale="FLOAT",
        groupList="INT64",
        **GROUPED,
        **dict.fromkeys(ACTIVATIONS.split(), "FLOATS"),
    )
accepts("GroupedMatmulAdd", "HALVES", groupList="INT64", yRef="FLOAT")

GATED = dict(weightScale=f"FLOATS {PACKED}", xScale="FLOAT", groupList="INT64", output="INT8", outputScale="FLOAT")
accepts(
    "GroupedMatmulSwigluQuantWeightNZ",
    QUANTIZED,
    optional="bias offset",
    **dict(bias="FLOAT", offset="FLOAT", outputOffset="FLOAT", **GATED),
)
accepts(
    "GroupedMatmulSwigluQuantV2 GroupedMatmulSwigluQuantWeightNzV2",
    QUANTIZED,
    optional="weightAssistMatrix bias smoothScale tuningConfig",
    **dict(weightAssistMatrix="FLOAT", bias="FLOATS INT32", smoothScale="FLOAT", **GATED),
)

ROUTED = dict(x="INT8", weight=QUANTIZED, scale="FLOAT INT64", groupList="INT64", sharedInput="BFLOAT16")
for version, more in (
    ("WeightNz", ""),
    ("V2", "offset"),
    ("V3", "offset tuningConfig"),
    ("WeightNzV2", "offset tuningConfig"),
):
    unused = dict(antiquantScale=ANY, antiquantOffset=ANY) if more else {}
    accepts(
        f"GroupedMatmulFinalizeRouting{version}",
        "FLOAT",
        optional=f"bias pertokenScale sharedInput logit rowIndex {more} {' '.join(unused)}",
        rowIndex="INDICES",
        **ROUTED,
        **unused,
    )

RESULTS = "FLOATS INT8 INT32"
PRODUCT = dict(
    x1Scale="FLOAT", yScale=ANY, x1Offset=RESULTS, x2Offset="FLOAT FLOAT16", yOffset=RESULTS, bias="FLOATS INT32"
)
NULLS = " ".join(PRODUCT)
accepts(
    "QuantMatmulV5 QuantMatmulWeightNz", QUANTIZED, NULLS, x2Scale=f"{PACKED} FLOAT BFLOAT16", out=RESULTS, **PRODUCT
)
for operator, types in (("FusedQuantMatmul", QUANTIZED), ("FusedQuantMatmulWeightNz", "INT8")):
    accepts(operator, types, f"{NULLS} x3", x2Scale="FLOAT BFLOAT16", x3=ANY, out="HALVES", **PRODUCT)
accepts("QuantMatmulReduceSumWeightNz", "INT8", NULLS, x2Scale="BFLOAT16", out="BFLOAT16", **PRODUCT)

OWN_SCALES = dict(weight="INT8", weightScale="FLOAT INT64", bias=ANY, xScale="FLOAT", xOffset=ANY)
for operators, more in (
    ("QuantMatmulDequant", {}),
    ("QuantGroupedMatmulDequant QuantGroupedMatmulDequantWeightNZ", dict(groupList="INT64")),
):
    accepts(operators, "FLOAT16", "bias xScale xOffset smoothScale xQuantMode", **OWN_SCALES, **more)

TWICE = dict(
    bias="FLOAT FLOAT16 INT32", deqScale=f"{PACKED} FLOAT BFLOAT16", antiquantScale="HALVES", antiquantOffset="HALVES"
)
BLOCK = {f"{name}{number}": types for name, types in TWICE.items() for number in (1, 2)} | dict(
    scale="FLOAT", offset="FLOAT"
)
accepts("FFNV2", "HALVES INT8", f"expertTokens {' '.join(BLOCK)}", y="HALVES", **BLOCK)
accepts("AddLora", "FLOAT16", "weightA", indices="INT32")
accepts("TransposeBatchMatMul TransposeBatchMatMulWeightNz", "FLOATS", "bias scale", scale=PACKED, out="FLOATS INT8")
