"""Times every command and the Python API as whole processes, and prints a table in Markdown.

    python benchmarks/commands.py PHOTOS NEW_DIR [PATTERN]

PHOTOS holds 44 or more real photos with everyday objects. Cold is a new output folder, with the models on disk. Warm is
the same command again, or for the API a second call. PATTERN picks rows; some need the output of earlier ones.

A row that fails says so, and the others go on. What the commands print is in NEW_DIR/log.
"""

import multiprocessing
import re
import shlex
import subprocess
import sys
import time
from functools import cache
from pathlib import Path
from typing import NamedTuple

from command_inputs import write_inputs
from timing import BASELINE, OVERPAINT, measure

HERE = Path(__file__).resolve().parent
AEROBLADE = f"{shlex.join(BASELINE)} 1-small/0.jpg"
STOCK = shlex.join([sys.executable, str(HERE / "stock.py")])
API = """
import overpaint, pathlib, sys, time
overpaint.scan(sys.argv[1])
start = time.perf_counter()
overpaint.scan(sys.argv[1])
pathlib.Path("warm").write_text(str(time.perf_counter() - start))
"""
LONGEST_START_S = 120
COLUMNS = {
    "Cold, s": "{:.2f}",
    "Warm, s": "{:.2f}",
    "Memory, MB": "{:,.0f}",
    "Stock, s": "{:.1f}",
    "Stock / cold": "{:.1f}×",
}


def settings(*assignments):
    return " ".join(f"-S {one}" for one in assignments)


ALL_TRAIN = settings("dataset.val_share=0", "dataset.test_share=0", "edits.size=128")
ON_TRAIN = settings("evaluation.splits=[train]")
BRIEF_LESSONS = settings("students.steps=1", "students.batch=2", "students.tokens=0", "students.originals=false")
LIGHT_CHAIN = settings(
    *("edits.size=80", "dataset.confidence=0.1"),
    *("judges.names=[statistical]", "detector=trace", "bench.detectors=[trace]", "evaluation.gammas=[]"),
)


class Row(NamedTuple):
    command: str
    twice: bool = False
    stock: str | None = None
    ready: str | None = None
    """For a command that goes on running: the file that it is timed to. "" is its first line."""


ROWS = [
    Row("--help"),
    Row("demo"),
    Row("scan 1-small --out 1", True, AEROBLADE),
    Row("scan 12-small --out few", True),
    Row("scan 1-large --out 2", True),
    Row("scan 4-small.zip --out 3", True),
    Row("scan 1-small --detector aeroblade --out 4", stock=AEROBLADE),
    Row("scan 4-small --detector rigid --out 5", stock=f"{STOCK} rigid 4-small"),
    Row("scan 44-tiny --detector rigid --out 15", stock=f"{STOCK} rigid 44-tiny"),
    Row("scan 1-small --context --out 6"),
    Row("serve 1-small --cron '* * * * * */5' --out 7", ready="7/report.html"),
    *(
        Row(f"{command} --out {out}")
        for out, file in (("few", "12-small/0.jpg"), ("many", "/photos/01/0000001.jpg"))
        for command in (
            *("query flagged", f"explain {file}", "report", "share", f"export all --to {out}.parquet", "space"),
            *("label 1-small --as real", f"forget {file}"),
        )
    ),
    Row("report --pictures all --to case.html --out few"),
    Row("export all --to exported --out few"),
    Row("browse --out many", ready=""),
    Row(f"calibrate 22-tiny --fpr 0.05 {settings('calibrate.conditions=[jpeg]')} --out 8"),
    Row(f"train training.csv {settings('likeness.views=1')} --out 9"),
    Row("bench labelled.csv --detector trace --out 10"),
    Row(f"edit 1-small {settings('reconstruction.size=128')} --out 11"),
    Row("geometry 1-small --out 12", stock=f"{STOCK} geometry 1-small"),
    Row("suggest 1-large/0.jpg --box 100,100,900,900"),
    Row(f"dataset build 4-tiny {ALL_TRAIN} --out built"),
    Row("dataset label built"),
    Row("dataset trial built --judge statistical"),
    Row("dataset review built"),
    Row("dataset agreement built answers.csv"),
    Row("dataset export built --format coinco --to release"),
    Row("dataset import release --out imported"),
    Row("dataset learn boxes.txt --to judge.safetensors"),
    Row(f"predict built {ON_TRAIN}"),
    Row(f"locate built {ON_TRAIN} --out 13"),
    Row(f"distil built {ON_TRAIN} {BRIEF_LESSONS}"),
    Row(f"chain 26-scenes --annotations 26-scenes/objects.json {LIGHT_CHAIN} --out 14"),
    Row("stage ingest --params stage.yaml"),
    *(Row(f"overpaint.scan('{name}')") for name in ("1-small", "1-large")),
]


