"""ReGap's three edits: Add inserts an object, Fix regenerates a patch, and Sem restyles the whole picture.

The paper gives no masks or prompts. The gap grows with the repainted area, so here that area is fixed.
"""

import math
import random
from dataclasses import replace

import numpy as np
from PIL import Image

from overpaint.editors import Edit, FailedEdit, Request, find_editor, repaint
from overpaint.engine.workspace import Workspace, digest
from overpaint.imaging.classes import CLASSES, with_article
from overpaint.imaging.images import Pixels, encode, open_image
from overpaint.imaging.texture import BLOCK
from overpaint.settings import EditKind, Settings
from overpaint.storage.store import Partition, write_atomically

VERSION = 1
_FIX_PROMPT = "the natural continuation of the scene"
_SEM_PROMPTS = ("at sunset", "in winter", "in autumn", "on a foggy morning", "in heavy rain", "under neon light")

EditResult = tuple[Edit, Pixels | None]
"""The record, and the edited picture unless the edit failed."""


def describe(kind: EditKind, settings: Settings) -> dict[str, object]:
    name = getattr(settings.edits, kind)
    return {"kind": kind, "plan": VERSION, "area": settings.edits.area, **find_editor(name).describe(name, settings)}


def make(view: Pixels, kind: EditKind, settings: Settings, workspace: Workspace | None = None) -> EditResult:
    """From the workspace or its store if it is there."""
    workspace, key, chosen = workspace or Workspace(), digest(view), settings.edits
    recipe = kind, getattr(chosen, kind), *chosen.model_dump(exclude={"kinds", "add", "fix", "sem"}).values()
    if recipe not in workspace.editors:
        workspace.editors[recipe] = describe(kind, settings)
    described = workspace.editors[recipe]
    partition = workspace.store.partition("edits", described) if workspace.store else None

    def load_or_make() -> EditResult:
        if partition and (stored := _load(partition, key)):
            return stored
        return _make(replace(plan(view, kind, chosen.area), described=described), key, settings, partition)

    return workspace.remember(("edit", key, recipe), load_or_make)


def plan(view: Pixels, kind: EditKind, area: float) -> Request:
    """All of it follows from the pixels, so an image gets the same edits in every run and on every worker."""
    draw = random.Random(f"{digest(view)}-{kind}")
    height, width, _ = view.shape
    mask = Image.new("L", (width, height), 255 * (kind == "sem"))
    across, down = (max(1, round(side * math.sqrt(area) / BLOCK)) * BLOCK for side in (width, height))
    left, top = draw.randrange(0, width - across + 1, BLOCK), draw.randrange(0, height - down + 1, BLOCK)
    mask.paste(255, (left, top, left + across, top + down))
    prompt = {"add": with_article(draw.choice(CLASSES)), "fix": _FIX_PROMPT, "sem": draw.choice(_SEM_PROMPTS)}[kind]
    return Request(view, mask, prompt, draw.getrandbits(31), kind)


def _make(request: Request, key: str, settings: Settings, partition: Partition | None) -> EditResult:
    kind, editor = request.kind, getattr(settings.edits, request.kind)
    try:
        result = repaint(editor, request, settings)
        edit, edited = Edit(kind, editor, result.prompt, request.seed), result.picture
        images = {"path": (".png", Image.fromarray(result.picture)), "mask_path": (".mask.png", result.mask)}
    except FailedEdit as failure:
        edit, edited, images = Edit(kind, editor, request.prompt, request.seed, str(failure)), None, {}
    if partition:
        for column, (suffix, image) in images.items():
            if image:
                write_atomically(partition.path(key, suffix), encode(image, "PNG", compress_level=1))
                edit = replace(edit, **{column: partition.store.name(partition.path(key, suffix))})  # type: ignore[arg-type]
        partition.save(key, edit)
    return edit, edited


def _load(partition: Partition, key: str) -> EditResult | None:
    try:
        edit = Edit(**partition.load(key))
        return edit, None if edit.failure else np.asarray(open_image(partition.path(key, ".png").read_bytes()))
    except FileNotFoundError:
        return None
