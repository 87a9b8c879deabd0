"""A benchmark's results as the paper's tables, in Markdown."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from overpaint.bench import exporting, plan
from overpaint.bench.evaluation import Evaluated
from overpaint.bench.facts import SCREENED
from overpaint.bench.metrics import METRICS
from overpaint.bench.resampling import differences
from overpaint.bench.scores import Scores
from overpaint.output.tabular import markdown_table, markdown_text, print_table, printable

RECONSTRUCTED = "reconstruction by "
NOT_ACCURACY = (
    "No measure of accuracy: the generated class here is photos that went through an autoencoder, and no generator "
    "made them. These figures show only that the pipeline works."
)
TITLES = {
    "accuracy": "Accuracy at 95% specificity",
    "auroc": "AUROC",
    "ap": "AP at equal class sizes",
    "tpr_at_1": "TPR at 1% FPR",
}
_TABLES = {
    plan.DETECTORS: ("Detectors (Table 2)", METRICS),
    plan.EDITS: ("ReGap by edit (Table 3)", METRICS[:3]),
    plan.EDITORS: ("ReGap by editor (Table 4)", METRICS[:3]),
    plan.AUTOENCODERS: ("ReGap by autoencoder (Table 5)", ("ap",)),
    plan.DISTANCES: ("ReGap by distance (Table 6)", ("ap",)),
}


def is_reconstructed(scores: Scores) -> bool:
    return any(subject.generator.startswith(RECONSTRUCTED) for subject in scores.subjects if subject.counts)


def notes(scores: Scores, results: Sequence[Evaluated], condition: str) -> list[str]:
    """What a reader of any of the figures has to know."""
    used = [subject for subject in scores.subjects if subject.counts]
    counts = Counter(s.role if s.role == "calibrate" else "real" if s.label == "real" else "fake" for s in used)
    lines = [NOT_ACCURACY] if is_reconstructed(scores) else []
    lines.append(
        f"{counts['real']} real and {counts['fake']} generated or edited images, in the condition {condition}; "
        f"{counts['calibrate']} other real ones set the threshold."
    )
    unused = Counter(SCREENED if subject.format else "unreadable" for subject in scores.subjects if not subject.counts)
    if left_out := Counter(scores.left_out) + unused:
        lines.append(f"Left out for every row: {', '.join(f'{count} {why}' for why, count in left_out.items())}.")
    lines += [result.row.note for result in results if result.row.note]
    if any(result.unscored for result in results):
        lines.append("An unscored image counts as wrongly ranked. A row that scored none of a generator has no mean.")
    if any(_name(result, condition) != result.row.name for result in ranked(results, plan.DETECTORS)):
        lines.append(exporting.OTHER_PIXELS.format(condition=condition))
    for row in (row for row in scores.rows if row.table == plan.DETECTORS):
        edits = [edit for edits in row.edits.values() for edit in edits]
        made, failed = (
            Counter(f"{e.kind} by {e.editor}" for e in edits if e.failure or every) for every in (True, False)
        )
        if made:
            lines.append(
                f"{row.name} ran {', '.join(f'{name} ({failed[name]} of {n} failed)' for name, n in made.items())}."
            )
    return lines


def ranked(results: Iterable[Evaluated], table: str) -> list[Evaluated]:
    rows = [result for result in results if result.row.table == table]
    if table == plan.DETECTORS:
        rows.sort(key=lambda result: -result.metrics[None]["auroc"].value if None in result.metrics else 0)
    return rows


def _name(result: Evaluated, condition: str) -> str:
    row = result.row
    return row.name + " *" * (row.sees_pixels and exporting.saw_other_pixels(row.condition, condition))


def _behind_the_best(rows: Sequence[Evaluated], condition: str, metrics: Sequence[str]) -> list[list[str]]:
    """With its header; empty unless two methods have a mean."""
    methods = [result for result in rows if result.draws and result.row.sees_pixels]
    if len(methods) < 2:
        return []
    best = max(methods, key=lambda result: result.metrics[None]["auroc"].value)
    lines = [[f"Difference from {_name(best, condition)}", *(TITLES[metric] for metric in metrics)]]
    for result in (result for result in methods if result is not best):
        found = differences(result.draws, best.draws)
        lines.append([_name(result, condition), *(found[m].text("+") if m in found else "-" for m in metrics)])
    return lines


def cell(result: Evaluated, generator: str | None, metric: str) -> str:
    found = result.metrics.get(generator, {}).get(metric)
    if found is None:
        return "-"
    return f"{found.value:.3f}" + (f" ({found.low:.2f} to {found.high:.2f})" if generator is None else "")


def print_ranking(scores: Scores, results: Sequence[Evaluated], condition: str, folder: Path) -> None:
    detectors = ranked(results, plan.DETECTORS)
    rows = [
        [
            _name(r, condition),
            cell(r, None, "auroc"),
            *(cell(r, None, m).split()[0] for m in ("ap", "accuracy", "tpr_at_1")),
            r.unscored,
        ]
        for r in detectors
    ]
    print_table(["mean over generators", "AUROC", "AP", "accuracy", "TPR at 1%", "unscored"], rows)
    if paired := _behind_the_best(detectors, condition, ["auroc"]):
        print()
        print_table(paired[0], paired[1:])
    lines = [*notes(scores, results, condition), f"Every table and figure is in {folder}."]
    print("", *map(printable, lines), sep="\n")


def markdown(scores: Scores, results: Sequence[Evaluated], condition: str) -> str:
    generators = sorted({name for result in results for name in result.metrics if name})
    blocks = [f"# Benchmark of {markdown_text(scores.dataset)}", *map(markdown_text, notes(scores, results, condition))]
    blocks.append(
        "Brackets hold 95% bootstrap intervals. `metrics.csv` has them for every cell, "
        "and `differences.csv` for the difference of every two rows. The tables are numbered as in the ReGap paper."
    )
    for table, (title, metrics) in _TABLES.items():
        if rows := ranked(results, table):
            blocks += [f"## {title}", *(_table(rows, generators, metric, condition) for metric in metrics)]
            if paired := _behind_the_best(rows, condition, metrics):
                blocks.append(markdown_table(paired[0], paired[1:]))
    return "\n\n".join(blocks) + "\n"


def _table(rows: Sequence[Evaluated], generators: Sequence[str], metric: str, condition: str) -> str:
    body = (
        [_name(r, condition), *(cell(r, g, metric) for g in (*generators, None)), r.row.condition, r.unscored]
        for r in rows
    )
    return markdown_table([TITLES[metric], *generators, "Mean", "Saved as", "Unscored"], body)
