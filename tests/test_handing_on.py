"""`explain`, `export`, `share`, and a scan's `--fdr` and `--fail-on`."""
# ruff: noqa: F811

import csv
import hashlib
import json
import os
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pyarrow.parquet
import pytest
from cases import DECOMPOSED, GENERATED, HOSTILE, case, marked, run, toy  # noqa: F401
from PIL import Image
from scipy.stats import false_discovery_control

import overpaint
from overpaint.runtime.errors import SetupError


def tree(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_files_are_exported_under_their_own_paths_and_nothing_is_overwritten(case, tmp_path):
    before, member = tree(case.folder), "box.zip/%2E%2E/%2E%2E/made.png"
    flagged = {name: before[name] for name in (HOSTILE, "sub/patched.png", "says-so.png")} | {member: case.member}
    for _ in range(2):
        said = run("export", "flagged", "--to", "flagged").stdout
        assert tree(tmp_path / "flagged") == flagged
    assert "There already, with the same content: 4" in said

    said = run("export", "unflagged", "--to", "clean").stdout
    assert tree(tmp_path / "clean").keys() == {DECOMPOSED, "sub/forwarded.jpg", "box.zip/in/plain.png"}
    assert "neither flagged nor clean: 1 inconclusive, 1 unreadable" in said and "a copy of them is flagged: 1" in said

    mine = {"says-so.png": b"mine", "sub": b"a file"}
    (taken := tmp_path / "taken").mkdir()
    for name, content in mine.items():
        (taken / name).write_bytes(content)
    assert "also holds 2 files" in run("export", "flagged", "--to", taken).stdout
    assert tree(taken).items() >= mine.items() and {"says-so (2).png", "sub (2)/patched.png"} < tree(taken).keys()

    run("export", "unflagged", case.folder / "=tiny.png", "--include", "inconclusive", "--to", "asked")
    assert tree(tmp_path / "asked").keys() == {"=tiny.png"} and tree(case.folder) == before

    shutil.copy(case.folder / HOSTILE, case.folder / DECOMPOSED)
    changed = run("export", "unflagged", "--to", "later")
    assert changed.exit_code == 1 and "2 of 3 images" in changed.stdout and DECOMPOSED not in tree(tmp_path / "later")


def test_an_export_stays_in_its_folder_and_takes_maps_at_full_size(case, tmp_path):
    (target := tmp_path / "sent").mkdir()
    (elsewhere := tmp_path / "elsewhere").mkdir()
    (target / "sub").symlink_to(elsewhere)
    (target / "says-so.png").symlink_to(case.folder / "says-so.png")
    assert "beside its image: 1." in run("export", "flagged", "--maps", "--to", target).stdout
    assert not tree(elsewhere) and (target / "says-so (2).png").is_file()
    marks = np.asarray(Image.open(target / "sub (2)/patched.png.map.png")) > 127
    assert marks.shape == (144, 144) and marks[:, 72:].all() and not marks[:, :72].any()
    shutil.rmtree(case.out / "store/scores")
    assert run("export", "flagged", "--maps", "--to", "again").exit_code == 1
    shutil.rmtree(case.out / "store")
    assert run("export", "flagged", "--to", "again").exit_code == 0 and not (case.out / "store").exists()
    for command in (["export", "all"], ["report"]):
        with pytest.raises(SetupError, match="on this machine"):
            run(*command, "--to", "memory://bucket/case.html")
    with pytest.raises(SetupError, match="must name a folder"):
        run("export", "all", "--maps", "--to", "rows.csv")


def test_a_report_of_an_archived_folder_goes_elsewhere(case, monkeypatch):
    allowed = os.access  # permissions would not bind a test that runs as root
    monkeypatch.setattr(os, "access", lambda path, mode: Path(path).resolve() != case.out and allowed(path, mode))
    with pytest.raises(SetupError, match="elsewhere with --to"):
        run("report")
    assert "4 of 9" in run("report", "--to", "case.html").stdout


def test_a_file_that_can_no_longer_be_read_fails_the_gate(case, monkeypatch):
    def refuse(path, *arguments, **keywords):
        if path == file:
            raise PermissionError(13, "Permission denied")
        return opened(path, *arguments, **keywords)

    file, opened = case.folder / DECOMPOSED, Path.open
    assert run("scan", file, "--fail-on", "unreadable").exit_code == 0
    shutil.copy(case.folder / HOSTILE, file)
    monkeypatch.setattr(Path, "open", refuse)
    scanned = run("scan", file, "--fail-on", "unreadable")
    assert "the earlier verdict stands" in scanned.stdout and scanned.exit_code == 3


def test_a_person_outranks_the_detector_but_a_broken_file_is_never_clean(case, tmp_path):
    assert run("scan", case.folder, "--fail-on", "flagged").exit_code == 3
    run("label", case.folder, "--as", "real")
    assert run("scan", case.folder, "--fail-on", "flagged").exit_code == 0
    assert run("scan", case.folder, "--fail-on", "flagged", "--fail-on", "unreadable").exit_code == 3
    run("label", case.folder / DECOMPOSED, "--as", "fake")
    run("export", "flagged", "--to", "flagged")
    run("export", "unflagged", "--to", "clean")
    assert tree(tmp_path / "flagged").keys() == {DECOMPOSED}
    assert len(tree(tmp_path / "clean")) == 7 and "broken.png" not in tree(tmp_path / "clean")


def test_rows_are_the_same_in_every_format(case, tmp_path, query):
    for suffix in ("csv", "jsonl", "parquet"):
        run("export", "all", "--to", f"rows.{suffix}")
        run("export", "flagged", case.folder / "broken.png", "--to", f"none.{suffix}")
    table = pyarrow.parquet.read_table("rows.parquet").to_pylist()
    stored = query(case.out)
    assert [{name: row[name] for name in stored[0]} for row in sorted(table, key=lambda row: row["path"])] == stored
    lines = [json.loads(line) for line in (tmp_path / "rows.jsonl").read_text().splitlines()]
    assert [row["p_value"] for row in lines] == [row["p_value"] for row in table]
    assert lines[2]["regions"] == [{"box": [72, 0, 144, 144], "share": 0.5}]
    cells = {row["relative_path"]: row for row in csv.DictReader((tmp_path / "rows.csv").open())}
    assert cells["'=tiny.png"]["standing"] == "inconclusive"
    assert cells["sub/forwarded.jpg"]["best_copy"] == str(case.folder / HOSTILE)
    assert (tmp_path / "none.csv").read_text().startswith("path,sha256,")
    assert pyarrow.parquet.read_table("none.parquet").column_names == list(table[0])
    for target, message in (("rows.csv", "overwrites nothing"), ("rows.xlsx", "cannot be a .xlsx")):
        with pytest.raises(SetupError, match=message):
            run("export", "all", "--to", target)


def test_explain_finds_a_file_by_its_content_and_tells_its_story(case, tmp_path):
    file = case.folder / "sub/patched.png"
    sha256 = hashlib.sha256(file.read_bytes()).hexdigest()
    said = run("explain", file).stdout
    for part in ("edited (flagged)", "Looks edited: 50%", "72 x 144 px, 72 px from the left", sha256, "of 999 real"):
        assert part in said
    assert "Its metadata declares" in case.printed and "(+1500)" not in case.printed
    assert (
        f"{HOSTILE}: generated, 0.083 megapixels; the best" in run("explain", case.folder / "sub/forwarded.jpg").stdout
    )
    assert run("explain", case.folder / "box.zip").stdout.count("It rests on") == 2
    assert "has changed" not in run("explain", case.folder / "box.zip").stdout
    with zipfile.ZipFile(case.folder / "box.zip", "w") as box:
        box.write(case.spare[0], "in/plain.png")
    assert "has changed" in run("explain", case.folder / "box.zip!/in/plain.png").stdout
    assert (
        said in run("explain", shutil.copy(file, tmp_path / "renamed")).stdout and said in run("explain", sha256).stdout
    )

    for label in ("edited", "real"):
        run("label", file, "--as", label)
    said = run("explain", file).stdout
    assert "patched.png: dismissed\n" in said and "By its pixels: edited" in said and "(it was edited)" in said
    shutil.copy(case.spare[0], file)
    assert "has changed since it was scanned" in run("explain", file).stdout
    file.unlink()
    run("scan", case.folder)
    assert "Its last verdict was edited" in run("explain", file).stdout
    with pytest.raises(SetupError, match="Scan it first"):
        run("explain", case.spare[1])


def test_the_figures_that_an_older_release_gave_as_reasons_go_under_the_evidence(tmp_path):
    out = shutil.copytree(Path(__file__).parent / "data/output-0.2.0/out", tmp_path / "out")
    opening, _, rest = run("explain", "/tmp/demo/images/coffee-photo.png", "--out", out).stdout.partition("Evidence")
    assert "Nothing unusual was found" in opening and "decoder trace" not in opening and "decoder trace" in rest


def test_a_known_mixture_gets_its_share_and_its_discoveries(toy, make_photos, tmp_path, query):
    make_photos(tmp_path / "set/real", 36)
    (mixed := tmp_path / "set/mixed").mkdir()
    for number, path in enumerate(sorted((tmp_path / "set/real").iterdir())[:20]):
        marked(path, GENERATED if number < 12 else (0, 0, 9)).save(mixed / path.name)
        path.unlink()
    shutil.copy(mixed / "photo00.png", mixed / os.fsdecode(b"caf\xe9.png"))
    (mixed / os.fsdecode(b"notes.\xe9t\xe9")).touch()
    said = run("scan", "set", "--fdr", "0.05", "--set", "shard_size=64").stdout
    assert "at most 5% of the detector's flags" in said and "of the 36 distinct pictures" in said
    run("report", "set/real", "--to", "real.html")
    assert "On average, at most 5%" in (toy / "report.html").read_text()
    assert "On average, at most" not in Path("real.html").read_text()
    rows = query(toy)
    assert [bool(row["flagged"]) for row in rows] == list(false_discovery_control([r["p_value"] for r in rows]) <= 0.05)
    shares = {row["folder"]: row for row in json.loads(run("share", "--format", "json").stdout)}
    for folder, share in {".": 12 / 36, "mixed": 12 / 20, "real": 0}.items():
        assert shares[folder]["low"] <= share <= shares[folder]["high"]
    assert shares["mixed"]["low"] > 0.25 and shares["real"]["estimate"] == 0
    run("export", "flagged", "--to", "flagged")
    assert os.fsdecode(b"mixed/caf\xe9.png") in tree(tmp_path / "flagged")

    assert "no image could be flagged" in run("scan", "set/real", "--fdr", "0.01").stdout
    rates = ({}, {"fdr": 0.001}, {"fdr": 0.05})
    assert [sum(one.flagged for one in overpaint.scan(mixed, **rate)) for rate in rates] == [13, 0, 13]
    with pytest.raises(SetupError, match="--fdr takes the place"):
        run("scan", "set", "--fdr", "0.05", "--fpr", "0.01")
