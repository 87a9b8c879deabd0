"""Batch image forensics: which images are AI-generated, and where a photo was repainted."""

import importlib
from typing import TYPE_CHECKING

from overpaint.runtime.errors import SetupError

if TYPE_CHECKING:
    from overpaint.api import Result, release_models, scan

__all__ = ["Result", "SetupError", "release_models", "scan"]


def __getattr__(name: str) -> object:
    """The API loads on first use, so that the command line starts without NumPy and Pillow."""
    if name not in __all__:
        raise AttributeError(f"module 'overpaint' has no attribute {name!r}")
    return getattr(importlib.import_module("overpaint.api"), name)
