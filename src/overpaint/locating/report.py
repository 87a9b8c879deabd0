"""The files that `overpaint locate` leaves for people and for DVC."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image

from overpaint.locating import figures, results
from overpaint.locating.enhancing import PLAIN
from overpaint.locating.measuring import Measured
from overpaint.locating.metrics import Map
from overpaint.output.tabular import write_metrics
from overpaint.runtime.errors import SetupError
from overpaint.runtime.progress import progress_bar
from overpaint.storage.store import replacing, write_atomically

_EXAMPLES = 6
_EXAMPLE_SIDE = 320  # px


def write_report(images: Iterable[Measured], count: int, folder: Path) -> results.Means:
    """It takes the `count` images one at a time, and keeps only a few small examples of them."""
    examples: list[dict[str, Image.Image]] = []
    with replacing(folder / results.FILE) as file, progress_bar("Measuring", count) as show:
        for done, (rows, picture, layers) in enumerate(images, 1):
            file.writelines(row.model_dump_json().encode() + b"\n" for row in rows)
            if picture and len(examples) < _EXAMPLES:
                examples.append(_example(picture, layers))
            show(done)
    table = results.means(results.read_figures(folder))
    if not any("f1" in row for row in table.values()):
        raise SetupError(f"no map could be scored ({next(results.read_figures(folder)).problem}).")
    write_metrics({key[0]: row for key, row in table.items() if key[1] == PLAIN}, folder / "metrics.json")
    write_atomically(folder / "table.md", results.markdown(table).encode())
    write_atomically(folder / "enhancement.png", figures.enhancement(table))
    write_atomically(folder / "examples.png", figures.examples(examples))
    return table


def _example(picture: Image.Image, layers: dict[str, Map]) -> dict[str, Image.Image]:
    greys = {Path(name).name: Image.fromarray((255 * layer).astype(np.uint8)) for name, layer in layers.items()}
    columns = {"image": picture, **greys}
    for column in columns.values():
        column.thumbnail((_EXAMPLE_SIDE,) * 2)
    return columns
