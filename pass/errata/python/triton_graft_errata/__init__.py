"""Avoids Triton's known miscompiles and crashes. Importing this switches it on."""

from ._extension import disable, enable, extension

__all__ = ["disable", "enable", "extension"]
