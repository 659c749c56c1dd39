"""Non-maximum suppression."""

import numpy as np
from harness.arrays import array, exactly
from harness.samples import samples

from .boxes import corners, outline, overlap, rotated, rotated_overlap
from .selections import packed

# No overlap of boxes on a coarse grid is near it.
THRESHOLD = 0.2137


def survivors(scores, least_score, overlap_of):
    kept = []
    for box in np.argsort(-scores, kind="stable"):
        if scores[box] > least_score and all(overlap_of(box, better) <= THRESHOLD for better in kept):
            kept.append(box)
    return kept


def upright_survivors(boxes, scores, least_score):
    return survivors(scores, least_score, overlap(boxes[:, None], boxes).numpy().item)


def boxes_and_scores(draw, box_shape, score_shape):
    """Some scores are equal."""
    boxes = np.round(corners(draw, *box_shape) * 2) / 2
    return array(boxes, draw.type), array(draw.numpy.integers(-2, 16, score_shape) / 16, draw.type)


def filled_up(values, length):
    values = np.asarray(values)
    return np.pad(values, [(0, length - len(values))] + [(0, 0)] * (values.ndim - 1))


@samples("LegacyNonMaxSuppressionV4", roomy=["selected_indices"])
def suppress(draw):
    count, room, most = draw.size(65), draw.size(17), draw.randint(0, 20)
    boxes, scores = boxes_and_scores(draw, [count], count)
    kept = upright_survivors(boxes.wide, scores.values, 0.25)[: min(room, most)]
    given = boxes.but(values=boxes.values[:, draw.choice([[0, 1, 2, 3], [2, 1, 0, 3]])])
    limits = array(most, "INT32"), array(THRESHOLD, draw.type), array(0.25, draw.type_of("score_threshold"))
    return given, scores, *limits, draw.chance(), exactly(filled_up(kept, room), "INT32"), exactly(len(kept), "INT32")


@samples("LegacyNMSWithMask")
def mask_the_suppressed(draw):
    count = draw.size(65)
    boxes, scores = boxes_and_scores(draw, [count], count)
    proposals, places = np.column_stack([boxes.values, scores.values]), np.arange(count)
    mask = np.isin(places, upright_survivors(boxes.wide, scores.values, -np.inf))
    given = array(np.pad(proposals, [(0, 0), (0, draw.choice([0, 3]))]), draw.type)
    return given, THRESHOLD, exactly(proposals, draw.type), exactly(places, "INT32"), exactly(mask, "UINT8")


@samples("LegacyRotatedNMS")
def suppress_rotated(draw):
    count, mode, most = draw.size(17), draw.randint(0, 1), draw.choice([-1, -1, 0, 2])
    boxes, scores = array(rotated(draw, count), "FLOAT"), draw.numbers((count,))
    outlines = [outline([*box[:4], -box[4] if mode else box[4]], mode) for box in boxes.values.tolist()]
    kept = survivors(scores.values, -1, lambda i, j: rotated_overlap(outlines[i], outlines[j]))
    kept = np.array(kept if most < 0 else kept[:most], np.int32)
    results = packed(boxes.values[kept], boxes.shape, "FLOAT"), packed(kept, (count,), "INT32")
    return boxes, scores, array(0, "INT32"), THRESHOLD, -1.0, most, mode, *results


@samples("LegacyBatchMultiClassNonMaxSuppression")
def suppress_in_each_class(draw):
    batch, count, classes = draw.sizes.randint(1, 3), draw.size(33, empty=False), draw.size(7, empty=False)
    boxes, scores = boxes_and_scores(draw, [batch, count, draw.choice([1, classes])], (batch, count, classes))
    most_of_class, most, rows, counts = draw.randint(1, 9), draw.randint(1, 20), [], []
    for its_boxes, its_scores in zip(boxes.wide.expand(-1, -1, classes, -1), scores.values, strict=True):
        found = [
            [*its_boxes[box, label].tolist(), its_scores[box, label], label]
            for label in range(classes)
            for box in upright_survivors(its_boxes[:, label], its_scores[:, label], 0.25)[:most_of_class]
        ]
        found = sorted(found, key=lambda row: -row[4])[:most]
        rows.append(filled_up(np.reshape(found, (-1, 6)), most))
        counts.append(len(found))
    results = (exactly(np.stack(rows)[..., part], draw.type) for part in (slice(4), 4, 5))
    return boxes, scores, 0.25, THRESHOLD, most_of_class, most, False, False, *results, exactly(counts, "INT32")
