"""All that an output folder knows of one image, in words."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from overpaint.output.tabular import Row, printable
from overpaint.output.wording import as_typed
from overpaint.scanning.batch import Entry
from overpaint.scanning.standing import FLAGGED, MEANINGS, standing, why

_LISTED = 10


@dataclass(frozen=True)
class Case:
    row: Row
    scan: Mapping[str, Any]
    copies: Sequence[Entry]
    """With itself, and the best first."""
    other_verdicts: Sequence[Row]
    findings: Sequence[Row]
    labels: Sequence[Row]
    objects: Sequence[Mapping[str, Any]]


def explain(case: Case, out: Path) -> str:
    row, now = case.row, standing(case.row)
    lines = [f"{as_typed(row['path'])}: {now}{' (flagged)' * (now in FLAGGED)}", why(row)]
    if now not in ("confirmed", "dismissed") and MEANINGS[now] not in lines[-1]:
        lines.append(MEANINGS[now])
    sections = {
        "Evidence": _evidence(case, out),
        "The file": _file(row),
        "Copies": _copies(case),
        "History": _history(case),
        "It rests on": _grounds(case),
    }
    for title, facts in sections.items():
        if said := [f"  {fact}" for fact in facts]:
            lines += ["", title, *said]
    return "\n".join(map(printable, lines))


def _evidence(case: Case, out: Path) -> Iterator[str]:
    row = case.row
    if row["verdict"] and row["reason"][1:] not in why(row):
        yield f"By its pixels: {row['verdict']}. {row['reason']}."
    if row["score"] is not None:
        compared = f", p-value {row['p_value']:.2g}" if row["p_value"] else ""
        yield f"Score {row['score']:.3g}{compared}{'; ' + row['details'] if row['details'] else ''}."
    if row["picture_box"]:
        yield f"The picture that decided is {_place(json.loads(row['picture_box']))}."
    for region in json.loads(row["regions"] or "[]")[:_LISTED]:
        yield f"Marked: {region['share']:.1%} of the image, {_place(region['box'])}."
    if row["map_path"]:
        yield f"Its map is {row['map_path'] if '://' in row['map_path'] else out / row['map_path']}"
    for found in case.objects:
        yield f"A {found['name']} seems not to belong: {found['reason']}."
    for other in case.other_verdicts:
        yield f"{other['detector']} at {_rate(other)} said: {other['verdict'] or other['status']}."


def _place(box: Sequence[int]) -> str:
    left, top, right, bottom = box
    return f"{right - left} x {bottom - top} px, {left} px from the left and {top} px from the top"


def _file(row: Row) -> Iterator[str]:
    if row["status"] == "ok":
        size = f", {row['file_size']:,} bytes" if row["file_size"] else ""
        yield f"{row['width']} x {row['height']} px{size}."
        yield f"It declares: {row['declared']}." if row["declared"] else "It declares no origin."
    titles = {
        "certificate_problem": "Its certificate",
        "camera": "Camera",
        "software": "Software",
        "label": "Label",
        "note": "Note",
        "read_problem": "The latest scan could not read it, so the earlier verdict stands",
    }
    yield from (f"{title}: {row[name]}" for name, title in titles.items() if row[name])


def _copies(case: Case) -> Iterator[str]:
    if not case.copies and case.row["status"] == "ok":
        yield "None in this output folder."
    for place, copy in enumerate(case.copies[:_LISTED]):
        name = "This file" if copy.path == case.row["path"] else as_typed(copy.path)
        best = "; the best copy, which usually keeps the most evidence" * (place == 0)
        yield f"{name}: {copy.standing}, {copy.pixels / 1e6:.2g} megapixels{best}"
    if len(case.copies) > _LISTED:
        yield f"And {len(case.copies) - _LISTED:,} more."


def _history(case: Case) -> Iterator[str]:
    events = []
    for found in case.findings:
        said = f"{found['detector']} at {_rate(found)}: {found['verdict']}" if found["verdict"] else found["status"]
        where = f", as {as_typed(found['path'])}" * (found["path"] != case.row["path"])
        other = ", when the file had another content" * (found["sha256"] not in (None, case.row["sha256"]))
        events.append((found["started_at"], said + where + other))
    for label in case.labels:
        did = "deferred" if label["deferred"] else f"labelled {label['label']}" if label["label"] else "left unlabelled"
        was = f" (it was {label['earlier_label']})" * (label["earlier_label"] not in (None, label["label"]))
        by, note = f" by {label['labelled_by']}" * bool(label["labelled_by"]), label["note"]
        events.append((label["labelled_at"] or "", f"{did}{by}{was}{f': {note}' if note else ''}"))
    for when, what in sorted(events, key=lambda event: event[0]):
        yield f"{f'{when[:16]} UTC' if when else 'Undated':20}  {what}"


def _grounds(case: Case) -> Iterator[str]:
    scan = case.scan
    if case.row["sha256"]:
        yield f"SHA-256 {case.row['sha256']}"
    yield f"Scan {scan['id']} by Overpaint {scan['version']}, at {_rate(scan)}"
    yield f"Detector {scan['detector']}, configuration {scan['fingerprint']}"
    calibration = scan["calibration_id"]
    yield f"Calibration {calibration}, of {scan['photos']:,} real pictures" if calibration else "No calibration"


def _rate(scan: Row) -> str:
    if scan["fdr"]:
        return f"a false discovery rate of {100 * scan['fdr']:g}%"
    return f"a false-alarm rate of {100 * scan['fpr']:g}%"
