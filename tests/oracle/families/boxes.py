"""The overlaps of boxes, their codes, and the choice of anchors."""

import math

import numpy as np
import torch
from harness.arrays import array, close, exactly, gradients
from harness.samples import samples


def corners(draw, *shape):
    """x1, y1, x2 and y2 along the last axis. Many of them overlap."""
    low = draw.numpy.uniform(0, 4, (*shape, 2))
    return np.concatenate([low, low + draw.numpy.uniform(1, 4, (*shape, 2))], -1)


def centre_and_size(boxes):
    return (boxes[..., :2] + boxes[..., 2:4]) / 2, boxes[..., 2:4] - boxes[..., :2]


def around(centre, size):
    return torch.cat([centre - size / 2, centre + size / 2], -1)


def intersection(a, b):
    return (torch.minimum(a[..., 2:], b[..., 2:]) - torch.maximum(a[..., :2], b[..., :2])).clamp(min=0).prod(-1)


def overlap(a, b, mode="iou", margin=0):
    first, second = ((centre_and_size(x)[1] + margin).prod(-1) for x in (a, b))
    return intersection(a, b) / (second if mode == "iof" else first + second - intersection(a, b))


@samples("LegacyIou")
def plain_overlap(draw):
    boxes, targets = (array(corners(draw, draw.size()), draw.type) for _ in range(2))
    mode, margin = draw.choice(["iou", "iof"]), draw.choice([0.0, 0.25])
    return boxes, targets, mode, margin, close(overlap(boxes.wide, targets.wide[:, None], mode, margin), draw.type, 1)


@samples(*(f"Legacy{kind}IoU{grad}" for kind in "GDC" for grad in ("", "Grad")))
def overlap_loss(draw):
    kind, is_gradient = draw.operator.removeprefix("Legacy")[0], draw.operator.endswith("Grad")
    has_centres, crosses = draw.chance(), not is_gradient and draw.chance()
    mode, count = "iou" if is_gradient else draw.choice(["iou", "iof"]), draw.size()
    # On this grid every corner is exact, and some are equal.
    boxes, targets = (
        array(np.round(corners(draw, n) * 8).T / 8, draw.type) for n in (count, draw.size(9) if crosses else count)
    )

    def score_and_tilt(a, b):
        a, b = a.T[None], b.T[:, None] if crosses else b.T[None]
        if has_centres:
            a, b = (around(x[..., :2], x[..., 2:]) for x in (a, b))
        (a_centre, a_size), (b_centre, b_size), ratio = centre_and_size(a), centre_and_size(b), overlap(a, b, mode)
        hull = torch.maximum(a[..., 2:], b[..., 2:]) - torch.minimum(a[..., :2], b[..., :2])
        tilt = torch.atan2(*b_size.unbind(-1)) - torch.atan2(*a_size.unbind(-1))
        if kind == "G":
            return ratio - 1 + (a_size.prod(-1) + b_size.prod(-1) - intersection(a, b)) / hull.prod(-1), tilt
        score, v = ratio - (a_centre - b_centre).square().sum(-1) / hull.square().sum(-1), (2 / math.pi * tilt) ** 2
        return score - (kind == "C") * v * (v / (1 - ratio + v + 1e-9)).detach(), tilt

    options, results = (has_centres, crosses, mode), score_and_tilt(boxes.wide, targets.wide)
    score, tilt = (close(x, draw.type, 1) for x in results)
    if not is_gradient:
        return boxes, targets, *options, score, *[tilt] * (kind == "C")
    grad = draw.numbers((count,), draw.type)
    slopes = gradients(lambda a, b: score_and_tilt(a, b)[0][0], [boxes, targets], grad)
    unread = [draw.maybe(array(results[1], draw.type))] * (kind == "C")
    return grad, boxes, targets, *unread, *options, *(close(x, draw.type, 4) for x in slopes)


def outline(box, has_corners):
    """Its corners as complex numbers, anticlockwise."""
    first, second = complex(*box[:2]), complex(*box[2:4])
    centre, size = ((first + second) / 2, second - first) if has_corners else (first, second)
    turn = np.exp(1j * math.radians(box[4]))
    return [centre + turn * corner / 2 for corner in (size, -size.conjugate(), -size, size.conjugate())]


