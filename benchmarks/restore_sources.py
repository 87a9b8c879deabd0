"""Downloads the images that the shipped weights of `likeness` learnt from, and writes a manifest for `overpaint train`.

    python benchmarks/restore_sources.py data/training-images.csv FOLDER

Files that are already there are kept. An image that is gone, or whose content is no longer the listed one, is named and
left out. The images stay under their owners' terms, which `data/training-sources.csv` gives.
"""

import csv
import hashlib
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote
from urllib.request import urlopen

from overpaint.output.tabular import save_csv
from overpaint.storage.store import write_atomically

HOST = "https://raw.githubusercontent.com"


def main(listing, folder, host=HOST):
    def restore(row):
        target = Path(folder, row["label"], row["content"] + Path(row["path"]).suffix.lower())
        url = f"{host}/{row['repository']}/{row['commit']}/{quote(row['path'])}"
        try:
            if not target.exists():
                with urlopen(url, timeout=60) as response:
                    content = response.read()
                if not hashlib.sha256(content).hexdigest().startswith(row["content"]):
                    raise OSError("its content has changed")
                write_atomically(target, content)
        except OSError as error:
            return print(f"{url}: {error}", file=sys.stderr)
        # One owner's repositories often share images or a generator, so they count as one source.
        return (
            target.relative_to(folder).as_posix(),
            row["label"],
            row["group"],
            row["repository"].split("/")[0].lower(),
        )

    with Path(listing).open(encoding="utf-8") as lines, ThreadPoolExecutor(8) as pool:
        rows = list(pool.map(restore, csv.DictReader(lines)))
    save_csv(Path(folder, "manifest.csv"), [("path", "label", "group", "source"), *filter(None, rows)])
    print(f"Restored {sum(map(bool, rows))} of {len(rows)} images.")


if __name__ == "__main__":
    main(*sys.argv[1:])
