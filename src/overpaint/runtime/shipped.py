"""Where the weights, calibrations and page templates that come with the package lie."""

from pathlib import Path

SHIPPED = Path(__file__).parents[1] / "shipped"
