"""What the samples of the operators for detection, and of the plug-in's other functions, cannot show."""

import numpy as np
import pytest
from harness.arrays import array, close, exactly, zeros
from harness.call import check, check_legacy
from harness.library import BAD_INDEX, Failure


def anything(shape, type):
    return exactly(np.zeros(shape), type, defined=False)


def chosen(flags, count, **seeds):
    outputs = [anything((count, flags.ndim), "INT32"), exactly(np.arange(count) < flags.sum(), "BOOL")]
    (found, valid), _ = check_legacy("RandomChoiceWithMask", [array(flags, "BOOL")], outputs, count=count, **seeds)
    return [tuple(row) for row in found[valid != 0]]


def test_a_random_choice_is_a_shuffle_that_follows_its_seeds():
    flags = np.arange(120).reshape(10, 12) % 3 == 0
    ordered = [tuple(row) for row in np.argwhere(flags)]
    shuffled = chosen(flags, 50, seed=3)
    assert shuffled != ordered and sorted(shuffled) == ordered
    assert chosen(flags, 7, seed=3) == shuffled[:7]
    assert chosen(flags, 50, seed=3, seed2=1) != shuffled
    assert chosen(flags, 50) != chosen(flags, 50)


def test_an_attention_layer_draws_a_new_mask_for_each_call():
    tokens, weight, scores = zeros((64, 1), "FLOAT16"), zeros((1, 1), "FLOAT16"), (1, 1, 64, 64)
    inputs = [*[tokens] * 3, *[weight] * 3, zeros(scores, "FLOAT16"), weight]
    options = dict(
        attn_head_num=1, attn_dim_per_head=1, src_len=64, tgt_len=64, keep_prob=0.25, softmax_use_float=False
    )
    masks = []
    for _ in range(2):
        outputs = [anything(shape, "FLOAT16") for shape in [(64, 1), *[(1, 1, 64, 1)] * 3, scores, scores, (64, 1)]]
        outputs.insert(1, anything((512,), "UINT8"))
        found, _ = check_legacy("MultiHeadAttention", inputs, outputs, **options)
        masks.append(np.unpackbits(found[1], bitorder="little"))
        assert abs(masks[-1].mean() - 0.25) < 0.04
        assert np.array_equal(found[6].reshape(-1), masks[-1] / 16)
    assert not np.array_equal(*masks)


def test_rotated_boxes_that_lie_apart_share_exactly_nothing():
    boxes = np.array([[0.1 * k, 9.3 + k, 3.3, 1.7, 7 * k] for k in range(20)]).T[None]
    base = array([[[0.3], [0.1], [5.1], [2.3], [11]]], "FLOAT")
    check_legacy("RotatedOverlaps", [base, array(boxes, "FLOAT")], [exactly(np.zeros((1, 1, 20)), "FLOAT")])


def test_a_long_chain_of_suppressions_gives_its_length():
    """Each box overlaps only its neighbours, so every second one is kept."""
    count = 400
    boxes = array([[k, 0, 2, 1, 0] for k in range(count)], "FLOAT")
    inputs = [boxes, array(np.arange(count, 0, -1), "FLOAT"), array(0, "INT32")]
    outputs = [anything((count, 5), "FLOAT"), anything((count,), "INT32")]
    (_, kept), shapes = check_legacy("RotatedNMS", inputs, outputs, iou_threshold=0.25)
    assert shapes == [(count // 2, 5), (count // 2,)]
    assert kept[: count // 2].tolist() == list(range(0, count, 2))


@pytest.mark.parametrize("samples_in_bin", [0, 2])
def test_a_region_must_name_an_image(samples_in_bin):
    inputs = zeros((2, 1, 4, 4), "FLOAT"), array([[2, 0, 0, 3, 3]], "FLOAT")
    with pytest.raises(Failure) as failure:
        check("ROIAlign", (*inputs, 1.0, 1, 1, samples_in_bin, 0, anything((1, 1, 1, 1), "FLOAT")))
    assert failure.value.code == BAD_INDEX


def test_regions_in_several_groups_give_the_centres_of_a_ramp():
    width, starts = 2**16, np.arange(20) * 3 + 1.0
    ramp = array(np.broadcast_to(np.arange(width), (1, 1, 1, width)), "FLOAT")
    rois = array([[0, start, 0, start + 6, 0] for start in starts], "FLOAT")
    centres = np.broadcast_to((starts + 3).reshape(-1, 1, 1, 1), (20, 1, 8, 1))
    check("ROIAlign", (ramp, rois, 1.0, 8, 1, 0, 0, close(centres, "FLOAT")))
