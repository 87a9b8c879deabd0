"""A person's check of the models: the page that they answer on, and their answers."""

from collections.abc import Iterable
from pathlib import Path

from overpaint.dataset.files import edited_picture
from overpaint.dataset.records import Answer, Attempt
from overpaint.imaging.boxes import outlined
from overpaint.imaging.images import encode
from overpaint.inputs import manifests
from overpaint.output.previews import data_url
from overpaint.runtime.errors import BadImage, SetupError
from overpaint.scanning.report import render
from overpaint.storage.store import fingerprint

_SIDE = 640  # px
_WORDS = {
    "success": {**dict.fromkeys(("yes", "y", "1", "true"), True), **dict.fromkeys(("no", "n", "0", "false"), False)},
    "context": {"out": True, "out of context": True, "in": False, "in context": False},
}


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


def add_answers(file: Path | None, known: Iterable[str], folder: Path) -> list[Answer]:
    """Saves those in `file` with the dataset's earlier ones, and returns them all."""
    answers = {answer.id: answer for answer in Answer.read(folder)}
    for answer in read_answers(file, known) if file else []:
        answers[answer.id] = answer.joined(answers.get(answer.id, answer))
    if not answers:
        raise SetupError(
            "there are no answers yet. Make a page with `overpaint dataset review`, and name what it saves."
        )
    Answer.write(folder, answers.values())
    return list(answers.values())
