"""Stored edits as a folder that a person can read."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from overpaint.editors import Edit
from overpaint.editors.imported import ORIGINALS
from overpaint.engine import reconstruction
from overpaint.imaging.conditions import degrade
from overpaint.imaging.images import encode
from overpaint.inputs.sources import Source, read_picture
from overpaint.runtime.errors import BadImage, caught
from overpaint.settings import Settings
from overpaint.storage.store import write_atomically


def export_edits(
    made: Sequence[tuple[Source, list[Edit] | BadImage]], folder: Path, condition: str, settings: Settings
) -> None:
    """In the layout that `folder:DIR` reads, so that another editor's results can take the place of these."""
    store = settings.open_store()
    namesakes = Counter(source.path.stem.casefold() for source, _ in made)
    for source, done in made:
        if isinstance(done, BadImage) or not done or isinstance(picture := caught(read_picture, source), BadImage):
            continue
        name = source.path.stem + (f"-{source.sha256:.8}" if namesakes[source.path.stem.casefold()] > 1 else "")
        view = reconstruction.view(degrade(picture, condition), settings)
        write_atomically(folder / ORIGINALS / f"{name}.png", encode(Image.fromarray(view), "PNG"))
        for one in done:
            write_atomically(folder / one.kind / f"{name}.txt", f"{one.prompt}\n".encode())
            for suffix, stored in ((".png", one.path), (".mask.png", one.mask_path)):
                if stored:
                    write_atomically(folder / one.kind / f"{name}{suffix}", store.find(stored).read_bytes())
