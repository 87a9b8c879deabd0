"""Fits the context model on annotated boxes."""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import torch
from safetensors.torch import save
from torch import Tensor
from torch.nn import functional

from overpaint.dataset.annotations import read_annotations
from overpaint.imaging.boxes import SceneObject
from overpaint.imaging.classes import CLASSES, SUPERCATEGORY_OF
from overpaint.judges.context_model import CRITERIA, PHOTOS_KEY, RANKS, ContextModel, Queries, query
from overpaint.runtime.errors import SetupError

STEPS = 3000
_BATCH = 256
_HELD_OUT_ONE_IN = 10
_FEWEST_PHOTOS = 100
_COCO_SIDE = 640  # px; the longer side of most of COCO's photos

Layout = tuple[list[SceneObject], int]
"""A photo's objects, and its longer side."""


def read_layouts(path: Path) -> dict[str, Layout]:
    """By file name. From COCO's JSON, or from lines of `name x0,y0,x1,y1,class ...` with classes from 0 to 79."""
    if path.suffix.lower() == ".json":
        return {
            scene.file_name: (
                [SceneObject(i.name, i.box) for i in scene.instances if i.name in SUPERCATEGORY_OF],
                max(scene.size),
            )
            for scene in read_annotations(path)
        }
    try:
        layouts = {}
        for name, *cells in filter(None, map(str.split, path.read_text("utf-8-sig").splitlines())):
            numbers = (map(int, cell.split(",")) for cell in cells)
            layouts[name] = [SceneObject(CLASSES[n], (x0, y0, x1, y1)) for x0, y0, x1, y1, n in numbers], _COCO_SIDE
        return layouts
    except (OSError, ValueError, IndexError) as error:
        raise SetupError(f"cannot read {path} as lines of `name x0,y0,x1,y1,class ...` ({error}).") from error


def fit(photos: Mapping[str, Layout], steps: int, show: Callable[[int], None]) -> bytes:
    """The weights file. It names the photos, so that they can be kept out of tests."""
    layouts = [layout for layout in photos.values() if layout[0]]
    if len(layouts) < _FEWEST_PHOTOS:
        raise SetupError(
            f"learning needs {_FEWEST_PHOTOS} photos with objects of COCO's classes, and has {len(layouts)}."
        )
    torch.manual_seed(0)
    fitted = [layout for number, layout in enumerate(layouts) if number % _HELD_OUT_ONE_IN]
    model = ContextModel()
    classes = torch.tensor([CLASSES.index(obj.name) for objects, _ in fitted for obj in objects])
    counts = classes.bincount(minlength=len(CLASSES)) + 1
    model.log_prior.copy_((counts / counts.sum()).log())
    # Objects in a crowd are near copies of each other, so each counts for less.
    weights = torch.tensor([len(objects) ** -0.5 for objects, _ in fitted for _ in objects]).cumsum(
        0, dtype=torch.float64
    )
    places = [(layout, number) for layout in fitted for number in range(len(layout[0]))]
    made: dict[int, Queries] = {}

    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.2)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, total_steps=steps, pct_start=0.1)
    for step in range(steps):
        drawn = torch.searchsorted(weights, torch.rand(_BATCH) * weights[-1]).clamp(max=len(places) - 1)
        made.update((index, _query(*places[index])) for index in drawn.tolist() if index not in made)
        queries = _varied(_joined([made[index] for index in drawn.tolist()]))
        knowledge = torch.randint(len(CRITERIA) + 1, (_BATCH,)).clamp(max=len(CRITERIA) - 1)
        optimiser.zero_grad()
        functional.nll_loss(model(queries, knowledge), classes[drawn]).backward()
        optimiser.step()
        schedule.step()
        show(step + 1)

    held_out = [(layout, number) for layout in layouts[::_HELD_OUT_ONE_IN] for number in range(len(layout[0]))]
    truth = torch.tensor([CLASSES.index(objects[number].name) for (objects, _), number in held_out])
    support = model.eval().support(_joined([_query(*place) for place in held_out]), truth)
    model.usual.copy_(support.quantile((torch.arange(RANKS) + 0.5) / RANKS, 1).T)
    return save(model.state_dict(), {PHOTOS_KEY: json.dumps([Path(name).name for name in photos])})


def _query(layout: Layout, number: int) -> Queries:
    objects, longest = layout
    return query(objects[number].box, objects[:number] + objects[number + 1 :], longest)


def _joined(queries: Sequence[Queries]) -> Queries:
    boxes, owners, others, classes = zip(*queries, strict=True)
    numbers = torch.repeat_interleave(torch.tensor([len(some) for some in owners]))
    return Queries(torch.cat(boxes), numbers, torch.cat(others), torch.cat(classes))


def _varied(queries: Queries) -> Queries:
    """Mirrored, zoomed, and with some neighbours missed, as an object detector misses them."""
    count = len(queries.boxes)
    mirrored, zoom = torch.rand(count, 1) < 0.5, (0.12 * torch.randn(count, 1)).exp()

    def moved(boxes: Tensor, owners: Tensor) -> Tensor:
        flipped = torch.stack([1 - boxes[:, 2], boxes[:, 1], 1 - boxes[:, 0], boxes[:, 3]], 1)
        return torch.where(mirrored[owners], flipped, boxes) * zoom[owners]

    own, slack = queries.boxes[queries.owners], 0.02
    inside = ((queries.neighbour_boxes - own) * torch.tensor([1, 1, -1, -1]) > -slack).all(1)
    hidden = inside & (torch.rand(count) < 0.3)[queries.owners]  # as when `suggest` paints the box over
    seen = (torch.rand(len(queries.owners)) > 0.1) & ~hidden
    owners, others, classes = (part[seen] for part in queries[1:])
    return Queries(moved(queries.boxes, torch.arange(count)), owners, moved(others, owners), classes)
