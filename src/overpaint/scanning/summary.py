"""What the commands tell the user: short summaries in words."""

import os
import shlex
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from overpaint.editors import Edit
from overpaint.output.tabular import Row, print_table, printable
from overpaint.runtime.errors import BadImage
from overpaint.runtime.shipped import SHIPPED
from overpaint.scanning.calibration import photos_needed
from overpaint.settings import Settings

MOST_ROWS = 20_000  # on a page
_LISTED = 10  # rows of each kind in a summary


class Batch:
    """A scan's counts, and the rows that a page has room for."""

    def __init__(self, results: Iterable[Row]) -> None:
        """`results` come most suspicious first."""
        self.counts: Counter[str] = Counter()
        self.tested = self.flagged = self.declared_only = 0
        self.rows: list[Row] = []
        self.failed: list[Row] = []
        for row in results:
            self.counts[row["verdict"] or row["status"]] += 1
            self.tested += row["p_value"] is not None
            self.flagged += row["flagged"]
            self.declared_only += row["flagged"] and row["verdict"] not in ("generated", "edited")
            if len(kept := self.rows if row["status"] == "ok" else self.failed) < MOST_ROWS:
                kept.append(row)


@dataclass(frozen=True)
class ScanSummary:
    scan_id: int
    paths: set[str]
    scored: int
    """Distinct images that this scan had to look at; the others were in the store."""
    skipped: Counter[str]
    calibration: Path | None
    calibration_photos: int
    batch: Batch
    odd_objects: list[tuple[Path, str]] | None = None
    """With `--context`: each marked object's file and reason."""


@dataclass(frozen=True)
class CalibrationSummary:
    path: Path
    files: int
    distinct: int
    photos: int


@dataclass(frozen=True)
class EditSummary:
    images: list[tuple[Path, list[Edit] | BadImage]]
    exported: Path | None


def print_scan(summary: ScanSummary, settings: Settings, console: Console) -> None:
    batch, counts = summary.batch, summary.batch.counts
    flagged, failed = [row for row in batch.rows[:_LISTED] if row["flagged"]], batch.failed[:_LISTED]
    if flagged:
        _print_rows(f"Flagged ({len(flagged)} of {batch.flagged})", flagged, console)
    if failed:
        _print_rows(f"Not scanned ({len(failed)} of {counts['unreadable'] + counts['too-large']})", failed, console)
    tally = ", ".join(f"{count} {name}" for name, count in counts.most_common())
    lines = [f"{_count(counts.total(), 'file')}: {tally}. {settings.detector} scored {summary.scored} anew."]
    if batch.declared_only:
        lines.append(f"Flagged by their own metadata alone: {batch.declared_only}.")
    if (odd := summary.odd_objects) is not None:
        lines += [f"{path.name}: {reason}." for path, reason in odd[:_LISTED]]
        lines.append(f"Objects that seem not to belong: {len(odd)}; see the table `objects`. They change no verdict.")
    if summary.skipped:
        kinds = ", ".join(suffix or "no extension" for suffix, _ in summary.skipped.most_common(5))
        lines.append(f"Skipped {_count(summary.skipped.total(), 'other file')} ({kinds}).")
    if summary.calibration:
        source = "shipped" if summary.calibration.is_relative_to(SHIPPED) else summary.calibration
        lines.append(
            f"{describe_rate(batch.tested, settings.fpr)} "
            f"(Calibration: {source}, {summary.calibration_photos} photos.) "
            "no-evidence does not mean real."
        )
    else:
        lines.append(
            "These settings have no calibration, so there are scores but no verdicts. "
            f"Run `overpaint calibrate` with the same flags on {photos_needed(settings.fpr)} or more real photos."
        )
    out = shlex.quote(str(settings.out))
    lines.append(f"Next: open {settings.out / 'report.html'}, or: overpaint query flagged --out {out}")
    for line in lines:
        console.print(Text(printable(line)), soft_wrap=True)


