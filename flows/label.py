"""A dataset in, its context labels out; and the checks of those models against chance and against a person."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from prefect import flow

from overpaint.bench.metrics import Group, estimate
from overpaint.dataset import review
from overpaint.dataset.cases import RESCALED, SWAPPED, UNTOUCHED
from overpaint.dataset.records import RELEASE, Answer, Attempt, Judgement, read_attempts, read_kept
from overpaint.dataset.review import Trial
from overpaint.flows.execution.shards import cached_files, lacking, run_shards
from overpaint.judges import QUESTIONS, Rating, find_judge
from overpaint.object_detectors import find_object_detector
from overpaint.runtime.errors import SetupError
from overpaint.settings import Settings
from overpaint.storage import urls
from overpaint.storage.store import Store, fingerprint, write_atomically
from overpaint.tasks.label import judge_shard, verify_shard
from overpaint.tasks.shard import Problems

TEACHER = "teacher.txt"


@flow(name="overpaint-dataset-label")
def label(settings: Settings) -> None:
    """The dataset is `settings.out`. These judges replace those of an earlier run, whose ratings stay stored."""
    kept = [attempt for attempt in read_attempts(settings.out) if attempt.status == "kept"]
    names = dict.fromkeys(settings.judges.names)
    for name in names:  # so that a wrong name stops the run before the first judge has worked for hours
        find_judge(name).describe(name, settings)
    released = [judgement for judgement in Judgement.read(settings.out) if judgement.judge == RELEASE]
    judgements = released + [judgement for name in names for judgement in judged(name, kept, SWAPPED, settings)]
    Judgement.write(settings.out, judgements)


@flow(name="overpaint-dataset-trial")
def trial(limit: int | None, settings: Settings) -> list[Trial]:
    kept = sorted((a for a in read_kept(settings.out) if a.twin_path and a.original_box), key=lambda a: a.id)[:limit]
    if not kept:
        raise SetupError(f"the dataset in {settings.out} has no untouched twins. Try the judges on one that was built.")
    trials = []
    for name in dict.fromkeys(settings.judges.names):
        versions = {version: judged(name, kept, version, settings) for version in (UNTOUCHED, SWAPPED, RESCALED)}
        # An answer that cannot be read is no evidence either way.
        groups = {
            v: Group(v, np.array([0.5 if j.oddness is None else j.oddness for j in found]))
            for v, found in versions.items()
        }
        pairs = {version: (groups[UNTOUCHED], groups[version]) for version in (SWAPPED, RESCALED)}
        estimates = estimate(pairs, Group("", np.empty(0)), settings.bench.resamples)
        objections = sum(bool(judgement.out_of_context) for judgement in versions[UNTOUCHED]) / len(kept)
        trials.append(
            Trial(name, len(kept), {key or "both": found["auroc"] for key, found in estimates.items()}, objections)
        )
    return trials


def judged(name: str, attempts: Sequence[Attempt], version: str, settings: Settings) -> list[Judgement]:
    partition = Store.under(settings.out).partition("ratings", [find_judge(name).describe(name, settings), version])
    if urls.is_url(name):  # the server does the work, and its key stays on this machine
        settings = settings.changed({"ray.address": None})
    shown = {"id", "image_path", "replacement", "box", "others"}
    by_key = {fingerprint(attempt.model_dump(include=shown)): attempt for attempt in attempts}
    problems: Problems = {}
    missing = lacking(partition, by_key, partition.holds(".json"))
    settled = len(by_key) - len(missing)
    for keys, failed in run_shards(
        judge_shard, partition, missing, partition.holds(".json"), settings, "Judging", (name, version)
    ):
        problems |= failed
        if (settled := settled + len(keys)) == len(problems) > 0:
            raise SetupError(
                f"{name} rated none of the first {settled} images ({failed[keys[0]].reason}). Fix that, and rerun."
            )
    return [
        Judgement(
            id=attempt.id,
            judge=name,
            ratings=dict.fromkeys(QUESTIONS, Rating(None, None, f"no answer: {problems[key].reason}"))
            if key in problems
            else partition.load(key),
        )
        for key, attempt in by_key.items()
    ]


@flow(name="overpaint-dataset-agreement")
def agreement(
    file: Path | None, object_detectors: list[str], settings: Settings
) -> tuple[list[review.Verification], list[review.Agreement], str | None]:
    """Adds the answers in `file` to the dataset's. The last value is the judge that is chosen as the teacher."""
    folder, chosen = settings.out, settings.dataset
    attempts = {attempt.id: attempt for attempt in read_attempts(folder)}
    answers = {answer.id: answer for answer in Answer.read(folder)}
    for answer in review.read_answers(file, attempts) if file else []:
        answers[answer.id] = answer.joined(answers.get(answer.id, answer))
    if not answers:
        raise SetupError(
            "there are no answers yet. Make a page with `overpaint dataset review`, and name what it saves."
        )
    Answer.write(folder, answers.values())

    answered = {key: attempts[key] for key in answers if key in attempts}
    passed = {"as built": {key: attempt.status == "kept" for key, attempt in answered.items()}}
    for name in object_detectors:
        partition = Store.under(folder).partition("verifications", find_object_detector(name).describe(name))
        found = cached_files(verify_shard, partition, ".json", answered, settings, "Verifying", name)
        passed[name] = {key: partition.load(key) >= chosen.confidence for key in found}
    verifications = [review.verification(name, said, answers.values()) for name, said in passed.items()]

    agreements = review.agreements(Judgement.read(folder), answers.values())
    teacher = next((row.judge for row in agreements if row.judge not in (review.UNANIMOUS, RELEASE)), None)
    if teacher:
        write_atomically(folder / TEACHER, f"{teacher}\n".encode())
    return verifications, agreements, teacher
