"""Images in, ReGap's edits of them out."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from PIL import Image
from prefect import flow

from overpaint.db import scans
from overpaint.db.connection import open_database, writing
from overpaint.detectors import Edit
from overpaint.editors import diffusion, edits
from overpaint.editors.imported import ORIGINALS
from overpaint.engine import reconstruction
from overpaint.flows.execution.shards import cached_records
from overpaint.imaging.conditions import degrade
from overpaint.imaging.images import encode
from overpaint.inputs.sources import Source, discover, identify_all
from overpaint.runtime.errors import BadImage
from overpaint.scanning import scoring
from overpaint.scanning.summary import EditSummary
from overpaint.settings import Settings
from overpaint.storage.store import require_empty, write_atomically
from overpaint.tasks.edit import edit_shard


@flow(name="overpaint-edit")
def edit(
    paths: Sequence[Path | str], settings: Settings, export: Path | None = None, condition: str = "original"
) -> EditSummary:
    if export:
        require_empty(export)
    regap, store = settings.changed({"detector": "regap"}), settings.open_store()
    described = scoring.configuration(regap)
    made = make_edits(identify_all(discover(paths).sources), condition, regap)
    with open_database(settings.out) as db, writing(db):
        key = scans.add_configuration(db, described)
        found = {source.sha256: done for source, done in made if source.sha256 and not isinstance(done, BadImage)}
        scans.add_edits(db, key, condition, found, store)
    if export:
        _export(made, export, condition, regap)
    return EditSummary([(source.path, done) for source, done in made], export)


def make_edits(
    sources: Sequence[Source], condition: str, settings: Settings
) -> list[tuple[Source, list[Edit] | BadImage]]:
    recipes = [edits.describe(kind, settings) for kind in settings.edits.kinds]
    view = [scoring.VERSION, condition, settings.reconstruction.view, settings.reconstruction.size]
    partition = settings.open_store().partition("edits", [view, recipes])
    made = [
        (source, found if isinstance(found, BadImage) else [Edit(**made) for made in found])
        for source, found in cached_records(edit_shard, partition, sources, settings, "Editing", condition)
    ]
    diffusion.release()
    return made


def _export(
    made: Sequence[tuple[Source, list[Edit] | BadImage]], folder: Path, condition: str, settings: Settings
) -> None:
    """In the layout that `folder:DIR` reads, so that another editor's results can take the place of these."""
    store = settings.open_store()
    namesakes = Counter(source.path.stem.casefold() for source, _ in made)
    for source, done in made:
        if isinstance(done, BadImage) or not done or isinstance(decoded := scoring.decode(source), BadImage):
            continue
        name = source.path.stem + (f"-{source.sha256:.8}" if namesakes[source.path.stem.casefold()] > 1 else "")
        view = reconstruction.view(degrade(decoded[0], condition), settings)
        write_atomically(folder / ORIGINALS / f"{name}.png", encode(Image.fromarray(view), "PNG"))
        for one in done:
            write_atomically(folder / one.kind / f"{name}.txt", f"{one.prompt}\n".encode())
            for suffix, stored in ((".png", one.path), (".mask.png", one.mask_path)):
                if stored:
                    write_atomically(folder / one.kind / f"{name}{suffix}", store.find(stored).read_bytes())
