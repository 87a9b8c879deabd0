"""A labelled dataset in, one student for each criterion out, with COinCO's Table 3."""

import shutil
from functools import partial

from prefect import flow

from overpaint.context import distilling
from overpaint.context.grading import table_3
from overpaint.dataset.agreement import TEACHER
from overpaint.dataset.cases import SWAPPED, UNTOUCHED, make_case
from overpaint.dataset.records import RELEASE, Attempt, Judgement, consensus, read_kept
from overpaint.engine import hub
from overpaint.flows.execution.workers import run
from overpaint.flows.label import judged
from overpaint.judges import students
from overpaint.output.tabular import MetricTable, write_metrics
from overpaint.runtime.errors import SetupError
from overpaint.settings import Settings
from overpaint.storage.store import Store
from overpaint.tasks.context import teach_student

FOLDER = "students"


@flow(name="overpaint-distil")
def distil(settings: Settings, adapters: str | None = None) -> MetricTable:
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
    originals = [attempt for attempt in tested if attempt.twin_path]
    answers = {
        when: (judged(judge, tested, SWAPPED, deciding), judged(judge, originals, UNTOUCHED, deciding))
        for when, judge in (("before", students.base_model(name)), ("after", name))
    }
    table = table_3(taught, answers)
    write_metrics(table, folder / "students.json")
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
    """The originals teach too, as the teacher rates them, or the student would never see an untouched object."""
    originals = [attempt for attempt in training if attempt.twin_path]
    rated = [(attempt, SWAPPED, taught[attempt.id]) for attempt in training]
    untouched = judged(teacher, originals, UNTOUCHED, settings)
    rated += [(attempt, UNTOUCHED, judgement) for attempt, judgement in zip(originals, untouched, strict=True)]
    recipe = [distilling.VERSION, hub.pin(settings.students.model), settings.students.model_dump(exclude={"teacher"})]
    for criterion, name in students.FOLDERS.items():
        known = [
            (a, version, j.ratings[criterion]) for a, version, j in rated if j.ratings[criterion].violated is not None
        ]
        partition = Store.under(settings.out).partition(
            "students", [recipe, criterion, [(a.id, *rest) for a, *rest in known]]
        )
        lessons = [
            distilling.Lesson(partial(make_case, a, version, settings.out), rating) for a, version, rating in known
        ]
        run(teach_student, partition, [students.WEIGHTS], settings, criterion=criterion, lessons=lessons)
        shutil.copytree(partition.folder, settings.out / FOLDER / name, dirs_exist_ok=True)
