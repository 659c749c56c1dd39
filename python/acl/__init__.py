"""The runtime and memory calls of pyACL, on Foothill. A call gives its results first and its status last."""

import os
from typing import Optional

from . import rt, util
from ._library import call as _call
from ._library import get_text as _get_text

__all__ = ["finalize", "get_recent_err_msg", "get_soc_name", "init", "rt", "util"]


def init(config_path: Optional[str] = None) -> int:
    return _call("aclInit", os.fsencode(config_path) if config_path else None)


def finalize() -> int:
    return _call("aclFinalize")


def get_soc_name() -> Optional[str]:
    return _get_text("aclrtGetSocName")


def get_recent_err_msg() -> Optional[str]:
    """Returns and clears this thread's messages. None if it has none."""
    return _get_text("aclGetRecentErrMsg")
