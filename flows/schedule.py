"""A scan that repeats on a schedule."""

import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from prefect import State, flow
from prefect import serve as serve_deployments
from prefect.artifacts import create_markdown_artifact
from prefect.client.orchestration import get_client
from prefect.schedules import Cron
from prefect.settings import temporary_settings
from prefect.states import Completed
from prefect.types.entrypoint import EntrypointType

from overpaint.flows.execution.server import bypass_proxy
from overpaint.flows.execution.workers import set_up_if_deployed
from overpaint.flows.scan import scan
from overpaint.flows.scanning import record_unreachable
from overpaint.inputs.sources import absolute
from overpaint.output.tabular import markdown_text
from overpaint.runtime.errors import NoImages, SetupError, as_unicode
from overpaint.runtime.overrides import environment
from overpaint.runtime.process import telemetry_switches
from overpaint.scanning.calibration import find_calibration
from overpaint.scanning.scoring import configuration
from overpaint.scanning.sentences import by_chance
from overpaint.settings import Settings
from overpaint.storage import urls
from overpaint.storage.store import Store, fingerprint

_START_S = 120
_PASSWORD = "password"


@flow(name="overpaint-scheduled-scan")
def scheduled_scan(folder: Path | str, settings: Settings = Settings()) -> State[Any] | None:  # noqa: B008
    """Files that are still being written wait for the next run."""
    set_up_if_deployed()
    try:
        # A lock that the system frees, where Prefect's concurrency slot would stay taken after a power cut.
        with FileLock(Store.under(settings.out).root / ".scheduled-scan", blocking=False):
            if reason := _why_unreachable(folder):
                record_unreachable(folder, reason, settings)
                # Prefect would log the traceback of a failed run, at every turn of the schedule.
                return Completed(name="FolderMissing", message=f"{urls.public(str(folder))}: {reason}")
            summary = scan([folder], settings, stable_only=True)
        lines = [f"- {count} {name}" for name, count in summary.batch.counts.most_common()]
        lines.append(f"\nImages scored: {summary.scored}. The report is in {markdown_text(str(settings.out))}.")
        lines += [by_chance(summary.batch)] if summary.calibration else []
        lines += map(markdown_text, summary.remarks)
    except Timeout:
        return None  # another run is at work, and the next one will see the same files
    except NoImages:
        lines = ["No images yet."]
    create_markdown_artifact("\n".join(lines), f"overpaint-{fingerprint(str(folder))}", "The scan's summary")
    return None


def _why_unreachable(folder: Path | str) -> str | None:
    try:
        with urls.reaching(folder):
            return None if absolute(folder).exists() else "the folder does not exist at the moment"
    except SetupError as error:
        return str(error)


def serve(named: str, cron: str, settings: Settings) -> None:
    """Until it is interrupted. The schedule is in UTC."""
    try:
        schedule = Cron(cron)
    except ValueError as error:
        raise SetupError(f"{cron!r} is no cron schedule. Hourly is --cron '0 * * * *'.") from error
    with urls.reaching(named):
        if not (folder := absolute(named)).is_dir():
            raise SetupError(f"{named} is not a folder")
    for path in (str(path.resolve()) for path in (folder, settings.out)):
        if as_unicode(path) != path:
            raise SetupError(f"a schedule cannot hold {path}, since the name is not UTF-8. Rename that folder.")
    find_calibration(settings, configuration(settings))  # a bad setting stops now, and not in every run
    settings.open_store()
    only_one = FileLock(Store.under(settings.out).root / ".serve", blocking=False)
    try:
        only_one.acquire()
    except Timeout:
        raise SetupError(
            f"another `overpaint serve` is using {settings.out}. Stop it, or choose another --out."
        ) from None
    # For the server and the runs. Without a safe path, each run would import a stray .py file in the current folder.
    inherited = environment(telemetry_switches() | {"PYTHONSAFEPATH": "1"})
    with only_one, inherited, _scheduler(settings.out.resolve() / "prefect") as address:
        deployment: Any = scheduled_scan.to_deployment(
            f"scan-{fingerprint([str(folder.resolve()), str(settings.out.resolve())])}",
            schedule=schedule,
            parameters={"folder": str(folder.resolve()), "settings": settings.model_dump(mode="json")},
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
        print(f"Scanning {named} on '{cron}' (UTC) into {settings.out}. Runs are listed at {address}.", flush=True)
        # Two, so that a run which falls due during another meets the lock and ends, instead of queueing.
        serve_deployments(deployment, limit=2, print_starting_message=False)


@contextmanager
def _scheduler(home: Path) -> Iterator[str]:
    """The server that PREFECT_API_URL names, or else one on loopback that keeps its history in `home`."""
    if named := os.environ.get("PREFECT_API_URL"):
        yield named.removesuffix("/api")
        return
    home.mkdir(mode=0o700, exist_ok=True)
    (home / _PASSWORD).touch(0o600)
    (home / _PASSWORD).write_text(password := f"overpaint:{secrets.token_hex(12)}")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address = f"http://127.0.0.1:{port}"
    own = {"PREFECT_HOME": str(home), "PREFECT_API_URL": f"{address}/api", "PREFECT_SERVER_API_AUTH_STRING": password}
    command = [sys.executable, "-m", "overpaint.flows.execution.daemon", str(port)]
    private: dict[Any, object] = {"api.url": f"{address}/api", "api.key": None, "api.auth_string": password}
    with (
        bypass_proxy(),
        (home / "server.log").open("wb") as log,
        subprocess.Popen(
            command, env=os.environ | own, stdin=subprocess.PIPE, stdout=log, stderr=log, start_new_session=True
        ) as server,
        temporary_settings(private),
    ):
        deadline = time.monotonic() + _START_S
        with get_client(sync_client=True) as client:
            while client.api_healthcheck():
                if server.poll() is not None or time.monotonic() > deadline:
                    raise SetupError(f"Prefect's server did not start. See {log.name}.")
                time.sleep(0.5)
        yield f"{address}, with the password in {home / _PASSWORD}"