def edges(polygon):
    return zip(polygon, polygon[1:] + polygon[:1], strict=True)


def polygon_area(polygon):
    return sum((p.conjugate() * q).imag for p, q in edges(polygon)) / 2


def shared_area(polygon, other):
    """Cuts the first along each edge of the second."""
    for start, end in edges(other):
        kept = []
        for p, q in edges(polygon):
            p_side, q_side = (((point - start) / (end - start)).imag for point in (p, q))
            kept += [p] * int(p_side >= 0)
            if p_side * q_side < 0:
                kept.append(p + (q - p) * p_side / (p_side - q_side))
        polygon = kept
    return polygon_area(polygon)


def rotated_overlap(a, b, mode="iou"):
    shared = shared_area(a, b)
    return shared / (polygon_area(b) if mode == "iof" else polygon_area(a) + polygon_area(b) - shared)


def rotated(draw, *shape):
    """Now and then they are upright and on a grid, so that edges coincide."""
    if draw.chance(0.3):
        return np.concatenate([np.floor(corners(draw, *shape)), 90 * draw.numpy.integers(-2, 3, (*shape, 1))], -1)
    return np.concatenate([corners(draw, *shape), draw.numpy.uniform(-180, 180, (*shape, 1))], -1)


@samples("LegacyRotatedOverlaps", "LegacyRotatedIou")
def overlap_rotated(draw):
    batch, has_corners, mode = draw.sizes.randint(1, 2), draw.chance(), draw.choice(["iou", "iof"])
    boxes, queries = (array(rotated(draw, batch, draw.size(9)).swapaxes(1, 2), "FLOAT") for _ in range(2))
    is_ratio, values = draw.operator.endswith("Iou"), np.zeros((batch, boxes.shape[2], queries.shape[2]))
    for b, i, j in np.ndindex(values.shape):
        pair = (outline(x.values[b, :, k].tolist(), has_corners) for x, k in ((boxes, i), (queries, j)))
        values[b, i, j] = rotated_overlap(*pair, mode) if is_ratio else shared_area(*pair)
    return boxes, queries, has_corners, *(mode, True, 0.0) * is_ratio, close(values, "FLOAT", 4 if is_ratio else 32)


def code_of(anchors, boxes, margin=0):
    (anchor_centre, anchor_size), (centre, size) = centre_and_size(anchors), centre_and_size(boxes)
    return torch.cat([(centre - anchor_centre), (size + margin)], -1) / (anchor_size + margin).tile(2)


def with_logarithms(code):
    return torch.cat([code[..., :2], code[..., 2:].log()], -1)


@samples("LegacyBoundingBoxEncode", "LegacyBoundingBoxDecode")
def code_boxes(draw):
    count, means, deviations = draw.size(), [0.5, 0.0, -0.25, 0.125], [0.5, 2.0, 0.25, 1.0]
    anchors = array(corners(draw, count), draw.type)
    if draw.operator.endswith("Encode"):
        boxes = array(corners(draw, count), draw.type)
        deltas = (with_logarithms(code_of(anchors.wide, boxes.wide, 1)) - torch.tensor(means)) / torch.tensor(
            deviations
        )
        return anchors, boxes, means, deviations, close(deltas, draw.type, 4)
    deltas, (centre, size) = draw.numbers((count, 4)), centre_and_size(anchors.wide)
    shift, growth = (deltas.wide * torch.tensor(deviations) + torch.tensor(means)).split(2, -1)
    boxes = around(centre + (size + 1) * shift, (size + 1) * growth.exp().clamp(0.5, 2) - 1)
    boxes = boxes.clamp(min=0).minimum(torch.tensor([8, 5, 8, 5]))
    return anchors, deltas, means, deviations, [6, 9], 0.5, close(boxes, draw.type, 8)


