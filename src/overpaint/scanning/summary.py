"""What a scan did, as counts and in words."""

import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from overpaint.output.tabular import Row, printable
from overpaint.output.wording import as_typed, count, tally
from overpaint.runtime.shipped import SHIPPED
from overpaint.scanning import sentences, shares
from overpaint.scanning.batch import Batch
from overpaint.scanning.calibration import photos_needed
from overpaint.scanning.standing import UNSCANNED, standing, why
from overpaint.settings import Settings

_LISTED = 10  # rows of each kind in a summary

Odd = list[tuple[Path, str]]
"""Each marked object's file and reason."""


@dataclass(frozen=True)
class ScanSummary:
    scan_id: int
    paths: set[str]
    scored: int
    """Distinct images that this scan had to look at; the others were in the store."""
    skipped: Counter[str]
    calibration: Path | None
    batch: Batch
    odd_objects: Odd | None = None
    """With `--context`."""
    remarks: Sequence[str] = ()


def print_scan(summary: ScanSummary, settings: Settings, console: Console) -> None:
    batch, counts = summary.batch, summary.batch.counts
    _print_rows("Flagged", batch.first_flagged, batch.flagged, console)
    _print_rows("Not scanned", batch.first_failed, sum(counts[name] for name in UNSCANNED), console)
    scored = f"This scan ran the detector {settings.detector} on {count(summary.scored, 'image')}."
    lines = [f"{count(counts.total(), 'file')}: {tally(counts)}. {scored}"]
    if counts["declared"]:
        lines.append(f"Flagged by their own metadata alone: {counts['declared']}.")
    if (odd := summary.odd_objects) is not None:
        lines += [f"{path.name}: {reason}." for path, reason in odd[:_LISTED]]
        lines.append(f"Objects that seem not to belong: {len(odd)}; see the table `objects`. They change no verdict.")
    lines += summary.remarks
    if summary.skipped:
        lines.append(f"Skipped {sentences.skipped(summary.skipped)}.")
    if summary.calibration:
        source = "shipped" if summary.calibration.is_relative_to(SHIPPED) else summary.calibration
        lines.append(sentences.by_chance(batch))
        lines.append(f"Calibration: {source}, {batch.photos} photos. no-evidence does not mean real.")
    else:
        lines.append(
            "These settings have no calibration, so there are scores but no verdicts. "
            f"Run `overpaint calibrate` with the same flags on {photos_needed(settings.fpr)} or more real photos."
        )
    out = shlex.quote(str(settings.out))
    if batch.tested >= shares.FEWEST_PICTURES and (estimate := sentences.share(batch)):
        lines += ["", estimate]
        lines += [f"    {name}: {batch.share(name)}" for name in batch.largest_subfolders(_LISTED) if batch.share(name)]
        lines += [shares.ASSUMPTION, *[f"For every folder: overpaint share --out {out}"] * (len(batch.folders) > 1), ""]
    lines.append(f"Next: open {settings.out / 'report.html'}, or: overpaint query flagged --out {out}")
    for line in lines:
        console.print(Text(printable(line)), soft_wrap=True)


def _print_rows(title: str, rows: Sequence[Row], total: int, console: Console) -> None:
    """Each path is on one line, however long, so that it can be copied."""
    if not rows:
        return
    console.print(
        Text(f"{title}: {total:,}" + f", of which these are the first {len(rows)}" * (total > len(rows)), "bold")
    )
    for row in rows:
        console.print(Text(printable(f"{as_typed(row['path'])}: {standing(row)}")), soft_wrap=True)
        console.print(Padding(Text(printable(why(row)), "dim"), (0, 0, 0, 4), expand=False))
    console.print()
