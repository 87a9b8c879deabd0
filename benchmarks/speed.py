"""Times each detector against stock AEROBLADE in one run.

    python benchmarks/speed.py FOLDER "python baseline.py"

The baseline is a command that takes images, prints `path<TAB>error` for each and then its median seconds an image.
Loading is counted on neither side; our figure is the mean over the folder, with reading and decoding.
"""

import shlex
import subprocess
import sys
import time
from pathlib import Path

import overpaint

# Fewer images for the detectors whose cost does not depend on the image.
SAMPLES = {"trace": None, "auto": None, "turn": 12, "aeroblade": 4}
BASELINE_SAMPLE = 3


def main(folder, baseline):
    images = sorted(Path(folder).iterdir())
    *errors, stock = subprocess.check_output(
        [*shlex.split(baseline), *images[:BASELINE_SAMPLE]], text=True
    ).splitlines()
    print(f"baseline   {float(stock):6.3f} s an image")
    overpaint.scan(images[0], detector="turn")
    for detector, count in SAMPLES.items():
        overpaint.scan(images[0], detector=detector)
        start = time.perf_counter()
        scanned = len(overpaint.scan(images[:count], detector=detector))
        seconds = (time.perf_counter() - start) / scanned
        print(f"{detector:10} {seconds:6.3f} s an image, {float(stock) / seconds:5.1f}x ({scanned} images)", flush=True)
    exact = overpaint.scan(images[:BASELINE_SAMPLE], detector="aeroblade", precision="float32")
    gap = max(abs(result.score + float(line.split("\t")[1])) for result, line in zip(exact, errors, strict=True))
    print(f"aeroblade in float32 is within {gap:.1e} of the baseline's errors")


if __name__ == "__main__":
    main(*sys.argv[1:])
