"""Singular vectors, and the factors of a singular matrix, have no one right value. So these check their properties."""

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


def hard_matrices(size):
    random, steps = np.random.default_rng(size), np.arange(size)
    left, right = (np.linalg.qr(random.normal(size=(size, size)))[0] for _ in range(2))
    spectra = [np.ones(size), steps % 3, 1 + 1e-15 * steps, 1 + 1e-9 * steps, np.logspace(0, -30, size)]
    chain = np.diag(abs(steps % 21 - 10) + 1.0) + np.diag(np.where(steps[1:] % 21, 1, 1e-12), 1)
    plain = [np.eye(size), np.eye(size, k=1), np.zeros((size, size)), np.ones((size, size)), np.diag(steps % 2), chain]
    # What is left of these shrinks with each reflection, until its squares underflow.
    plain += [np.arange(size * size).reshape(size, size) % 3, (steps[:, None] + steps) % 2]
    scaled = [scale * random.normal(size=(size, size)) for scale in (1e-100, 1e100, np.logspace(0, -40, size))]
    return np.stack([*(left * values @ right for values in spectra), *plain, *scaled])


@pytest.mark.parametrize("with_vectors", [False, True])
@pytest.mark.parametrize("size", [32, 64, 70, 73, 77])
def test_equal_tiny_and_zero_singular_values(size, with_vectors):
    x = hard_matrices(size)
    outputs = (exactly(np.zeros(shape), "DOUBLE") for shape in (x.shape[:2], x.shape, x.shape))
    with Call("Svd", (array(x, "DOUBLE"), False, with_vectors, *outputs)) as call:
        values, u, v = call.plan().launch().results().values()
    expected = np.linalg.svd(x, compute_uv=False)
    assert (abs(values - expected).max(1) <= 1e-13 * expected[:, 0]).all()
    if with_vectors:
        for vectors in (u, v):
            assert abs(vectors.swapaxes(1, 2) @ vectors - np.eye(size)).max() < 1e-13
        assert (abs(u * values[:, None] @ v.swapaxes(1, 2) - x).max((1, 2)) <= 1e-13 * expected[:, 0]).all()


@pytest.mark.parametrize("size", [1, 2, 22])
def test_complex_qr_of_hard_matrices(size):
    """Some have nothing below the diagonal to clear, which must become real all the same."""
    turns = np.exp(1j * np.arange(1, size + 1))
    x = np.concatenate([hard_matrices(size) * turn for turn in (1, 1j, np.outer(turns, turns))])
    outputs = (exactly(np.zeros(x.shape), "COMPLEX128") for _ in range(2))
    with Call("LinalgQr", (array(x, "COMPLEX128"), 0, *outputs)) as call:
        q, r = call.plan().launch().results().values()
    assert abs(q.conj().swapaxes(1, 2) @ q - np.eye(size)).max() < 1e-13
    assert (abs(q @ r - x).max((1, 2)) <= 1e-13 * abs(x).max((1, 2))).all()
    assert not np.tril(r, -1).any() and not np.diagonal(r, 0, 1, 2).imag.any()
