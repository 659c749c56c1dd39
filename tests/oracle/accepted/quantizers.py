"""Quantisers."""

from accepted import accepts

LEVELS, WORDS, WIDE = "INT8 UINT8 INT32", "INT8 INT32", "FLOAT BFLOAT16"

accepts("Quantize", "FLOATS", zeroPoints=f"FLOATS {LEVELS}", dtype=LEVELS, out=LEVELS, optional="zeroPoints")
accepts("AscendQuant AscendQuantV3", "FLOATS", dstType=WORDS, y=WORDS, optional="offset")
accepts("AscendAntiQuant", "HALVES", x=WORDS, scale=WIDE, offset=WIDE, optional="offset")
accepts("GroupQuant", "FLOATS", groupIndex="INDICES", dstType=WORDS, y=WORDS, optional="offset")
accepts(
    "DequantBias",
    "HALVES",
    x="INT32",
    weightScale=WIDE,
    activationScale="FLOAT",
    bias="FLOATS INT32",
    optional="activationScale bias",
)
accepts(
    "InplaceQuantScatter",
    "INT8",
    indices="INT32",
    updates="HALVES",
    quantScales=WIDE,
    quantZeroPoints="INT32 BFLOAT16",
    optional="quantZeroPoints",
)

accepts("DynamicQuant", "HALVES", yOut=WORDS, scaleOut="FLOAT", optional="smoothScales")
accepts(
    "DynamicQuantV2 DynamicQuantV3 DynamicQuantV4",
    "HALVES",
    groupIndex="INT32",
    dstType=WORDS,
    yOut=WORDS,
    scaleOut="FLOAT",
    offsetOut="FLOAT",
    optional="smoothScales groupIndex offsetOut",
)
accepts("DynamicBlockQuant DynamicBlockQuantV2", "INT8", x="HALVES", scale="FLOAT")
accepts("FlatQuant FlatQuantV2", "HALVES", out="INT32", scale="FLOAT")
accepts("RotateQuant", "HALVES", alpha="FLOATS", y=WORDS, scale="FLOAT", optional="alpha")

accepts(
    "SwiGluQuantV2",
    "FLOAT",
    x="FLOATS",
    groupIndex="INT32",
    yOut="INT8",
    optional="smoothScales offsets groupIndex scaleOut",
)
accepts(
    "DequantSwigluQuant DequantSwigluQuantV2",
    "FLOAT",
    x="HALVES INT32",
    bias="INT32",
    quantScale="FLOATS",
    quantOffset="FLOATS",
    groupIndex="INT64",
    yOut="INT8",
    optional="weightScale activationScale bias quantScale quantOffset groupIndex scaleOut",
)
