"""The walk-through for researchers, word for word, and the scripts behind the published figures."""

import csv
import json
import re
import runpy
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest
from cases import run
from PIL import Image, ImageDraw
from pycocotools.coco import COCO
from sklearn.metrics import roc_auc_score
from typer.main import get_command

from overpaint.cli import app
from overpaint.imaging.images import open_image
from overpaint.imaging.screens import find_pictures
from overpaint.inputs.labels import LABELS, ROLES, parse_label
from overpaint.runtime import plugins

ROOT = Path(__file__).parents[1]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path, str(ROOT / "benchmarks")])
    monkeypatch.setattr(plugins, "_plugins", {})


def rows_of(path):
    return list(csv.DictReader(Path(path).read_text("utf-8").splitlines()))


def script(name):
    return runpy.run_path(str(ROOT / "benchmarks" / name))


@pytest.mark.slow
@pytest.mark.usefixtures("prefect_server")
def test_ranking_your_own_detector(query):
    page = (ROOT / "docs/ranking.md").read_text()
    for name, code in re.findall(r"Save \w+ as `(\S+)`[^`]*```py\n(.*?)```", page, re.DOTALL):
        Path(name).write_text(code)
    printed = []
    for line in "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL)).splitlines():
        program, *arguments = shlex.split(line)
        if program == "python":
            runpy.run_path(*arguments)
        else:
            printed.append((done := run(*arguments)).output)
            assert done.exit_code == 0, line
    assert "Difference from py:mine" in printed[2] and "*" not in printed[2]

    # Its own module, run on the exported files, is the reference for what the benchmark showed it.
    tested = [row for row in rows_of("exported/manifest.csv") if row["role"] == "check"]
    files, fake = [Path("exported", row["path"]) for row in tested], [row["label"] != "real" for row in tested]
    own = [evidence.score for evidence in sys.modules.pop("mine").detect(map(Image.open, files), None)]
    expected = [roc_auc_score(fake, scores) for scores in (own, [-file.stat().st_size for file in files])]
    headline = json.loads(Path("ranking/bench/metrics.json").read_text())
    assert [headline[name]["auroc"] for name in ("py:mine", "other (imported)")] == pytest.approx(expected, abs=1e-4)
    gap = next(row for row in rows_of("ranking/bench/differences.csv") if row["metric"] == "auroc")
    assert float(gap["value"]) == pytest.approx(expected[0] - expected[1], abs=1e-5)
    verdicts = [row["verdict"] for row in query(Path("ranking"))]
    assert len(verdicts) == 16 and "generated" in verdicts and "inconclusive" not in verdicts


def test_the_evaluation_lists_are_whole_and_new_to_the_weights():
    def read(name):
        return rows_of(ROOT / "data" / name)

    lists = {name: read(f"evaluation/{name}.csv") for name in ("current", "edits", "older", "older-edits")}
    every = [row for rows in lists.values() for row in rows]
    assert {row["repository"] for row in every} <= {row["repository"] for row in read("evaluation/terms.csv")}
    assert all(parse_label(row["label"]) in LABELS and row["role"] in ROLES for row in every)
    assert all(bool(row.get("mask_path")) == (row["label"] == "edited") for row in every)
    trained = {row["content"] for row in read("training-images.csv")}
    assert not trained & {row["content"] for row in every if row["role"] == "check"}


def test_every_kind_of_reference_is_restored_as_the_same_mask(astronaut, tmp_path):
    truth = Image.new("L", astronaut.size)
    ImageDraw.Draw(truth).ellipse((100, 60, 330, 300), 255)
    edit, host = Image.composite(Image.new("RGB", truth.size, "lime"), astronaut, truth), tmp_path / "a/b/c"
    host.mkdir(parents=True)
    edit.save(host / "edit.jpg", quality=90)
    references = {"white": truth, "black": truth.point(lambda level: 255 - level), "difference": astronaut}
    restore = script("restore_sources.py")["restore"]
    for kind, reference in references.items():
        reference.save(host / f"{kind}.png")
        row = {"content": "", "label": "edited", "group": "g", "repository": "a/b", "commit": "c", "path": "edit.jpg"}
        row |= {"mask_kind": kind, "mask_repository": "a/b", "mask_commit": "c", "mask_path": f"{kind}.png"}
        *_, mask = restore(row, tmp_path / kind, tmp_path.as_uri())
        assert (np.asarray(Image.open(tmp_path / kind / mask)) != np.asarray(truth)).mean() < 0.01


def test_the_figures_of_verdicts_are_means_over_generators():
    def images(label, group, repo, scores):
        verdicts = ["inconclusive" if one is None else "generated" if one > 8 else "no-evidence" for one in scores]
        known = {"label": label, "group": group, "repo": repo}
        return [
            known | {"flagged": verdict == "generated", "result": {"score": score, "verdict": verdict}}
            for score, verdict in zip(scores, verdicts, strict=True)
        ]

    real = images("real", "photos", "both", range(10))
    found = script("verdicts.py")["detect"](
        real + images("generated", "a", "both", [9.5] * 10) + images("generated", "b", "other", [None, -1])
    )
    means = {name: np.mean([*values]) for name, values in found.items() if values}
    expected = {"auroc_all": 0.625, "auroc_matched": 1, "caught": 0.5, "false_alarms": 0.1, "inconclusive": 1 / 22}
    assert means == pytest.approx(expected)


def test_the_screenshot_of_an_image_is_always_the_same_and_holds_it_as_its_one_picture(astronaut):
    saved = script("verdicts.py")["saved"]
    content, suffix = saved(astronaut, "screenshot", "seed")
    assert (content, ".jpg") == saved(astronaut, "screenshot", "seed")
    (box,) = find_pictures(screen := open_image(content))
    shown, original = (np.asarray(one.resize((32, 32)), float) for one in (screen.crop(box), astronaut))
    assert (suffix, screen.height / screen.width) == (".jpg", 2) and np.median(abs(shown - original)) < 3


def test_every_command_is_timed():
    timed = [row.command for row in script("commands.py")["ROWS"]]
    commands = get_command(app).commands
    names = [*commands.keys() - {"dataset"}, *(f"dataset {name}" for name in commands["dataset"].commands)]
    assert [name for name in names if not any(f"{one} ".startswith(f"{name} ") for one in timed)] == []


def test_a_subset_of_coco_has_just_the_folders_photos_from_every_file(coco):
    whole = json.loads((coco / "instances.json").read_text())
    for part, images in (("a", whole["images"][:5]), ("b", whole["images"][5:])):
        Path(part).write_text(json.dumps(whole | {"images": images}))
    Path("some").mkdir()
    for number in (1, 7):
        Path("some", whole["images"][number]["file_name"]).touch()
    script("coco_subset.py")["main"]("some", "subset.json", "a", "b")
    subset, full = COCO("subset.json"), COCO(coco / "instances.json")
    assert subset.imgToAnns == {number: full.imgToAnns[number] for number in (1, 7)}
    assert ([*subset.imgs], subset.cats) == ([1, 7], full.cats)
