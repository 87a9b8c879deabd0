"""A Ray cluster as the place where tasks run."""

import logging
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import ray
from prefect import Task
from prefect.futures import PrefectFuture
from prefect.settings import get_current_settings
from prefect_ray import RayTaskRunner
from prefect_ray.context import remote_options
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from overpaint.runtime import overrides, process
from overpaint.runtime.errors import SetupError
from overpaint.settings import Settings
from overpaint.tasks import node

Resources = dict[str, float]

_USUAL_CPUS = 4
_CONNECT_S = 5


class Cluster:
    def __init__(self, runner: RayTaskRunner[Any], needs: Resources) -> None:
        self.runner, self.needs = runner, needs

    def capacity(self) -> int:
        """Twice the tasks that fit, so that no worker waits while the flow records a shard."""
        return max(1, 2 * sum(_fitting(self.needs, one["Resources"]) for one in _nodes()))

    def submit(self, task: Task[..., Any], parameters: dict[str, Any]) -> PrefectFuture[Any]:
        # By default Ray ends a worker after each task on a GPU, and the models would load again.
        with remote_options(**_options(self.needs), max_calls=0):
            return self.runner.submit(task, parameters)


@contextmanager
def connected(settings: Settings, needed: list[Path]) -> Iterator[Cluster]:
    """The workers, and the models that they hold, last as long as the block. Each must see the `needed` files."""
    address = settings.ray.address or ""
    environment = {
        "env_vars": node.environment(),
        "worker_process_setup_hook": f"{node.__name__}.{node.prepare.__name__}",
    }
    try:
        if (head := urlsplit(f"//{address}")).port:  # Ray itself would keep trying for minutes
            socket.create_connection((head.hostname, head.port), _CONNECT_S).close()
        with overrides.environment(process.telemetry_switches()):
            ray.init(address, runtime_env=environment, log_to_driver=False, logging_level=logging.ERROR)
    except (OSError, ValueError) as error:
        raise SetupError(f"found no Ray cluster at {address}. Run `ray start --head`, or unset ray.address.") from error
    try:
        needs = task_resources(settings, [one["Resources"] for one in _nodes()])
        _check([one for one in _nodes() if _fitting(needs, one["Resources"])], needs, needed)
        with RayTaskRunner[Any]() as runner:
            yield Cluster(runner, needs)
    except RayError as error:
        cause = str(error).strip().rpartition("\n")[2]
        raise OSError(f"a Ray worker failed ({cause})") from error
    finally:
        ray.shutdown()


def task_resources(settings: Settings, nodes: list[Resources]) -> Resources:
    """Unless they are set: one GPU if the cluster has any, and as many cores as leave no GPU idle."""
    gpus = settings.ray.gpus
    if gpus is None:
        gpus = int(settings.device != "cpu" and any(one.get("GPU") for one in nodes))
    if gpus:
        shares = [one.get("CPU", 0) * gpus / one["GPU"] for one in nodes if one.get("GPU")]
    else:
        shares = [one["CPU"] for one in nodes if one.get("CPU")]
    return {"CPU": settings.ray.cpus or max(1, int(min([_USUAL_CPUS, *shares]))), "GPU": gpus}


def _nodes() -> list[dict[str, Any]]:
    return [one for one in ray.nodes() if one["Alive"]]


def _fitting(needs: Resources, resources: Resources) -> int:
    return int(min(resources.get(name, 0) / amount for name, amount in needs.items() if amount))


def _options(needs: Resources) -> dict[str, Any]:
    threads = {"env_vars": {"OMP_NUM_THREADS": str(int(needs["CPU"]))}}
    return {"num_cpus": needs["CPU"], "num_gpus": needs["GPU"], "runtime_env": threads}


def _check(nodes: list[dict[str, Any]], needs: Resources, needed: list[Path]) -> None:
    if not nodes:
        raise SetupError(
            f"no Ray node has {needs['CPU']:g} CPUs and {needs['GPU']:g} GPUs. Add one, or lower ray.cpus or ray.gpus."
        )
    here = ray.util.get_node_ip_address()
    is_private = urlsplit(get_current_settings().api.url or "").hostname in ("127.0.0.1", "localhost")
    if is_private and any(one["NodeManagerAddress"] != here for one in nodes):
        raise SetupError("workers on other machines need a Prefect server that they can reach. Set PREFECT_API_URL.")
    probe = ray.remote(num_cpus=0)(node.complaint)
    answers = [
        probe.options(scheduling_strategy=NodeAffinitySchedulingStrategy(one["NodeID"], soft=True)).remote(
            version("overpaint"), needed
        )
        for one in nodes
    ]
    for one, complaint in zip(nodes, ray.get(answers), strict=True):
        if complaint:
            raise SetupError(f"the Ray node {one['NodeManagerHostname']} {complaint}")
