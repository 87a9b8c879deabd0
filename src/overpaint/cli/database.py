"""The commands for what scans have recorded."""

import sys
from collections import Counter
from itertools import islice
from typing import Annotated

import typer

from overpaint.cli.options import Format, Out, Output, folder_settings, results_folder
from overpaint.runtime import extras

app = typer.Typer()

_TABLE_ROWS = 200


@app.command()
def query(
    sql: Annotated[str, typer.Argument(help="A SELECT, or one of: flagged, errors, generators, changed, labels.")],
    out: Out = None,
    output: Output = Format.table,
) -> None:
    """Ask the database, which cannot be changed this way."""
    from overpaint.db import queries
    from overpaint.output import tabular

    with queries.reading(results_folder(out)) as db:
        columns, rows = queries.rows(db, sql)
        if output != Format.table:
            return tabular.WRITERS[output](rows, sys.stdout, columns)
        tabular.print_rows(columns, shown := [*islice(rows, _TABLE_ROWS)])
        if not shown:
            print("No rows.")
        elif next(rows, None):
            print(f"These are the first {_TABLE_ROWS} rows. --format csv gives all.")


@app.command()
def forget(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Files or folders, even deleted ones.")],
    out: Out = None,
) -> None:
    """Remove files' rows, labels, maps and thumbnails from DIR and its report. The files themselves stay."""
    from overpaint.flows.forget import forget as forget_paths
    from overpaint.output.tabular import printable
    from overpaint.output.wording import count

    done = forget_paths(paths, folder_settings(out))
    print(f"Forgot {count(len(done.paths), 'path')}.")
    if done.copies:
        print("These have the same content, so its label, maps and thumbnails stay until they are forgotten too:")
        print(*(f"  {printable(path)}" for path in done.copies[:_TABLE_ROWS]), sep="\n")


@app.command()
def browse(
    out: Out = None, port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 0
) -> None:
    """Explore the database in a browser, with thumbnails."""
    extras.require("browse", "browsing")
    from overpaint.cli import browser

    browser.browse(results_folder(out), port)


@app.command()
def space(
    out: Out = None, free: Annotated[bool, typer.Option("--free", help="Delete what is unused.")] = False
) -> None:
    """Show what the store takes up, and how much is unused."""
    from overpaint.db import queries
    from overpaint.output.tabular import print_table
    from overpaint.scanning.unused import survey
    from overpaint.storage.store import Store

    total: Counter[str] = Counter()
    spare: Counter[str] = Counter()
    with queries.reading(folder := results_folder(out)) as db:
        for step, path, unused in survey(Store.under(folder), queries.needed_contents(db)):
            total[step] += (size := path.stat().st_size)
            spare[step] += size * unused
            if unused and free:
                path.unlink(missing_ok=True)
    print_table(
        ["step", "MB", "unused MB"],
        ([step, f"{size / 1e6:.1f}", f"{spare[step] / 1e6:.1f}"] for step, size in total.most_common()),
    )
    print(f"Freed {spare.total() / 1e6:.1f} MB." if free else f"--free would delete {spare.total() / 1e6:.1f} MB.")
