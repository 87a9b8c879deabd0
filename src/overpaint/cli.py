"""The command line. Heavy imports wait inside the commands, so that `--help` is quick."""

import logging
import sys
import warnings
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from overpaint import interrupts
from overpaint.errors import SetupError

if TYPE_CHECKING:
    from overpaint.settings import Settings

app = typer.Typer(
    help="Batch image forensics: which images are AI-generated, and where a photo was repainted.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


class Format(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"


Paths = Annotated[list[Path], typer.Argument(metavar="PATH...", help="Images, folders and manifests.", readable=False)]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="Where results are kept.  [default: overpaint-out]")]
Detector = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="auto (default), trace, turn, regap, aeroblade, hfi, rdd, rigid or hf:MODEL."),
]
Fpr = Annotated[float | None, typer.Option(help="The share of real photos that may be flagged.  [default: 0.01]")]
Calibration = Annotated[Path | None, typer.Option(metavar="FILE", help="A calibration file outside the usual place.")]
Device = Annotated[str | None, typer.Option(metavar="NAME", help="auto, cpu, cuda or mps.")]
Precision = Annotated[str | None, typer.Option(metavar="NAME", help="auto, float32 or bfloat16.")]
Params = Annotated[Path | None, typer.Option(metavar="FILE", help="Settings.  [default: params.yaml, if it exists]")]
Assignments = Annotated[
    list[str] | None, typer.Option("--set", "-S", metavar="KEY=VALUE", help="Any setting, such as turn.tile=128.")
]
Output = Annotated[Format, typer.Option("--format", help="A summary, or every row on standard output.")]


@app.command()
def scan(
    paths: Paths,
    out: Out = None,
    detector: Detector = None,
    fpr: Fpr = None,
    output: Output = Format.table,
    calibration: Calibration = None,
    device: Device = None,
    precision: Precision = None,
    params: Params = None,
    assignments: Assignments = None,
) -> None:
    """Give each image a verdict, and record it in DIR/scores.db."""
    flags = {"calibration": calibration, "device": device, "precision": precision}
    _scan(paths, _settings(params, assignments, out=out, detector=detector, fpr=fpr, **flags), output)


@app.command()
def calibrate(
    paths: Paths,
    out: Out = None,
    detector: Detector = None,
    fpr: Fpr = None,
    calibration: Calibration = None,
    device: Device = None,
    precision: Precision = None,
    params: Params = None,
    assignments: Assignments = None,
) -> None:
    """Learn from real photos what scores are normal."""
    flags = {"calibration": calibration, "device": device, "precision": precision}
    settings = _settings(params, assignments, out=out, detector=detector, fpr=fpr, **flags)
    from overpaint.flows.calibrate import calibrate as calibrate_flow
    from overpaint.flows.server import orchestrator
    from overpaint.summary import describe_calibration

    with orchestrator():
        print(describe_calibration(calibrate_flow(paths, settings), settings))


@app.command()
def train(
    paths: Paths,
    out: Out = None,
    device: Device = None,
    precision: Precision = None,
    params: Params = None,
    assignments: Assignments = None,
) -> None:
    """Train trace on real photos and their reconstructions."""
    settings = _settings(params, assignments, out=out, device=device, precision=precision)
    from overpaint.flows.server import orchestrator
    from overpaint.flows.train import train as train_flow
    from overpaint.summary import describe_training

    with orchestrator():
        print(describe_training(train_flow(paths, settings)))


@app.command()
def edit(
    paths: Paths,
    out: Out = None,
    export: Annotated[Path | None, typer.Option(metavar="DIR", help="Also copy the edits here, by name.")] = None,
    condition: Annotated[str, typer.Option(metavar="NAME", help="Save each image first, as bench does.")] = "original",
    device: Device = None,
    precision: Precision = None,
    params: Params = None,
    assignments: Assignments = None,
) -> None:
    """Make ReGap's Add, Fix and Sem edits of each image."""
    settings = _settings(
        params, assignments, out=out, device=device, precision=precision, **{"bench.condition": condition}
    )
    from overpaint.flows.edit import edit as edit_flow
    from overpaint.flows.server import orchestrator
    from overpaint.summary import describe_edits

    with orchestrator():
        print(describe_edits(edit_flow(paths, settings, export, condition), settings))


