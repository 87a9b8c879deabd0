"""What is installed for which command, and what a missing extra says. pip itself runs only in `.ci/run`."""

import os
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import grimp
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import overpaint
from overpaint.runtime import extras

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
REQUIRED = {
    Requirement(line).name: line for line in PROJECT["dependencies"] + PROJECT["optional-dependencies"]["research"]
}


def names(requirements):
    return {canonicalize_name(Requirement(line).name) for line in requirements} - {"overpaint"}


def test_every_library_that_the_code_imports_is_declared():
    graph = grimp.build_graph("overpaint", include_external_packages=True, cache_dir=None)
    libraries = {module for module in graph.modules if not module.startswith("overpaint")} - sys.stdlib_module_names
    optional = {module for modules in extras.EXTRAS.values() for module in modules}
    brought_by_their_library = {"cv2", "markupsafe", "ray"}
    provided, declared = packages_distributions(), names(PROJECT["dependencies"])
    undeclared = [
        library
        for library in libraries - optional - brought_by_their_library
        if not declared & set(map(canonicalize_name, provided[library]))
    ]
    assert undeclared == []
    for extra, modules in extras.EXTRAS.items():
        assert set(map(canonicalize_name, modules)) == names(PROJECT["optional-dependencies"][extra])


@pytest.fixture
def without(monkeypatch):
    return lambda module: monkeypatch.setitem(sys.modules, module, None)


@pytest.mark.parametrize("chosen", [{"detector": name} for name in ("turn", "regap", "hfi", "hf:a/b")])
def test_a_detector_names_its_extra_before_it_reads_or_downloads_anything(without, chosen):
    without("diffusers")
    with pytest.raises(overpaint.SetupError, match="needs the extra `research`"):
        overpaint.scan("nowhere.png", **chosen)


@pytest.mark.parametrize(
    ("module", "arguments", "extra"),
    [
        ("matplotlib", ["bench", "."], "research"),
        ("datasette", ["browse"], "browse"),
        ("s3fs", ["scan", "s3://bucket"], "s3"),
    ],
)
@pytest.mark.slow
def test_a_command_names_its_extra_in_one_line(cli, module, arguments, extra):
    done = cli(*arguments, without=[module])
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert f"needs the extra `{extra}`" in done.stderr


# It stands in for Python, pip and uv: it notes each call, and makes the files that `./run` looks for.
PYTHON = """#!/bin/sh
venv=$(dirname "$LOG")/.venv
site=$venv/lib/python3/site-packages
release=$(basename "$0" | sed "s/^python3$/python$DEFAULT/; s/^python//")
case "$OFFLINE $*" in 1*" index "* | 1*" install "*) exit 1 ;; esac
case "$*" in
    "-c "*) echo "$release $0" ;;
    "-m venv "*)
        mkdir -p "$venv/bin" "$site"; for name in python pip uv; do cp "$0" "$venv/bin/$name"; done
        echo "version = $release.2" >"$venv/pyvenv.cfg" ;;
    *" config list") echo "$CONFIG" ;;
    *" index versions "*) case " $OFFERED " in *" $6 "*) echo "Available: 9.1, ${CPU:-9.0}+cpu, 1.9+cpu" ;; esac ;;
    *" uninstall "*) echo uninstall >>"$LOG"; rm -r "$site"/torch-* ;;
    *install*)
        echo "$*" | sed "s|.*--quiet ||; s|--no-compile ||; s|--python [^ ]* ||; s|$(dirname "$LOG")|.|" >>"$LOG"
        case "$*" in *+cpu*|*" cpu "*) mkdir -p "$site/torch-9.0+cpu.dist-info" ;; esac ;;
esac
"""


