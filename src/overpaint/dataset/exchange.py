"""The table of formats that a dataset is exported in, and the import of COinCO's own release."""

import json
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from PIL import Image

from overpaint.dataset.files import FOLDERS
from overpaint.dataset.records import RELEASE, Attempt, Judgement
from overpaint.imaging.boxes import SceneObject, area, sides
from overpaint.imaging.classes import CLASSES, COCO_IDS, SUPERCATEGORY_OF
from overpaint.imaging.images import pillow_limits
from overpaint.imaging.masks import read_mask
from overpaint.inputs import manifests
from overpaint.inputs.labels import ROLE_OF_SPLIT, Split
from overpaint.inputs.sources import path_text
from overpaint.judges import Rating
from overpaint.output.tabular import save_csv, spreadsheet_text
from overpaint.runtime.errors import BadImage, SetupError
from overpaint.storage.store import fingerprint, write_atomically

# COinCO's names for the images' folder, the masks' folder and the table.
_TRAINING, _TESTING = (
    ("training_val_images", "bbox_masks_training_val", "training"),
    ("testing_images", "bbox_masks_testing", "testing"),
)
_INFO_COLUMNS = ("coco_index", "class_name", "object_index", "replacement_object")
_CONTEXT_TABLE = Path("context_prediction/testing_data.csv")

ContextLabels = Mapping[str, bool]
"""By an attempt's id, whether its object is out of context."""


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)


def _copy_images(attempt: Attempt, folder: Path, target: Path) -> dict[str, str]:
    names = {column: f"{name}/{attempt.id}.png" for column, name in FOLDERS.items() if getattr(attempt, column)}
    for column, name in names.items():
        _copy(folder / getattr(attempt, column), target / name)
    return names


def _by_split(kept: Sequence[Attempt]) -> Iterator[tuple[str, list[Attempt]]]:
    for split in ROLE_OF_SPLIT:
        yield split, [attempt for attempt in kept if attempt.split == split]


def _coco(kept: Sequence[Attempt], context: ContextLabels, folder: Path, target: Path) -> None:
    categories = [{"id": COCO_IDS[name], "name": name, "supercategory": SUPERCATEGORY_OF[name]} for name in CLASSES]
    image_id = annotation_id = 0
    for split, attempts in _by_split(kept):
        images, annotations = [], []
        for attempt in attempts:
            names = _copy_images(attempt, folder, target)
            new = SceneObject(attempt.replacement or "", attempt.found_box or attempt.box or (0, 0, 0, 0))
            old = SceneObject(attempt.original or "", attempt.original_box or new.box)
            for column, main in (("image_path", new), ("twin_path", old)):
                if column not in names:
                    continue
                image_id += 1
                size = {"width": attempt.width, "height": attempt.height}
                images.append({"id": image_id, "file_name": names[column], **size, "edited": main is new})
                for obj in (obj for obj in (main, *(attempt.others or [])) if obj.name in COCO_IDS):
                    annotation_id += 1
                    facts = (
                        {
                            "out_of_context": context.get(attempt.id),
                            "replaced": attempt.original,
                            "repainted_box": attempt.box,
                        }
                        if obj is new
                        else {}
                    )
                    annotations.append(
                        {
                            "id": annotation_id,
                            "image_id": image_id,
                            **_annotation(obj),
                            "inpainted": obj is new,
                            **facts,
                        }
                    )
        info = {"description": "Inpainted objects. Outlines are boxes, and `out_of_context` is model-labelled."}
        coco = {"info": info, "licenses": [], "categories": categories, "images": images, "annotations": annotations}
        write_atomically(target / "annotations" / f"instances_{split}.json", json.dumps(coco).encode())


def _annotation(obj: SceneObject) -> dict[str, Any]:
    left, top, right, bottom = obj.box
    return {
        "category_id": COCO_IDS[obj.name],
        "bbox": [left, top, *sides(obj.box)],
        "area": area(obj.box),
        "segmentation": [[left, top, right, top, right, bottom, left, bottom]],
        "iscrowd": 0,
    }


