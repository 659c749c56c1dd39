"""triton.language.extra.cann: what kernels for Ascend use beyond upstream's language."""

from . import extension, libdevice

__all__ = ["extension", "libdevice"]
