"""What the dataset commands tell the user."""

import re
import shlex
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from overpaint.dataset.agreement import Agreement, Verification
from overpaint.dataset.files import CONTEXT_WORDS
from overpaint.dataset.planning import Job
from overpaint.dataset.records import Attempt, Judgement, consensus
from overpaint.dataset.trials import Trial
from overpaint.output.tabular import print_table, printable

_LISTED = 5


def say(*lines: str) -> None:
    print(*map(printable, lines), sep="\n")


def _tally(values: Iterable[object]) -> str:
    return ", ".join(f"{count} {value}" for value, count in Counter(values).most_common()) or "none"


def _describe_skipped(attempts: Sequence[Attempt], manifest: Path | None) -> list[str]:
    alike: dict[str, list[Attempt]] = {}
    for attempt in (attempt for attempt in attempts if attempt.status == "skipped"):
        alike.setdefault(re.sub(r"\S*[\d/]\S*", "", attempt.reason), []).append(attempt)
    largest = sorted(alike.values(), key=len, reverse=True)[:_LISTED]
    lines = [f"Skipped {len(group)}, such as {Path(group[0].photo).name}: {group[0].reason}." for group in largest]
    return lines + [f"Splits follow the roles in {manifest}."] * bool(manifest)


def describe_plan(jobs: Mapping[str, Job], skipped: Sequence[Attempt], manifest: Path | None) -> list[str]:
    most, splits = sum(len(job.draws) for job in jobs.values()), _tally(job.split for job in jobs.values())
    return [
        *_describe_skipped(skipped, manifest),
        f"Would edit {len(jobs)} photos ({splits}), in {most} attempts at most.",
    ]


def print_build(attempts: Sequence[Attempt], manifest: Path | None, folder: Path) -> None:
    splits = [attempt.split for attempt in attempts if attempt.status == "kept"]
    say(
        *_describe_skipped(attempts, manifest),
        f"Kept {len(splits)} images ({_tally(splits)}) of {sum(a.status != 'skipped' for a in attempts)} attempts.",
        f"Look at {folder / 'contact-sheet.png'}. Every attempt is in the table `dataset_attempts` of scores.db there.",
        f"Next: overpaint dataset label {shlex.quote(str(folder))}",
    )


def print_context_labels(judgements: Sequence[Judgement]) -> None:
    context, words = consensus(judgements), CONTEXT_WORDS | {None: "unparsable or unanswered"}
    for judge in dict.fromkeys(judgement.judge for judgement in judgements):
        say(f"{judge}: {_tally(words[j.out_of_context] for j in judgements if j.judge == judge)}.")
    agreed = _tally(CONTEXT_WORDS[context.get(id_)] for id_ in {judgement.id for judgement in judgements})
    say(f"Model-labelled, where all judges agree: {agreed}. Their reasons are in the table `dataset_ratings`.")


def print_trials(trials: Sequence[Trial]) -> None:
    rows = [
        [
            trial.judge,
            *("{:.3f} ({:.2f} to {:.2f})".format(*found) for found in trial.auroc.values()),
            f"{trial.objections:.0%}",
        ]
        for trial in trials
    ]
    print_table(["AUROC, untouched against", *trials[0].auroc, "objects to untouched"], rows)
    say(f"On {trials[0].objects} objects, with 95% intervals.")
    for trial in (trial for trial in trials if trial.auroc["both"].low <= 0.5):
        say(f"{trial.judge} does not beat chance here, so do not label with it.")


def print_agreement(
    verifications: Sequence[Verification], agreements: Sequence[Agreement], teacher: str | None
) -> None:
    print_table(Verification._fields, verifications)
    print()
    if agreements:
        print_table(Agreement._fields, agreements)
    say(f"The teacher is {teacher}." if teacher else "No judge has rated an object whose context the person gave.")
