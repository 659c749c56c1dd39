"""Operators on tiled tensors."""

from accepted import accepts

accepts("NpuFormatCast", "FLOATS INT8 UINT8 INT32")
accepts("MatmulWeightNz BatchMatMulWeightNz", "HALVES", out="FLOATS")
accepts("AddmmWeightNz", "FLOATS", beta="USUAL", alpha="USUAL")
