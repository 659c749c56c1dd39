"""Singular vectors have no one right value, so these check what they must satisfy."""

import numpy as np
import pytest
from harness.arrays import array, exactly
from harness.call import Call


@pytest.mark.parametrize("is_full", [False, True])
@pytest.mark.parametrize(
    ("rows", "columns", "rank"), [(1, 1, 1), (5, 5, 5), (9, 4, 4), (4, 9, 2), (7, 7, 0), (48, 40, 40), (33, 33, 9)]
)
def test_singular_vectors_are_orthonormal_and_give_the_matrix_back(rows, columns, rank, is_full):
    random, least = np.random.default_rng(rows), min(rows, columns)
    x = random.normal(size=(2, rows, rank)) * np.logspace(0, -9, rank) @ random.normal(size=(2, rank, columns))
    shapes = [(2, least), (2, rows, rows if is_full else least), (2, columns, columns if is_full else least)]
    with Call(
        "Svd", (array(x, "DOUBLE"), is_full, True, *(exactly(np.zeros(shape), "DOUBLE") for shape in shapes))
    ) as call:
        values, u, v = call.plan().launch().results().values()
    for vectors in (u, v):
        assert abs(vectors.swapaxes(1, 2) @ vectors - np.eye(vectors.shape[2])).max() < 1e-13
    assert abs(u[..., :least] * values[:, None] @ v[..., :least].swapaxes(1, 2) - x).max() <= 1e-13 * values.max()
