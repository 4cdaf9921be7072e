"""Starts a prepared server with Docker Compose, and waits until it is healthy."""

import shutil
import time
from collections.abc import Mapping
from contextlib import closing, suppress

from rembric_hooks.backends.rembric.api import verify
from rembric_hooks.errors import RembricError
from rembric_hooks.network import Network
from rembric_hooks.responses import NetworkError
from rembric_installer.connect.programs import run_program
from rembric_installer.connect.server import TOKEN, ServerPlan
from rembric_installer.connect.server_status import remember_server

HEALTH_SECONDS = 90.0
POLL_SECONDS = 0.5


def start_server(plan: ServerPlan, pull: bool = False) -> str:
    """Returns the server's version. Downloading the image, at first or with ``pull``, can take minutes."""
    # Compose would let a variable of the shell's win over .env.
    environ = {name: value for name, value in plan.machine.environ.items() if not name.startswith("REMBRIC_")}
    compose = _compose(environ)
    try:
        if pull:
            run_program("docker compose pull", [*compose, "pull"], environ, plan.folder)
        run_program("docker compose up", [*compose, "up", "-d"], environ, plan.folder)
    except RembricError as error:
        raise RembricError(str(error).replace(plan.token, "…")) from None
    _wait_for_health(plan)
    version = verify(plan.url, plan.token, {})
    remember_server(plan.machine.folders, plan.folder, plan.url, version)
    return version


def _compose(environ: Mapping[str, str]) -> list[str]:
    for name, *words in (("docker", "compose"), ("docker-compose",)):
        if program := shutil.which(name, path=environ.get("PATH", "")):
            with suppress(RembricError):
                run_program(name, [program, *words, "version"], environ)
                return [program, *words]
    raise RembricError("the files are ready, but Docker Compose was not found; install it and run this again")


def _wait_for_health(plan: ServerPlan) -> None:
    deadline = time.monotonic() + HEALTH_SECONDS
    with closing(Network(private_http=True)) as network:
        while True:
            try:
                reply = network.request("GET", f"{plan.url}/healthz", environ={}, seconds=5, token=plan.token)
            except NetworkError as error:
                cause = str(error)
            else:
                if reply.status == 200:
                    return
                if reply.status == 401:  # Ten of these lock the user's address out.
                    raise RembricError(
                        f"{plan.url} refuses the {TOKEN} in .env; its data may have been made with another"
                    )
                cause = f"HTTP {reply.status}"
            if time.monotonic() > deadline:
                raise RembricError(
                    f"the server was not healthy after {HEALTH_SECONDS:.0f} s ({cause}); "
                    f"run `docker compose logs` in {plan.folder}"
                )
            time.sleep(POLL_SECONDS)
