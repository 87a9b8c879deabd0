"""A benchmark's results as the paper's tables, in Markdown."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from overpaint.bench import plan
from overpaint.bench.evaluation import Evaluated
from overpaint.bench.metrics import METRICS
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


def notes(scores: Scores) -> list[str]:
    """What a reader of any of the figures has to know."""
    readable = [subject for subject in scores.subjects if subject.format]
    counts = Counter(s.role if s.role == "calibrate" else "real" if s.label == "real" else "fake" for s in readable)
    lines = [NOT_ACCURACY] if any(subject.generator.startswith(RECONSTRUCTED) for subject in readable) else []
    lines.append(
        f"{counts['real']} real and {counts['fake']} generated or edited images; {counts['calibrate']} other real ones "
        "set the threshold."
    )
    left_out = Counter(scores.left_out) + Counter(unreadable=len(scores.subjects) - len(readable))
    if left_out:
        lines.append(f"Left out: {', '.join(f'{count} {why}' for why, count in left_out.items())}.")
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


def cell(result: Evaluated, generator: str | None, metric: str) -> str:
    found = result.metrics.get(generator, {}).get(metric)
    if found is None:
        return "-"
    return f"{found.value:.3f}" + (f" ({found.low:.2f} to {found.high:.2f})" if generator is None else "")


def print_ranking(scores: Scores, results: Sequence[Evaluated], folder: Path) -> None:
    rows = [
        [
            r.row.name,
            cell(r, None, "auroc"),
            *(cell(r, None, m).split()[0] for m in ("ap", "accuracy", "tpr_at_1")),
            r.unscored,
        ]
        for r in ranked(results, plan.DETECTORS)
    ]
    print_table(["mean over generators", "AUROC", "AP", "accuracy", "TPR at 1%", "unscored"], rows)
    print("", *map(printable, [*notes(scores), f"Every table and figure is in {folder}."]), sep="\n")


def markdown(scores: Scores, results: Sequence[Evaluated]) -> str:
    generators = sorted({name for result in results for name in result.metrics if name})
    blocks = [f"# Benchmark of {markdown_text(scores.dataset)}", *map(markdown_text, notes(scores))]
    blocks.append("Brackets hold 95% bootstrap intervals; `metrics.csv` has them for every cell.")
    for table, (title, metrics) in _TABLES.items():
        if rows := ranked(results, table):
            blocks += [f"## {title}", *(_table(rows, generators, metric) for metric in metrics)]
    return "\n\n".join(blocks) + "\n"


def _table(rows: Sequence[Evaluated], generators: Sequence[str], metric: str) -> str:
    body = ([r.row.name, *(cell(r, g, metric) for g in (*generators, None)), r.row.condition, r.unscored] for r in rows)
    return markdown_table([TITLES[metric], *generators, "Mean", "Saved as", "Unscored"], body)
