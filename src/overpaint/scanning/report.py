"""The page that a scan leaves: one HTML file that needs nothing else, and so can be sent on."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader

from overpaint.inputs.sources import absolute
from overpaint.runtime.errors import SetupError
from overpaint.runtime.shipped import SHIPPED
from overpaint.scanning.calibration import Calibration
from overpaint.scanning.summary import MOST_ROWS, Batch, describe_rate
from overpaint.settings import Settings
from overpaint.storage.urls import without_query

FILENAME = "report.html"
MOST_PICTURES = 1000
_SHOWN = ("verdict", "status", "score", "p_value", "reason", "declared", "flagged", "label", "width", "height")
_BARS = 32
_SIGNATURE = b'<meta name="generator" content="Overpaint">'


def require_ours(out: Path) -> None:
    if (path := out / FILENAME).exists():
        with path.open("rb") as file:
            if _SIGNATURE not in file.read(1000):
                raise SetupError(f"{path} is not Overpaint's, and would be overwritten. Choose another --out.")


def _shortener(named: Sequence[Path | str]) -> Callable[[str], str]:
    """To what lies below the input that was named, so that the page gives away no other folder."""
    folders = {Path(str(path if path.is_dir() else path.parent)) for path in map(absolute, named)}
    roots = {folder.parent if len(folders) > 1 else folder for folder in folders}

    def shorten(text: str) -> str:
        path = Path(without_query(text))
        return str(path.relative_to(next((parent for parent in path.parents if parent in roots), path.parent)))

    return shorten


def _local_names(values: object) -> Iterator[str]:
    """The settings that name a folder of this machine, as a reason would quote them."""
    if isinstance(values, dict | list):
        for value in values.values() if isinstance(values, dict) else values:
            yield from _local_names(value)
    elif isinstance(values, str) and os.sep in (name := values.removeprefix("folder:")) and os.path.isdir(name):  # noqa: PTH112
        yield name


def render(template: str, **values: object) -> str:
    return Environment(loader=FileSystemLoader(SHIPPED), autoescape=True).get_template(template).render(values)


def page(
    batch: Batch,
    named: Sequence[Path | str],
    pictures: Mapping[str, Mapping[str, str]],
    objects: Mapping[str, Sequence[Mapping[str, Any]]],
    configuration: Mapping[str, object],
    calibration: Calibration | None,
    settings: Settings,
) -> str:
    """`pictures` and `objects` are by content."""
    every = batch.rows + batch.failed
    shorten, private = _shortener(named), sorted(_local_names(settings.model_dump(mode="json")), key=len, reverse=True)
    rows = [
        {"path": shorten(row["path"]), "content": row["sha256"], **{key: row[key] for key in _SHOWN}} for row in every
    ]
    for row, name in product(rows, private):
        row["reason"] = row["reason"].replace(name, Path(name).name)
    real = [score for scores in calibration.scores.values() for score in scores] if calibration else []
    counts, edges = np.histogram(real, _BARS)
    photos = {"counts": counts.tolist(), "low": edges[0], "high": edges[-1]} if real else None
    return render(
        "report.html",
        data={"rows": rows, "pictures": pictures, "objects": objects, "photos": photos},
        counts=batch.counts,
        rate=describe_rate(batch.tested, settings.fpr) if calibration else None,
        cut=batch.counts.total() > len(every) or len(batch.rows) > MOST_PICTURES,
        limits=(MOST_ROWS, MOST_PICTURES),
        configuration=configuration,
        calibration=calibration,
        made=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC, with Overpaint {version('overpaint')}",
    )
