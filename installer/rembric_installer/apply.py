"""Carries a plan out, one host at a time and each all or nothing."""

import shutil
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from rembric_hooks.errors import RembricError
from rembric_hooks.folders import Folders
from rembric_installer import files
from rembric_installer.connect.connection import save_tokens
from rembric_installer.host_plan import Action, HostPlan, plan_host
from rembric_installer.locking import locked
from rembric_installer.plan import Plan, load_receipt, make_plan
from rembric_installer.receipt import Receipt, copies_differ, mend_copies, receipt_paths
from rembric_installer.runtime import build_runtime, prune_runtimes, runtimes_folder
from rembric_installer.settings_file import update_settings
from rembric_installer.transaction import StaleError, commit, journal_path, recover

ATTEMPTS = 5  # at a file that its host writes while we do


def apply_plan(plan: Plan, on_host: Callable[[HostPlan], None] = lambda _: None) -> Plan:
    """Returns the plan as it was carried out, which differs if a file changed meanwhile or a host failed."""
    folders = plan.machine.folders
    if not plan.has_work and not _unfinished(plan):
        for host in plan.hosts:
            on_host(host)
        return plan
    made = tuple(files.missing_folders(folders.receipt))
    with ExitStack() as once_unlocked, locked(_lock_path(folders)):
        interrupted = journal_path(folders).exists()
        recover(folders)
        if interrupted or load_receipt(plan.machine, plan.settings) != plan.receipt:
            plan = make_plan(plan.machine, plan.settings, plan.request)._replace(updates=plan.updates)
        notes = [*plan.notes, *_drained(plan)]
        try:
            receipt = _prepare(plan, plan.receipt._replace(folders=(*plan.receipt.folders, *made)))
            done = []
            for host in plan.hosts:
                host, receipt = _apply_host(plan, host, receipt)
                done.append(host)
                on_host(host)
        finally:
            once_unlocked.callback(files.remove_if_empty, _tidy(plan, made))
    for connection in plan.request.connections:
        from rembric_installer.connect.aftermath import settle

        notes += settle(plan.machine, connection)
    return plan._replace(hosts=done, receipt=receipt, notes=notes)


def _drained(plan: Plan) -> list[str]:
    """Nothing sends a server's queue once its last host has gone, or another backend is in force."""
    staying = set(plan.receipt.installed) - {plan.request.key(host.host) for host in plan.hosts}
    last_out = plan.request.action is Action.UNINSTALL and not staying
    if not (last_out or plan.updates.keys() & {("backend", "name"), ("backend", "url")}):
        return []
    from rembric_installer.connect.aftermath import drain

    return drain(plan.machine)


def _unfinished(plan: Plan) -> bool:
    """Whether a run that was killed, or a lost receipt, left something for this one to do."""
    folders = plan.machine.folders
    last_out = plan.request.action is Action.UNINSTALL and not plan.receipt.hosts
    return (
        journal_path(folders).exists()
        or copies_differ(folders)
        or (last_out and _lock_path(folders).exists())
    )


def _prepare(plan: Plan, receipt: Receipt) -> Receipt:
    """The runtime comes before the settings, which may name a backend that only it can serve."""
    folders = plan.machine.folders
    if runtime := plan.runtime:
        if not runtime.is_intact():
            build_runtime(runtime)
        # The one before stays, for the MCP servers of sessions that are open now.
        runtimes = tuple(dict.fromkeys((runtime.folder.name, *receipt.runtimes)))[:2]
        receipt = commit(folders, plan.launchers, receipt._replace(runtimes=runtimes))
        for launcher in plan.launchers:
            Path(launcher.path).chmod(launcher.mode)
    updates = {**plan.updates, **save_tokens(plan.machine, plan.request.connections)}
    if updates:
        update_settings(folders, updates)
    if plan.runtime or updates:
        _stop_workers(folders)
        prune_runtimes(folders, receipt.runtimes)
    return receipt


def _apply_host(plan: Plan, host: HostPlan, receipt: Receipt) -> tuple[HostPlan, Receipt]:
    for attempt in reversed(range(ATTEMPTS)):
        if not host.has_work:
            break
        try:
            after = receipt.with_host(plan.request.key(host.host), host.record)
            return host, commit(plan.machine.folders, host.changes, after)
        except RembricError as error:
            if not (isinstance(error, StaleError) and attempt):
                return host.failing(error), receipt
            host = plan_host(plan.machine, plan.settings, plan.request, receipt, host.host)
    return host, receipt


def _tidy(plan: Plan, made: tuple[str, ...]) -> list[str]:
    """With the last host go the runtime and the receipt. Returns the folders that only the lock may hold."""
    folders, receipt = plan.machine.folders, load_receipt(plan.machine, plan.settings)
    if journal_path(folders).exists():
        return []
    if receipt.hosts:
        mend_copies(folders, receipt)
    if receipt.installed:
        return []
    shutil.rmtree(folders.launchers, ignore_errors=True)
    _stop_workers(folders)
    shutil.rmtree(runtimes_folder(folders), ignore_errors=True)
    if receipt.hosts:
        return []
    ours = [*receipt.folders, *made, str(folders.data), str(folders.state)]
    files.remove_if_empty(ours)
    for path in reversed(receipt_paths(folders)):
        files.remove(path)
    with suppress(PermissionError):  # Windows deletes no open file. There the lock goes as it is released.
        files.remove(_lock_path(folders))
    return ours


def _lock_path(folders: Folders) -> Path:
    return folders.data / "install.lock"


def _stop_workers(folders: Folders) -> None:
    from rembric_hooks.lifecycle import stop_workers

    stop_workers(folders)