def describe_rate(tested: int, fpr: float) -> str:
    expected = f"{tested * fpr:,.0f}" if tested * fpr >= 10 else f"{tested * fpr:.2g}"
    return (
        f"At a false-alarm rate of {fpr:g}, up to {expected} of the {tested:,} tested images "
        "would be flagged on average if all were real."
    )


def describe_calibration(summary: CalibrationSummary, settings: Settings) -> str:
    return (
        f"Calibrated {settings.detector} on {_count(summary.photos, 'photo')} (of {_count(summary.files, 'file')}, "
        f"{summary.distinct} were readable, new to the detector and no copy).\n"
        f"--fpr {settings.fpr:g} needs {photos_needed(settings.fpr)}; "
        f"this calibration supports rates down to 1/{summary.photos + 1}.\n"
        f"Saved as {printable(summary.path)}. Scan with the same flags, or pass this file as --calibration."
    )


def describe_edits(summary: EditSummary, settings: Settings) -> str:
    made: Counter[str] = Counter()
    problems = []
    for path, edits in summary.images:
        if isinstance(edits, BadImage) or not edits:
            problems.append(
                f"{path}: {edits.reason if isinstance(edits, BadImage) else 'too small, flat or saturated'}"
            )
            continue
        made.update(f"{edit.kind} by {edit.editor}" for edit in edits if not edit.failure)
        problems += [f"{path}: {edit.kind} failed: {edit.failure}" for edit in edits if edit.failure]
    tally = ", ".join(f"{count} {name}" for name, count in made.items()) or "no edits"
    lines = [
        *problems[:_LISTED],
        f"{_count(len(summary.images), 'file')}: {tally}; {_count(len(problems), 'problem')}.",
    ]
    lines.append(f"They are listed in the table `edits` of {settings.out / 'scores.db'}, and `regap` will reuse them.")
    return "\n".join(map(printable, lines + [f"Copied to {summary.exported}."] * bool(summary.exported)))


def print_geometry(rows: list[dict[str, Any]], console: Console) -> None:
    """A singular value that has not settled is shown with the side on which the true one lies."""
    several = len({row["autoencoder"] for row in rows}) > 1
    lines = []
    for row in (row for row in rows if not row["problem"]):
        spectrum = {"sigma_min": "<", "sigma_max": "", "kappa": ">"}
        limits = [f"{'' if row['settled'] else side}{row[name]:.4g}" for name, side in spectrum.items()]
        name = Path(row["path"]).name + (f" {Path(row['autoencoder']).name}" if several else "")
        lines.append(
            [
                name,
                *limits,
                row["residual"],
                row["bound"],
                row["error"],
                "yes" if row["error"] >= row["bound"] else "no",
            ]
        )
    print_table(["image", "sigma min", "sigma max", "kappa", "residual", "bound", "error", "holds"], lines)
    for row in (row for row in rows if row["problem"]):
        console.print(Text(printable(f"{row['path']}: {row['problem']}")), soft_wrap=True)


def describe_training(weights: Path) -> str:
    flag = f"--set {shlex.quote(f'trace.weights={weights}')}"
    return f"Saved as {weights}.\nNext: `overpaint calibrate OTHER_REAL_PHOTOS {flag}`, then scan with the same flag."


def _print_rows(title: str, rows: Iterable[Row], console: Console) -> None:
    """Each path is on one line, however long, so that it can be copied."""
    console.print(Text(title, "bold"))
    for row in rows:
        shown = row["path"].removeprefix(f"{Path.cwd()}{os.sep}")
        verdict = (row["verdict"] or row["status"]) + (f" p={row['p_value']:.2g}" if row["p_value"] else "")
        why = f"declared {row['declared']}; {row['reason']}" if row["declared_ai"] else row["reason"]
        console.print(Text(printable(f"{shown}: {verdict}")), soft_wrap=True)
        console.print(Padding(Text(printable(why), "dim"), (0, 0, 0, 4), expand=False))
    console.print()


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