def until_ready(words, file, folder, log):
    start = time.perf_counter()
    with subprocess.Popen(words, cwd=folder, stdout=subprocess.PIPE, stderr=log) as server:
        started = server.stdout.readline()
        while not (folder / file).exists() and server.poll() is None and time.perf_counter() - start < LONGEST_START_S:
            time.sleep(0.1)
        seconds = time.perf_counter() - start
        server.terminate()
    if not (started and (folder / file).exists()):
        raise subprocess.CalledProcessError(server.returncode, words)
    return seconds


@cache
def stock_seconds(command, folder, log):
    return measure(*shlex.split(command), cwd=folder, stdout=log, stderr=log).seconds


def figures(row, folder, log):
    """Seconds cold and warm, and the peak memory."""
    words, where = [*OVERPAINT, *shlex.split(row.command)], {"cwd": folder, "stdout": log, "stderr": log}
    if row.ready is not None:
        return until_ready(words, row.ready, folder, log), None, None
    if called := re.fullmatch(r"overpaint\.scan\('(.*)'\)", row.command):
        both, warm = measure(sys.executable, "-c", API, called[1], **where), float((folder / "warm").read_text())
        return both.seconds - warm, warm, both.megabytes
    if "answers.csv" in words:  # made up, as only time counts
        kept = "".join(f"{image.stem},yes,out\n" for image in folder.glob("built/images/*"))
        (folder / "answers.csv").write_text(f"id,success,context\n{kept}")
    cold = measure(*words, **where)
    return cold.seconds, measure(*words, **where).seconds if row.twice else None, cold.megabytes


def cells(row, folder, log):
    cold, warm, megabytes = figures(row, folder, log)
    stock = row.stock and stock_seconds(row.stock, folder, log)
    values = zip((cold, warm, megabytes, stock, stock and stock / cold), COLUMNS.values(), strict=True)
    return [form.format(value) if value else "" for value, form in values]


def main(photos, folder, pattern=""):
    folder, start, failed = Path(folder).resolve(), time.perf_counter(), 0
    folder.mkdir(parents=True, exist_ok=bool(pattern))
    if not (folder / "log").exists():
        with multiprocessing.Pool(1) as apart:  # or its memory would count as every command's
            apart.apply(write_inputs, (Path(photos), folder))
    print(f"| | {' | '.join(COLUMNS)} |\n|---|{'---|' * len(COLUMNS)}")
    with (folder / "log").open("a", buffering=1) as log:
        for row in (row for row in ROWS if re.search(pattern, row.command)):
            log.write(f"\n$ {row.command}\n")
            try:
                found = cells(row, folder, log)
            except subprocess.CalledProcessError:
                found, failed = ["failed", *[""] * 4], failed + 1
            name = re.sub(r" (--out (?!few|many)|-S |--params |--cron '.*)\S+", "", row.command)
            print(f"| `{name}` | {' | '.join(found)} |", flush=True)
    print(f"\nThat took {(time.perf_counter() - start) / 60:.1f} minutes.", file=sys.stderr)
    if failed:
        sys.exit(f"Rows that failed: {failed}. See {log.name}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
