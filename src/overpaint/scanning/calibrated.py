"""What calibrating did, as counts and in words."""

from dataclasses import dataclass
from pathlib import Path

from overpaint.output.tabular import printable
from overpaint.output.wording import count
from overpaint.scanning.calibration import photos_needed
from overpaint.settings import Settings


@dataclass(frozen=True)
class CalibrationSummary:
    path: Path
    files: int
    photos: int


def describe_calibration(summary: CalibrationSummary, settings: Settings) -> str:
    said = f"Calibrated {settings.detector} on {count(summary.photos, 'photo')}."
    if left_out := summary.files - summary.photos:
        said += f" It left out {count(left_out, 'file')}: copies, or images that are unreadable, not real, "
        said += "too small or flat, or known from training."
    return (
        f"{said}\n"
        f"--fpr {settings.fpr:g} needs {photos_needed(settings.fpr)}; "
        f"this calibration supports rates down to 1/{summary.photos + 1}.\n"
        f"Saved as {printable(summary.path)}. Scan with the same flags, or pass this file as --calibration."
    )
