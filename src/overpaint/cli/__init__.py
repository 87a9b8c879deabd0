"""The command line. Heavy imports wait inside the commands, so that `--help` is quick."""

import atexit
import gc
import logging
import os
import sys
import warnings
from io import TextIOWrapper
from typing import Annotated

import typer

from overpaint.cli import context, database, dataset, labels, research, review, scanning, training
from overpaint.runtime import extras, process
from overpaint.runtime.errors import SetupError, as_unicode

app = typer.Typer(
    help="Batch image forensics: which images are AI-generated, and where a photo was repainted.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.add_typer(scanning.app)
app.add_typer(review.app)
app.add_typer(training.app)
app.add_typer(database.app)
app.add_typer(labels.app)
app.add_typer(research.app)
app.add_typer(context.app)
app.add_typer(dataset.app, name="dataset")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"overpaint {version('overpaint')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the release and exit.")] = False,
) -> None:
    pass


def _skip_last_collection() -> None:
    gc.freeze()
    if "triton" in sys.modules:  # as Python ends, it lists its uncollected objects as leaks
        sys.stdout.flush()  # while a failure can still be reported
        sys.stderr.flush()
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())


def main() -> None:
    process.set_up()
    if isinstance(sys.stdout, TextIOWrapper):  # a name may hold what the terminal's encoding lacks
        sys.stdout.reconfigure(errors="backslashreplace")
    # Whatever matters to the user is a row or an error; the libraries' logs and warnings are noise.
    logging.disable()
    warnings.simplefilter("ignore")
    if not sys.stderr.isatty():
        os.environ.setdefault("TQDM_DISABLE", "1")
    # The libraries make a million objects that are never garbage. Searching them again and again while they load,
    # and once more at the exit, would take a third of a short command's time.
    gc.set_threshold(*gc.get_threshold()[:2], 1000)
    atexit.register(_skip_last_collection)
    try:
        app()
    except (SetupError, ImportError) as error:
        if missing := extras.lacking(error):
            extras.restart_with(missing.extra)
        elif isinstance(error, ImportError):
            raise
        print(f"overpaint: {missing or error}", file=sys.stderr)
        sys.exit(2)
    except UnicodeError:
        if not (odd := [argument for argument in sys.argv[1:] if as_unicode(argument) != argument]):
            raise
        print(f"overpaint: {as_unicode(odd[0])} is not UTF-8, which it has to be here.", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        sys.exit(f"overpaint: {error}. What was done is kept, so fix that and run the command again.")
