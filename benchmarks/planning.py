"""Plans a dataset build from an annotation file of COCO train's size. The photos are stand-ins that are never opened.

python benchmarks/planning.py EMPTY_FOLDER
"""

import json
import random
import resource
import subprocess
import sys
import time
from pathlib import Path

from overpaint.imaging.classes import CLASSES

IMAGES, OBJECTS, POINTS = 118_287, 860_001, 27


def main(folder):
    root, draw = Path(folder), random.Random(0)
    (root / "images").mkdir(parents=True)
    images = [{"id": n, "file_name": f"{n:012}.jpg", "width": 640, "height": 480} for n in range(IMAGES)]
    for image in images:
        (root / "images" / image["file_name"]).write_text(image["file_name"])
    categories = [{"id": n, "name": name} for n, name in enumerate(CLASSES)]
    polygons = [json.dumps([[round(draw.uniform(0, 480), 2) for _ in range(2 * POINTS)]]) for _ in range(1000)]
    with (root / "instances.json").open("w") as file:
        file.write(json.dumps({"images": images, "categories": categories})[:-1] + ', "annotations": [')
        for n in range(OBJECTS):
            box = [round(draw.uniform(5, 240), 2) for _ in range(4)]
            rest = {"id": n, "image_id": draw.randrange(IMAGES), "category_id": n % 80, "bbox": box, "iscrowd": 0}
            rest["area"] = box[2] * box[3] / 2
            file.write(f'{"," * bool(n)}{{"segmentation": {polygons[n % 1000]}, {json.dumps(rest)[1:]}')
        file.write("]}")

    start = time.perf_counter()
    command = "dataset build images --annotations instances.json --out out --plan-only"
    subprocess.run([sys.executable, "-m", "overpaint", *command.split()], cwd=root, check=True)
    peak, size = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024, (root / "instances.json").stat().st_size
    print(f"{size / 1e6:.0f} MB of annotations: {time.perf_counter() - start:.0f} s, and {peak / 1e9:.1f} GB at most")


if __name__ == "__main__":
    main(*sys.argv[1:])
