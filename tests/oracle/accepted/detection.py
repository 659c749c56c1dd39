"""Boxes and detection, and the other legacy operators behind the plug-in's own functions."""

from accepted import accepts

USUAL = "FLOAT16 FLOAT"


def legacy(operators, types=USUAL, /, **exceptions):
    accepts(" ".join("Legacy" + name for name in operators.split()), types, **exceptions)


accepts("ROIAlign ROIAlignBackward", "FLOATS")

legacy("Iou GIoU DIoU CIoU GIoUGrad DIoUGrad BoundingBoxEncode BoundingBoxDecode RotatedBoxEncode RotatedBoxDecode")
legacy("PSROIPoolingV2 PSROIPoolingGradV2D DeformableOffsets DeformableOffsetsGrad")
legacy("CIoUGrad", optional="atan_sub")
legacy("RotatedOverlaps RotatedIou", "FLOAT")
legacy("YoloBoxesEncode", stride="INT32")
legacy("AnchorResponseFlags", "FLOAT", flags="UINT8")
legacy(
    "GridAssignPositive",
    box_responsible_flags="UINT8",
    argmax_overlaps="INT32",
    gt_argmax_overlaps="INT32",
    num_gts="INT32",
)
legacy("RandomChoiceWithMask", "BOOL", y="INT32")
legacy("NonMaxSuppressionV4", max_output_size="INT32", selected_indices="INT32", valid_outputs="INT32")
legacy("NMSWithMask", selected_idx="INT32", selected_mask="UINT8")
legacy("RotatedNMS", "FLOAT", labels="INT32", keep_indices="INT32")
legacy("BatchMultiClassNonMaxSuppression", nmsed_num="INT32")

legacy("ApplyAdamD", "FLOATS")
legacy("ApplyAdamW", "FLOATS", optional="max_grad_norm")
legacy("ApplyAdamV2", optional="step_size")
legacy("SignBitsPack", y="UINT8")
legacy("SignBitsUnpack", x="UINT8")
legacy("IFMR", "FLOAT", cumsum="INT32")
legacy("NormalizeBatch", seq_len="INT32")
legacy("MaskedFillRange", f"{USUAL} INT8 INT32", start="INT32", end="INT32")
legacy("AxpyWithSoftmaxAndDropOutDoMask DropoutWithMulsAndSoftmaxGrad", "FLOATS", mask="UINT8")
legacy("ScaledMaskedSoftmaxGrad", "FLOATS", mask="MASKS")

MAPS = "query", "key", "value", "out_proj"
legacy(
    "MultiHeadAttention",
    "FLOAT16",
    dropout_mask_input="UINT8",
    dropout_mask="UINT8",
    attn_scores=USUAL,
    optional="query_bias key_bias value_bias out_proj_bias dropout_mask_input",
    **{f"{name}_{part}": USUAL for name in MAPS for part in ("weight", "bias")},
)
legacy(
    "MultiHeadAttentionGrad",
    "FLOAT16",
    dropout_mask_input="UINT8",
    attn_scores=USUAL,
    optional="dropout_mask_input",
    **{f"{name}_{part}": USUAL for name in MAPS for part in ("weight", "weight_grad", "bias_grad")},
)
