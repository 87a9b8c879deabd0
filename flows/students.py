"""A labelled dataset in, one student for each criterion out, with COinCO's Table 3."""

import shutil
from functools import partial
from statistics import fmean

from prefect import flow
from prefect.utilities.annotations import quote

from overpaint import hub
from overpaint.context import distilling
from overpaint.dataset.cases import SWAPPED, UNTOUCHED, make_case
from overpaint.dataset.records import RELEASE, Attempt, Judgement, consensus, read_kept
from overpaint.errors import SetupError
from overpaint.flows.label import TEACHER, judged
from overpaint.flows.shards import RUNNER
from overpaint.judges import QUESTIONS, students
from overpaint.settings import Settings
from overpaint.store import Store
from overpaint.summary import Grid, write_grid
from overpaint.tasks.context import teach_student

FOLDER = "students"


@flow(name="overpaint-distil", task_runner=RUNNER)
def distil(settings: Settings, adapters: str | None = None) -> Grid:
    """The dataset is `settings.out`. If `adapters` names students, those are tested and none are taught."""
    folder, judgements = settings.out, Judgement.read(settings.out)
    teacher, agreed = _teacher(judgements, settings), consensus(judgements)
    taught = {judgement.id: judgement for judgement in judgements if judgement.judge == teacher}
    kept = [attempt for attempt in read_kept(folder) if attempt.id in agreed and attempt.id in taught]
    tested = [attempt for attempt in kept if attempt.split in settings.evaluation.splits]
    training = [attempt for attempt in kept if attempt.split == "train"]
    if not tested or not (adapters or training):
        raise SetupError(f"{folder} needs labelled images in the train split and in evaluation.splits.")
    if not adapters:
        _teach(teacher, training, taught, settings)

    name, deciding = students.PREFIX + (adapters or str(folder / FOLDER)), settings.changed({"judges.tokens": 0})
    twins = [attempt for attempt in tested if attempt.twin_path]
    answers = {
        (photos, when): judged(judge, attempts, version, deciding)
        for when, judge in (("before", students.base_model(name)), ("after", name))
        for photos, attempts, version in (("edited", tested, SWAPPED), ("untouched", twins, UNTOUCHED))
    }
    table: Grid = {criterion: {} for criterion in QUESTIONS}
    for photos, when in sorted(answers, key=lambda key: key[0]):
        classes = 2 if photos == "edited" else 1
        for criterion, row in table.items():
            hits: dict[bool | None, list[bool]] = {}
            for answer in answers[photos, when]:
                truth = taught[answer.id].ratings[criterion].violated if photos == "edited" else False
                hits.setdefault(truth, []).append(answer.ratings[criterion].violated == truth)
            hits.pop(None, None)
            row[f"{photos}, {when}"] = fmean(map(fmean, hits.values())) if len(hits) == classes else None
    for criterion, row in table.items():
        row["violations"] = sum(bool(taught[attempt.id].ratings[criterion].violated) for attempt in tested)
        row["images"] = len(tested)
        for when in ("before", "after"):
            both = answers["edited", when] + answers["untouched", when]
            row[f"unread {when}"] = sum(answer.ratings[criterion].violated is None for answer in both)
    columns = {column: [row[column] for row in table.values()] for column in table["size"]}
    table["average"] = {
        column: None if None in cells else fmean(c or 0 for c in cells) for column, cells in columns.items()
    }
    write_grid(table, folder / "students.json")
    return table


def _teacher(judgements: list[Judgement], settings: Settings) -> str:
    judges, chosen = {judgement.judge for judgement in judgements} - {RELEASE}, settings.out / TEACHER
    teacher = settings.students.teacher or (chosen.read_text().strip() if chosen.exists() else None)
    if teacher not in judges and (settings.students.teacher or len(judges) != 1):
        raise SetupError(
            f"the teacher must be a judge that labelled the dataset ({', '.join(sorted(judges)) or 'none has'}). "
            "Run `overpaint dataset label`, and choose with --teacher or `overpaint dataset agreement`."
        )
    return teacher if teacher in judges else judges.pop()


def _teach(teacher: str, training: list[Attempt], taught: dict[str, Judgement], settings: Settings) -> None:
    """The twins teach too, with the teacher's ratings of them, or the student would never see an untouched object."""
    twins = [attempt for attempt in training if attempt.twin_path]
    rated = [(attempt, SWAPPED, taught[attempt.id]) for attempt in training]
    rated += [(a, UNTOUCHED, j) for a, j in zip(twins, judged(teacher, twins, UNTOUCHED, settings), strict=True)]
    recipe = [distilling.VERSION, hub.pin(settings.students.model), settings.students.model_dump(exclude={"teacher"})]
    for criterion, name in students.FOLDERS.items():
        known = [
            (a, version, j.ratings[criterion]) for a, version, j in rated if j.ratings[criterion].violated is not None
        ]
        shelf = Store.under(settings.out).shelf("students", [recipe, criterion, [(a.id, *rest) for a, *rest in known]])
        lessons = [
            distilling.Lesson(partial(make_case, a, version, settings.out), rating) for a, version, rating in known
        ]
        teach_student(criterion, quote(lessons), shelf.folder, settings)
        shutil.copytree(shelf.folder, settings.out / FOLDER / name, dirs_exist_ok=True)
