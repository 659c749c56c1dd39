"""For each operator, a function that draws the arguments of a call and computes its results with PyTorch or NumPy."""

import importlib
import pkgutil

for module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{module.name}")
