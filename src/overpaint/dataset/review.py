"""A person's check of the models: the page that they answer on, their answers, and how far each model agrees."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from overpaint.bench.metrics import Estimate
from overpaint.dataset.files import edited_picture
from overpaint.dataset.records import Answer, Attempt, Judgement, consensus
from overpaint.imaging.boxes import outlined
from overpaint.imaging.images import encode
from overpaint.inputs import manifests
from overpaint.output.previews import data_url
from overpaint.runtime.errors import BadImage, SetupError
from overpaint.scanning.report import render
from overpaint.storage.store import fingerprint

UNANIMOUS = "all judges, where they agree"
_SIDE = 640  # px
_WORDS = {
    "success": {**dict.fromkeys(("yes", "y", "1", "true"), True), **dict.fromkeys(("no", "n", "0", "false"), False)},
    "context": {"out": True, "out of context": True, "in": False, "in context": False},
}


class Verification(NamedTuple):
    verifier: str
    answers: int
    precision: float | None
    recall: float | None
    f1: float | None


class Agreement(NamedTuple):
    judge: str
    answers: int
    agreement: float
    balanced: float | None
    """The mean of the agreement on objects in context and on those out of it; None unless the person saw both."""


class Trial(NamedTuple):
    judge: str
    objects: int
    auroc: dict[str, Estimate]
    """Of the untouched objects against the swapped ones, the rescaled ones, and under `both` the mean of the two."""
    objections: float
    """The share of untouched objects that it calls out of context."""


def page(attempts: Iterable[Attempt], count: int, folder: Path) -> tuple[str, int]:
    """With the number of images on it. They include rejected attempts, and no model's opinion is shown."""
    items: list[dict[str, str | None]] = []
    for attempt in sorted(attempts, key=lambda attempt: fingerprint(attempt.id)):
        if attempt.box and (attempt.patch_path or attempt.image_path) and len(items) < count:
            try:
                jpeg = encode(
                    outlined(edited_picture(attempt, folder), attempt.box, _SIDE), "JPEG", quality=85, comment=""
                )
            except BadImage as problem:
                # Passing over it would leave out rejected attempts above all, and so flatter the verifier's recall.
                raise SetupError(
                    f"cannot show the attempt on {attempt.photo} ({problem.reason}). Put it back."
                ) from problem
            items.append({"id": attempt.id, "name": attempt.replacement, "url": data_url("jpeg", jpeg)})
    if not items:
        raise SetupError(f"the dataset in {folder} has no image that can be shown")
    return render("review.html", items=items), len(items)


def read_answers(file: Path, known: Iterable[str]) -> list[Answer]:
    if not file.is_file():
        raise SetupError(f"there is no file of answers at {file}")
    ids = set(known)
    answers: dict[str, Answer] = {}
    for row in manifests.read_manifest(file, ("id", *_WORDS)):
        if row["id"] not in ids:
            raise SetupError(f"{file} answers for {row['id']}, which is not in this dataset. Was it built again since?")
        said = {}
        for column, words in _WORDS.items():
            word = row.get(column, "").lower()
            if word and word not in words:
                raise SetupError(f"{file} gives {row['id']} the {column} {word!r}. Use one of: {', '.join(words)}.")
            said[column] = words.get(word)
        answer = Answer(id=row["id"], success=said["success"], out_of_context=said["context"])
        if any(value is not None for value in said.values()):
            answers[answer.id] = answer.joined(answers.get(answer.id, answer))
    return list(answers.values())


def verification(verifier: str, passed: Mapping[str, bool], answers: Iterable[Answer]) -> Verification:
    pairs = [
        (passed[answer.id], answer.success) for answer in answers if answer.id in passed and answer.success is not None
    ]
    both, said, true = (sum(bool(test(*pair)) for pair in pairs) for test in (min, lambda a, _: a, lambda _, b: b))
    return Verification(verifier, len(pairs), _ratio(both, said), _ratio(both, true), _ratio(2 * both, said + true))


def agreements(judgements: Sequence[Judgement], answers: Iterable[Answer]) -> list[Agreement]:
    """The best first. An answer that could not be read counts as a disagreement."""
    truth = {a.id: a.out_of_context for a in answers if a.out_of_context is not None and a.success is not False}
    decisions: dict[str, dict[str, bool | None]] = {}
    for judgement in judgements:
        decisions.setdefault(judgement.judge, {})[judgement.id] = judgement.out_of_context
    if len(decisions) > 1:
        decisions[UNANIMOUS] = dict(consensus(judgements))
    rows = []
    for judge, decided in decisions.items():
        hits = {side: [decided[key] == side for key in decided if truth.get(key) == side] for side in (True, False)}
        if every := hits[True] + hits[False]:
            balanced = sum(sum(some) / len(some) for some in hits.values()) / 2 if all(hits.values()) else None
            rows.append(Agreement(judge, len(every), sum(every) / len(every), balanced))
    # Most inpainted objects are out of context, so by plain agreement a judge that always says so would win.
    return sorted(rows, key=lambda row: -(row.agreement if row.balanced is None else row.balanced))


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None
