"""A labelled dataset in, tables and figures out. `dvc repro` runs the same steps as stages of their own."""

from dataclasses import replace
from pathlib import Path

from prefect import flow

from overpaint.bench import plan
from overpaint.bench.evaluation import Evaluated, evaluate
from overpaint.bench.imported import read_scores
from overpaint.bench.report import write_report
from overpaint.bench.scores import Row, Scores, Subject
from overpaint.bench.selection import Selection, select
from overpaint.db.benchmarks import record_benchmark
from overpaint.db.connection import open_database
from overpaint.detectors import find_detector
from overpaint.flows.edit import make_edits
from overpaint.flows.execution.shards import run_missing
from overpaint.inputs.sources import Source, path_text
from overpaint.runtime.errors import SetupError
from overpaint.scanning import scoring
from overpaint.settings import Settings
from overpaint.tasks.bench import Target, bench_shard, undone

REPORT = "bench"


@flow(name="overpaint-bench")
def bench(dataset: Path, settings: Settings) -> tuple[Scores, list[Evaluated]]:
    selection = select(dataset, settings.bench.limit)
    for file in settings.bench.imported:  # now, rather than after hours of scoring
        read_scores(file, [path_text(sample.path) for sample, _ in selection.images])
    targets = _targets(settings)
    _edit(selection, settings)
    scores = _score(dataset, selection, targets, settings)
    results = report(scores, settings)
    record(scores, results, settings)
    return scores, results


@flow(name="overpaint-bench-edits")
def edit_dataset(dataset: Path, settings: Settings) -> None:
    _edit(select(dataset, settings.bench.limit), settings)


@flow(name="overpaint-bench-scores")
def score_dataset(dataset: Path, settings: Settings) -> Scores:
    return _score(dataset, select(dataset, settings.bench.limit), _targets(settings), settings)


def report(scores: Scores, settings: Settings) -> list[Evaluated]:
    results = evaluate(scores, settings.bench)
    write_report(scores, results, settings.out / REPORT)
    return results


def record(scores: Scores, results: list[Evaluated], settings: Settings) -> None:
    with open_database(settings.out) as db:
        record_benchmark(db, scores, results, settings)


def _sources(selection: Selection) -> dict[str, Source]:
    return {source.sha256: replace(source, role=sample.role) for sample, source in selection.images if source.sha256}


def _targets(settings: Settings) -> list[Target]:
    store = settings.open_store()
    return [
        (v, store.partition("bench-scores", [scoring.configuration(v.settings), v.condition]))
        for v in plan.plan(settings)
    ]


def _needs_edits(variant: plan.Variant) -> bool:
    return getattr(find_detector(variant.settings.detector), "NEEDS_EDITS", False)


def _edit(selection: Selection, settings: Settings) -> None:
    """One kind and editor at a time, so that only one editor has to be in memory."""
    sources, done = _sources(selection).values(), set()
    for variant in (variant for variant in plan.plan(settings) if _needs_edits(variant)):
        for kind in variant.settings.edits.kinds:
            if (key := (variant.condition, kind, getattr(variant.settings.edits, kind))) not in done:
                done.add(key)
                chosen = [source for source in sources if variant.applies_to(source.role)]
                made = make_edits(chosen, variant.condition, variant.settings.changed({"edits.kinds": kind}))
                failures = [edit.failure for _, edits in made if isinstance(edits, list) for edit in edits]
                if failures and all(failures):
                    raise SetupError(
                        f"every {kind} edit by {key[2]} failed ({failures[0]}). Choose another editor, or for imported "
                        f"edits start from `overpaint edit --export DIR --condition {variant.condition}`."
                    )


def _score(dataset: Path, selection: Selection, targets: list[Target], settings: Settings) -> Scores:
    sources = _sources(selection)
    partition = settings.open_store().partition("bench-images", scoring.VERSION)

    def is_stored(key: str) -> bool:
        return partition.path(key, ".json").exists() and not undone(targets, key, sources[key])

    problems = run_missing(bench_shard, partition, sources, is_stored, settings, "Scoring", targets)
    subjects = []
    for sample, source in selection.images:
        problem = source.problem or problems.get(source.sha256 or "")
        facts = {"problem": problem.reason} if problem else partition.load(source.sha256 or "")
        known = {"label": sample.label, "generator": sample.generator, "role": sample.role}
        subjects.append(Subject(path=path_text(sample.path), sha256=source.sha256, **known, **facts))
    rows = [_row(target, subjects) for target in targets]
    return Scores(dataset=path_text(dataset), left_out=selection.left_out, subjects=subjects, rows=rows)


def _row(target: Target, subjects: list[Subject]) -> Row:
    variant, partition = target
    records = {
        index: partition.load(subject.sha256)
        for index, subject in enumerate(subjects)
        if subject.sha256 and subject.format and variant.applies_to(subject.role)
    }
    with_edits = variant.table in (plan.DETECTORS, plan.EDITORS)
    return Row(
        table=variant.table,
        name=variant.name,
        condition=variant.condition,
        level=variant.level,
        configuration=scoring.configuration(variant.settings),
        scores=[records[index]["score"] if index in records else None for index in range(len(subjects))],
        edits={index: found["edits"] for index, found in records.items() if found["edits"] and with_edits},
    )