@pytest.fixture
def run(tmp_path):
    """`./run` in a clone with no GPU, where nothing is really installed. It returns what was asked of the installer."""
    for name in ("run", "pyproject.toml", ".python-version"):
        shutil.copy(ROOT / name, tmp_path)
    (programs := tmp_path / "programs").mkdir()
    scripts = {"uname": "#!/bin/sh\necho Linux", "nvidia-smi": '#!/bin/sh\n[ "$GPU" ]', "uv": '#!/bin/sh\necho "$UV"'}
    scripts |= dict.fromkeys(["python3", "python3.9", "python3.14", "python3.15"], PYTHON)
    for name, script in (scripts | dict.fromkeys(["overpaint", "pytest", "dvc"], "#!/bin/sh")).items():
        (programs / name).write_text(script)
        (programs / name).chmod(0o755)

    def call(*arguments, **variables):
        (log := tmp_path / "log").write_text("")
        known = {"PATH": f"{programs}:{os.defpath}", "LOG": str(log), "CONFIG": "global.index-url", "OFFERED": "torch"}
        known["DEFAULT"] = "3.15"  # the release of `python3`
        subprocess.run([tmp_path / "run", *arguments], env=known | variables, check=True, capture_output=True)
        return log.read_text().splitlines()

    return call


def test_run_installs_what_each_command_needs_and_only_once(run, tmp_path):
    assert run("overpaint", "demo") == ["torch==9.0+cpu", "--editable ."]
    assert run("overpaint", "scan") == []
    assert run("--with", "s3") == ["--editable .[s3]"]
    assert run("dvc", "repro") == ["uninstall", "--editable .[s3,dvc]"]  # no CPU build of torchvision is offered
    assert run("pytest") == ["--editable .[s3,dvc,dev]"]
    (tmp_path / "pyproject.toml").write_text((ROOT / "pyproject.toml").read_text() + "\n")
    assert run("overpaint") == ["--editable .[s3,dvc,dev]"]
    with pytest.raises(subprocess.CalledProcessError) as refusal:
        run("--with", "reserch")
    assert b"no extra 'reserch'" in refusal.value.stderr


def test_an_outdated_cpu_build_is_replaced_by_a_cpu_build(run, tmp_path):
    run("overpaint")
    project = tmp_path / "pyproject.toml"
    project.write_text(project.read_text().replace('"torch>=2.', '"torch>=9.'))
    assert run("overpaint", CPU="9.99") == ["torch==9.99+cpu", "--editable ."]


@pytest.mark.parametrize("extra", ["s3", "research"])
def test_an_extra_that_cannot_be_downloaded_leaves_the_environment_working(run, extra):
    run("overpaint")
    with pytest.raises(subprocess.CalledProcessError):
        run("--with", extra, OFFLINE="1")
    assert run("overpaint", OFFLINE="1") == []


def test_run_refuses_an_environment_that_was_copied_with_its_clone(run, tmp_path, tmp_path_factory):
    run("overpaint")
    copy = shutil.copytree(tmp_path, tmp_path_factory.mktemp("elsewhere") / "clone")
    done = subprocess.run([copy / "run", "true"], capture_output=True)
    assert (done.returncode, b"made in another place" in done.stderr) == (2, True)


def test_the_declared_python_is_the_one_that_run_takes():
    assert PROJECT["requires-python"] == f">={(ROOT / '.python-version').read_text().strip()}"


@pytest.fixture
def hidden(run, tmp_path):
    """Python 3.14 off the PATH, where a program of its name fails, as pyenv's does for a release that is not chosen."""
    (folder := tmp_path / "else where").mkdir()
    moved = shutil.copy(tmp_path / "programs/python3.14", folder)
    (tmp_path / "programs/python3.14").write_text("#!/bin/sh\nexit 127")
    return moved


def made_by(clone):
    return (clone / ".venv/pyvenv.cfg").read_text().split()[-1]


@pytest.mark.parametrize(("variables", "release"), [({}, "3.14.2"), ({"PYTHON": "python3.15"}, "3.15.2")])
def test_run_passes_over_a_newer_python_unless_it_is_named(run, tmp_path, variables, release):
    run("overpaint", **variables)
    assert made_by(tmp_path) == release


