"""Which of the plug-in's files stay out of an environment, and why."""

from __future__ import annotations

import re
from enum import Enum
from pathlib import PurePath
from typing import Callable

_COMPILED = {".so", ".a", ".o"}
_PYTHON_AND_DATA = {".py", ".pyi", ".typed", ".json", ".yaml", ".yml"}
_VENDORS_LICENCE = re.compile(rb"CANN\s+Open\s+Software")


class Reason(Enum):
    CUSTOM_OPERATORS = "kernels for a card with their headers and sources, under the vendor's licence"
    COMPILED = "compiled for a card; if these load, the plug-in calls its own kernels instead of operators"
    LICENCE = "under the vendor's CANN licence, which bars use on other processors"
    OTHER = "neither Python nor its data"


def reason_to_leave_out(path: PurePath, read: Callable[[], bytes]) -> Reason | None:
    """`path` is from the top of the wheel. A file is read only if its name does not decide."""
    if "_cann_ops_custom" in path.parts:
        return Reason.CUSTOM_OPERATORS
    if _COMPILED.intersection(path.suffixes):
        return Reason.COMPILED
    if path.suffix not in _PYTHON_AND_DATA and not path.parts[0].endswith(".dist-info"):
        return Reason.OTHER
    return Reason.LICENCE if _VENDORS_LICENCE.search(read()) else None
