"""For each operator, a function that draws the arguments of a call and computes its results with PyTorch or NumPy."""

from . import attention, gates, indexing, norms, products, reductions, shapes, triangles, windows

__all__ = ["attention", "gates", "indexing", "norms", "products", "reductions", "shapes", "triangles", "windows"]