def _imdlbenco(kept: Sequence[Attempt], _: ContextLabels, folder: Path, target: Path) -> None:
    """With absolute paths, since its loader opens them as they are."""
    for split, attempts in _by_split(kept):
        pairs = []
        for attempt in attempts:
            paths = {
                column: str(target.resolve() / name) for column, name in _copy_images(attempt, folder, target).items()
            }
            pairs.append([paths["image_path"], paths["mask_path"]])
            pairs += [[paths["twin_path"], "Negative"]] if "twin_path" in paths else []
        write_atomically(target / f"{split}.json", json.dumps(pairs, indent=1).encode())


def _coinco(kept: Sequence[Attempt], context: ContextLabels, folder: Path, target: Path) -> None:
    root = target / "task_data"
    for images, masks, table in (_TRAINING, _TESTING):
        attempts = [attempt for attempt in kept if (attempt.split == "test") == (table == "testing")]
        for attempt in attempts:
            places = {
                "image_path": f"images/{images}",
                "mask_path": f"masks/{masks}",
                "twin_path": f"originals/{images}",
            }
            for column in (column for column in places if getattr(attempt, column)):
                _copy(folder / getattr(attempt, column), root / places[column] / f"{attempt.photo_index}.png")
        rows = ([a.photo_index, a.original, a.object_index, a.replacement] for a in attempts)
        _write_table(root / "inpainting_info" / f"{table}_inpainting_info.csv", _INFO_COLUMNS, rows)
    tested = (attempt for attempt in kept if attempt.split == "test" and attempt.id in context)
    _write_table(root / _CONTEXT_TABLE, ("coco_index", "label"), ([a.photo_index, int(context[a.id])] for a in tested))


def _write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    save_csv(path, [header, *([spreadsheet_text(cell) for cell in row] for row in rows)])


FORMATS: dict[str, Callable[[Sequence[Attempt], ContextLabels, Path, Path], None]] = {
    "coco": _coco,
    "coinco": _coinco,
    "imdlbenco": _imdlbenco,
}


def read_release(folder: Path) -> tuple[list[Attempt], list[Judgement]]:
    """Its images stay where they are. An index counts within its own split, so the two are kept apart."""
    root = (folder / "task_data" if (folder / "task_data").is_dir() else folder).resolve()
    attempts: dict[tuple[str, str], Attempt] = {}
    parts: dict[Split, tuple[str, str, str]] = {"train": _TRAINING, "test": _TESTING}
    for split, (images, masks, table) in parts.items():
        info = root / "inpainting_info" / f"{table}_inpainting_info.csv"
        for row in manifests.read_manifest(info, _INFO_COLUMNS) if info.is_file() else []:
            name = f"{row['coco_index']}.png"
            files = root / "images" / images / name, root / "masks" / masks / name, root / "originals" / images / name
            attempts[split, row["coco_index"]] = _released(row, split, *files)
    if not attempts:
        raise SetupError(f"{folder} is not in COinCO's layout: it has no rows in task_data/inpainting_info.")
    judgements, rated = [], root / _CONTEXT_TABLE
    for row in manifests.read_manifest(rated, ("coco_index", "label")) if rated.is_file() else []:
        attempt = attempts.get(("test", row["coco_index"]))
        if attempt and attempt.status == "kept":
            violated = {"1": True, "0": False}.get(row.get("label", "").removesuffix(".0"))
            judgements.append(Judgement(id=attempt.id, judge=RELEASE, ratings={"any": Rating(violated, None, "")}))
    return list(attempts.values()), judgements


def _released(row: Mapping[str, str], split: Split, image: Path, mask: Path, original: Path) -> Attempt:
    identity: dict[str, Any] = {
        "id": fingerprint([split, row, image.is_file() and image.stat().st_size]),
        "photo": path_text(image),
        "split": split,
    }
    try:
        with pillow_limits, Image.open(image) as header:
            size = header.size
        if not (box := Image.fromarray(read_mask(mask, size)).getbbox()):
            raise BadImage("the mask is empty")
        indices = {"photo_index": int(row["coco_index"]), "object_index": int(float(row.get("object_index") or 0))}
    except (BadImage, OSError, ValueError) as error:
        return Attempt(**identity, status="skipped", reason=getattr(error, "reason", None) or str(error))
    return Attempt(
        **identity,
        **indices,
        status="kept",
        reason=f"imported from {RELEASE}",
        editor="imported",
        original=row.get("class_name"),
        replacement=row.get("replacement_object"),
        box=box,
        width=size[0],
        height=size[1],
        image_path=str(image),
        mask_path=str(mask),
        twin_path=str(original) if original.is_file() else None,
    )
