"""A dataset's images, card and contact sheet."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from overpaint.dataset.records import Attempt, Judgement, consensus
from overpaint.imaging.boxes import outlined
from overpaint.imaging.images import encode, open_file
from overpaint.inputs.labels import ROLE_OF_SPLIT
from overpaint.inputs.sources import Source, absolute, path_text, read_picture
from overpaint.output.tabular import markdown_table, markdown_text, save_csv
from overpaint.runtime.errors import BadImage
from overpaint.storage.store import write_atomically

FOLDERS = {"image_path": "images", "twin_path": "originals", "mask_path": "masks"}
CONTEXT_WORDS = {True: "out of context", False: "in context", None: "no label"}
_CELL, _CAPTION, _COLUMNS, _SHOWN = 240, 30, 6, 36


def edited_picture(attempt: Attempt, folder: Path) -> Image.Image:
    """Of a rejected attempt only the patch is stored, so its photo must still be where it was."""
    if attempt.image_path:
        return open_file(folder / attempt.image_path)
    assert attempt.patch_path and attempt.box
    picture = read_picture(Source(absolute(attempt.photo), sha256=attempt.sha256))
    picture.paste(open_file(folder / attempt.patch_path), attempt.box)
    return picture


def with_paths(attempt: Attempt) -> Attempt:
    return attempt.model_copy(update={column: f"{name}/{attempt.id}.png" for column, name in FOLDERS.items()})


def is_written(attempt: Attempt, folder: Path) -> bool:
    return all((folder / getattr(attempt, column)).exists() for column in FOLDERS)


def write_images(attempt: Attempt, photo: Image.Image, folder: Path) -> None:
    """The edit and its original are saved alike: lossless, and without the photo's metadata."""
    assert attempt.patch_path and attempt.box
    original = Image.frombytes("RGB", photo.size, photo.tobytes())
    edited, mask = original.copy(), Image.new("L", photo.size)
    edited.paste(open_file(folder / attempt.patch_path), attempt.box)
    mask.paste(255, attempt.box)
    for column, image in zip(FOLDERS, (edited, original, mask), strict=True):
        write_atomically(folder / getattr(attempt, column), encode(image, "PNG", compress_level=3))


def save(attempts: Sequence[Attempt], judgements: Sequence[Judgement], folder: Path) -> None:
    """Images of an earlier build go, or they would leak into other splits. Their patches stay in the store."""
    kept = [attempt for attempt in attempts if attempt.status == "kept"]
    ids = {attempt.id for attempt in kept}
    for old in (old for old in Attempt.read(folder) if old.patch_path and old.image_path and old.id not in ids):
        for column in FOLDERS:
            (folder / getattr(with_paths(old), column)).unlink(missing_ok=True)
    Attempt.write(folder, attempts)
    if judgements:
        Judgement.write(folder, (judgement for judgement in judgements if judgement.id in ids))
    write_manifest(kept, folder)
    for name in FOLDERS.values():
        (folder / name).mkdir(exist_ok=True)


def write_overview(attempts: Sequence[Attempt], judgements: Sequence[Judgement], folder: Path, target: Path) -> None:
    kept, context = [attempt for attempt in attempts if attempt.status == "kept"], consensus(judgements)
    write_atomically(target / "README.md", _card(attempts, kept, judgements, context).encode())
    write_atomically(target / "contact-sheet.png", encode(_contact_sheet(kept, context, folder), "PNG"))


def write_manifest(kept: Sequence[Attempt], folder: Path) -> None:
    """For `overpaint scan` and `overpaint bench`."""
    rows: list[list[str | None]] = [["path", "label", "generator", "role", "mask"]]
    for attempt in kept:
        assert attempt.split
        role, generator = ROLE_OF_SPLIT[attempt.split], Path(attempt.editor or "").name
        rows.append([attempt.image_path, "edited", generator, role, attempt.mask_path])
        if attempt.twin_path:
            rows.append([attempt.twin_path, "real", generator, role, ""])
    save_csv(folder / "manifest.csv", rows)


def _card(
    attempts: Sequence[Attempt], kept: Sequence[Attempt], judgements: Sequence[Judgement], context: Mapping[str, bool]
) -> str:
    def names(values: set[str]) -> str:
        return ", ".join(
            markdown_text(Path(name).name if Path(name).is_absolute() else name) for name in sorted(values)
        )

    editors = {attempt.editor or "" for attempt in kept}
    statuses = Counter(attempt.status for attempt in attempts)
    rows = []
    for split in ROLE_OF_SPLIT:
        counts = Counter(context.get(attempt.id) for attempt in kept if attempt.split == split)
        rows.append([split, counts.total(), counts[True], counts[False], counts[None]])
    lines = [
        "# Inpainted objects in and out of context",
        "",
        f"{len(kept)} photos in which one object was replaced by one of {len({a.replacement for a in kept})} classes, "
        f"following COinCO. Editor: {names(editors) or 'none'}. {statuses['rejected']} attempts were rejected, "
        f"and {statuses['skipped']} photos or annotations skipped.",
        "",
        markdown_table(["Split", "Images", "Out of context", "In context", "No label"], rows),
        "",
        "- A mask is white on the box that was repainted. All versions of a photo share a split.",
    ]
    if "splice" in editors:
        lines.append(
            "- `splice` is not diffusion: it pastes an object from a photo of the same split through an autoencoder."
        )
    if judges := names({judgement.judge for judgement in judgements}):
        lines.append(f"- Context is model-labelled, by {judges}. An image has a label only where all of them agree.")
    lines.append("- The images derive from their source photos, whose terms and credits apply to them.")
    return "\n".join([*lines, "", "![A sample, with each repainted box in red](contact-sheet.png)", ""])


def _contact_sheet(kept: Sequence[Attempt], context: Mapping[str, bool], folder: Path) -> Image.Image:
    shown = sorted(kept, key=lambda attempt: attempt.id)[:_SHOWN]  # ids are digests, so this is a fair sample
    rows = max(1, -(-len(shown) // _COLUMNS))
    sheet = Image.new("RGB", (_COLUMNS * (_CELL + 4), rows * (_CELL + _CAPTION + 6)), "white")
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(12)
    for place, attempt in enumerate(shown):
        left, top = place % _COLUMNS * (_CELL + 4), place // _COLUMNS * (_CELL + _CAPTION + 6)
        try:
            picture = outlined(edited_picture(attempt, folder), attempt.box or (0, 0, 0, 0), _CELL)
            sheet.paste(picture, (left, top + _CELL - picture.height))
            state = f"{attempt.split}, {CONTEXT_WORDS[context.get(attempt.id)]}"
        except BadImage:
            state = f"unreadable: {path_text(Path(attempt.image_path or ''))}"
        pen.text(
            (left + 2, top + _CELL), f"{attempt.original} > {attempt.replacement}\n{state}", "black", font, spacing=2
        )
    return sheet
