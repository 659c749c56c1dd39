"""The data types that each operator takes, and the parameters that may be null.

The tests expect what is written here, and never ask the library. A change to what an operator accepts belongs in both.
"""

import importlib
import pkgutil
from dataclasses import dataclass

GROUPS = {
    "HALVES": "FLOAT16 BFLOAT16",
    "FLOATS": "HALVES FLOAT",
    "FLOATS_AND_DOUBLE": "FLOATS DOUBLE",
    "INDICES": "INT32 INT64",
    "INTEGERS": "INDICES INT8 UINT8 INT16",
    "MASKS": "BOOL UINT8",
    "COMPLEX": "COMPLEX64 COMPLEX128",
    "WIDE_UNSIGNED": "UINT16 UINT32 UINT64",
    "NUMBERS": "FLOATS_AND_DOUBLE INTEGERS",
    "REAL": "NUMBERS BOOL",
    "USUAL": "REAL COMPLEX",
    "EVERY": "USUAL WIDE_UNSIGNED",
}


def expanded(words):
    return {type for word in words.split() for type in (expanded(GROUPS[word]) if word in GROUPS else [word])}


@dataclass
class Accepted:
    types: str
    exceptions: dict
    optional: set

    def types_of(self, parameter):
        return expanded(self.exceptions.get(parameter, self.types))


ACCEPTED = {}


def accepts(operators, types, /, optional="", **exceptions):
    """Their tensors, scalars and data types are of `types`, apart from the parameters that are named."""
    for operator in operators.split():
        assert operator not in ACCEPTED, operator
        ACCEPTED[operator] = Accepted(types, exceptions, set(optional.split()))


for module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{module.name}")
