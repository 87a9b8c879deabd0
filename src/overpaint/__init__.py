"""Batch image forensics: which images are AI-generated, and where a photo was repainted."""

import importlib
import os
from typing import TYPE_CHECKING

from overpaint.runtime.errors import SetupError

if TYPE_CHECKING:
    from overpaint.api import Result, scan

__all__ = ["Result", "SetupError", "scan"]

# The libraries read these when they are imported, so they are set before any of them is.
os.environ.setdefault("DO_NOT_TRACK", "1")
os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false")
os.environ.setdefault("PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY", "false")
os.environ.setdefault("PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS", "false")
os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


def __getattr__(name: str) -> object:
    """The API loads on first use, so that the command line starts without NumPy and Pillow."""
    if name not in __all__:
        raise AttributeError(f"module 'overpaint' has no attribute {name!r}")
    return getattr(importlib.import_module("overpaint.api"), name)