@pytest.mark.parametrize("variable", ["DEFAULT", "UV", "PYTHON"])
def test_run_finds_its_python_as_python3_through_uv_or_by_path(run, tmp_path, hidden, variable):
    run("overpaint", **{variable: "3.14" if variable == "DEFAULT" else hidden})
    assert made_by(tmp_path) == "3.14.2"


@pytest.mark.parametrize(
    ("variables", "advice"),
    [({}, b"uv python install 3.14"), ({"PYTHON": "python3.9"}, b"unset it"), ({"PYTHON": "absent"}, b"unset it")],
)
def test_run_says_how_to_get_its_python_and_makes_nothing(run, tmp_path, hidden, variables, advice):
    with pytest.raises(subprocess.CalledProcessError) as refusal:
        run("overpaint", **variables)
    assert refusal.value.returncode == 2 and advice in refusal.value.stderr
    assert not (tmp_path / ".venv").exists()


@pytest.mark.parametrize("record", ["version = 3.9.18", "version_info = 3.13.0"])  # by venv, and by uv
def test_run_refuses_the_environment_of_an_older_python_until_it_is_deleted(run, tmp_path, record):
    run("overpaint")
    (tmp_path / ".venv/pyvenv.cfg").write_text(f"home = /usr/bin\n{record}\n")
    with pytest.raises(subprocess.CalledProcessError) as refusal:
        run("overpaint")
    assert b"Delete that folder" in refusal.value.stderr
    shutil.rmtree(tmp_path / ".venv")
    assert run("overpaint") == ["torch==9.0+cpu", "--editable ."]


def test_the_environment_keeps_what_it_compiles_though_python_is_told_not_to(run, tmp_path):
    run("overpaint")
    site = tmp_path / ".venv/lib/python3/site-packages"
    (site / "library.py").touch()
    code = f"import site; site.addsitedir({str(site)!r}); import library"
    subprocess.run([sys.executable, "-ISBc", code], check=True)
    assert [*site.glob("__pycache__/library.*.pyc")]


@pytest.mark.parametrize(
    ("variables", "first"),
    [
        ({"OFFERED": "torch torchvision"}, ["torchvision==9.0+cpu torch==9.0+cpu"]),
        ({"CONFIG": ""}, ["uv", f"--torch-backend cpu {REQUIRED['torchvision']} {REQUIRED['torch']}"]),
        ({"OFFERED": ""}, []),
        ({"OFFERED": "torch torchvision", "CPU": "2.9"}, []),  # below the minimum
        ({"OFFERED": "torch torchvision", "GPU": "1"}, []),
        ({"OFFERED": "torch torchvision", "OVERPAINT_GPU": "1"}, []),
    ],
)
def test_run_takes_cpu_builds_only_without_a_gpu_and_from_where_the_user_allows(run, variables, first):
    assert run("--with", "research", **variables) == [*first, "--editable .[research]"]


@pytest.mark.parametrize(("installed", "restarts"), [("s3", True), ("s3 research", False)])
def test_a_command_goes_back_to_run_for_an_extra_but_never_twice(installed, restarts, monkeypatch, tmp_path):
    (record := tmp_path / "installed-extras").write_text(installed)
    calls = []
    monkeypatch.setattr(extras, "_RECORD", record)
    monkeypatch.setenv("OVERPAINT_RUN", "/clone/run")
    monkeypatch.setattr(sys, "argv", ["/clone/.venv/bin/overpaint", "bench", "a b"])
    monkeypatch.setattr(os, "execv", lambda _, command: calls.append(command))
    extras.restart_with("research")
    extras.restart_with("yolo")
    assert calls == [["/clone/run", "--with", "research", "overpaint", "bench", "a b"]] * restarts