@app.command()
def geometry(
    paths: Paths,
    out: Out = None,
    output: Output = Format.table,
    device: Device = None,
    params: Params = None,
    assignments: Assignments = None,
) -> None:
    """Set ReGap's lower bound beside the measured error."""
    settings = _settings(params, assignments, out=out, device=device)
    from rich.console import Console

    from overpaint import summary
    from overpaint.flows.geometry import geometry as geometry_flow
    from overpaint.flows.server import orchestrator

    with orchestrator():
        rows = geometry_flow(paths, settings)
    if output != Format.table:
        return summary.WRITERS[output](rows, sys.stdout)
    summary.print_geometry(rows, Console())


@app.command()
def bench(
    dataset: Annotated[Path, typer.Argument(help="A dataset's folder, or a CSV with the columns path and label.")],
    out: Out = None,
    detectors: Annotated[
        list[str] | None, typer.Option("--detector", metavar="NAME", help="May be repeated.  [default: all]")
    ] = None,
    imported: Annotated[
        list[Path] | None, typer.Option("--scores", metavar="CSV", help="Another tool's path and score columns.")
    ] = None,
    limit: Annotated[int | None, typer.Option(metavar="N", help="Images of each generator and class.")] = None,
    device: Device = None,
    precision: Precision = None,
    params: Params = None,
    assignments: Assignments = None,
) -> None:
    """Compare detectors on labelled images."""
    chosen = {"bench.detectors": detectors or None, "bench.imported": imported or None, "bench.limit": limit}
    settings = _settings(params, assignments, out=out, device=device, precision=precision, **chosen)
    from overpaint.bench.tables import print_ranking
    from overpaint.flows import bench as flows
    from overpaint.flows.server import orchestrator

    with orchestrator():
        print_ranking(*flows.bench(dataset, settings), settings.out / flows.REPORT)


@app.command()
def stage(name: Annotated[str, typer.Argument(help="A stage of dvc.yaml.")], params: Params = None) -> None:
    """Run one stage of the pipeline, as `dvc repro` does."""
    settings = _settings(params, None)
    from overpaint.flows.server import orchestrator
    from overpaint.flows.stages import run_stage

    with orchestrator():
        run_stage(name, settings)


@app.command()
def demo(out: Annotated[Path, typer.Option(metavar="DIR", help="Where all goes.")] = Path("overpaint-demo")) -> None:
    """Scan a few photos and reconstructions of them."""
    from overpaint.demo import NOTICE, make_images
    from overpaint.settings import Settings

    settings = Settings(out=out)
    print(NOTICE, end="\n\n", flush=True)
    make_images(out / "images", settings)
    _scan([out / "images"], settings, Format.table)


def _settings(params: Path | None, assignments: list[str] | None, **flags: object) -> "Settings":
    from overpaint.settings import PARAMS_FILE, load_settings, parse_assignment

    overrides = dict(map(parse_assignment, assignments or []))
    overrides |= {name: value for name, value in flags.items() if value is not None}
    return load_settings(params or (PARAMS_FILE if PARAMS_FILE.exists() else None), overrides)


def _scan(paths: list[Path], settings: "Settings", output: Format) -> None:
    from rich.console import Console

    from overpaint import summary
    from overpaint.db.connection import open_database
    from overpaint.db.scans import results
    from overpaint.flows.scan import scan as scan_flow
    from overpaint.flows.server import orchestrator

    with orchestrator():
        receipt = scan_flow(paths, settings)
    with open_database(settings.out) as db:
        if output != Format.table:
            summary.WRITERS[output](results(db, receipt.paths, receipt.scan_id), sys.stdout)
        summary.print_scan(
            results(db, receipt.paths, receipt.scan_id), receipt, settings, Console(stderr=output != Format.table)
        )


def main() -> None:
    # Whatever matters to the user is a row or an error; the libraries' logs and warnings are noise.
    logging.disable()
    warnings.simplefilter("ignore")
    try:
        with interrupts.relayed():
            app()
    except (SetupError, OSError) as error:
        print(f"overpaint: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, SetupError) else 1)