@samples("LegacyYoloBoxesEncode")
def code_for_yolo(draw):
    count = draw.size()
    anchors, boxes = (array(corners(draw, count), draw.type) for _ in range(2))
    boxes, strides = draw.sprinkled(boxes, 0), draw.integers((count,), 1, 8, "INT32")
    (anchor_centre, anchor_size), (centre, size) = centre_and_size(anchors.wide), centre_and_size(boxes.wide)
    places = ((centre - anchor_centre) / strides.wide[:, None] + 0.5).clamp(1e-6, 1 - 1e-6)
    return (
        anchors,
        boxes,
        strides,
        close(torch.cat([places, (size / anchor_size).clamp(min=1e-6).log()], 1), draw.type, 1),
    )


@samples("LegacyRotatedBoxEncode", "LegacyRotatedBoxDecode")
def code_rotated_boxes(draw):
    shape, weights = (draw.size(3), draw.size(33)), [1.0, 2.0, 0.5, 4.0, 0.25]
    anchors, boxes = (
        array(np.dstack([corners(draw, *shape), draw.numpy.uniform(-60, 60, shape)]).swapaxes(1, 2), draw.type)
        for _ in range(2)
    )
    start, slope = anchors.wide.mT, anchors.wide.mT[..., 4:].deg2rad().tan()
    if draw.operator.endswith("Encode"):
        end = boxes.wide.mT
        deltas = torch.cat([with_logarithms(code_of(start, end)), end[..., 4:].deg2rad().tan() - slope], -1)
        return anchors, boxes, weights, close((deltas * torch.tensor(weights)).mT, draw.type, 8)
    deltas, (centre, size) = draw.numbers(anchors.shape, scale=0.25), centre_and_size(start)
    shift, growth, turn = (deltas.wide.mT / torch.tensor(weights)).split(2, -1)
    end = torch.cat([around(centre + size * shift, size * growth.exp()), (slope + turn).atan().rad2deg()], -1)
    return anchors, deltas, weights, close(end.mT, draw.type, 16)


@samples("LegacyAnchorResponseFlags")
def flag_anchors(draw):
    boxes, anchors = array(np.round(corners(draw, draw.size(9)) * 8) / 2, "FLOAT"), draw.randint(1, 3)
    flags = np.zeros((7, 9, anchors))
    for x, y in centre_and_size(boxes.values)[0]:
        flags[int(y // 4), int(x // 3)] = 1
    return boxes, [7, 9], [3, 4], anchors, exactly(flags.reshape(-1), "UINT8")


@samples("LegacyGridAssignPositive")
def assign_anchors(draw):
    targets, anchors, assigns_ties = draw.size(9, empty=False), draw.size(33, empty=False), draw.chance()
    overlaps, before = draw.numpy.integers(0, 8, (targets, anchors)) / 8, draw.numpy.integers(-1, 1, anchors)
    responsible, count = draw.numpy.random(anchors) < 0.7, draw.randint(0, targets + 1)
    after = np.where(responsible & (overlaps.max(0) > 0.625), overlaps.argmax(0) + 1, before)
    for target, row in enumerate(overlaps[:count]):
        if row.max() > 0.5:
            after[responsible & (row == row.max() if assigns_ties else np.arange(anchors) == row.argmax())] = target + 1
    bests = (x for k in (0, 1) for x in (array(overlaps.max(k), draw.type), array(overlaps.argmax(k), "INT32")))
    inputs = array(before, draw.type), array(overlaps, draw.type), array(responsible, "UINT8"), *bests
    return *inputs, array(count, "INT32"), 0.625, 0.5, assigns_ties, exactly(after, draw.type)


@samples("LegacyRandomChoiceWithMask")
def choose_the_only_one(draw):
    """test_detection.py has the choices among several."""
    flags, count = np.zeros(draw.shape(1, 5, empty=False), bool), draw.size(9, empty=False)
    flags.flat[draw.randrange(flags.size)] = draw.chance(0.8)
    found = np.pad(np.argwhere(flags), [(0, count - flags.sum()), (0, 0)])
    results = exactly(found, "INT32"), exactly(np.arange(count) < flags.sum(), "BOOL")
    return array(flags, "BOOL"), count, draw.randint(0, 1), 0, None, *results
