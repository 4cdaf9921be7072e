"""``--install``, ``--update`` and ``--uninstall``."""

from argparse import Namespace
from pathlib import Path

from rembric_hooks.errors import RembricError, UsageError
from rembric_hooks.settings import Settings
from rembric_installer.apply import apply_plan
from rembric_installer.cli.output import print_json, say
from rembric_installer.cli.report import plan_json, print_host, print_own_changes, print_steps
from rembric_installer.connect.connection import delete_tokens
from rembric_installer.host_plan import Action, Request
from rembric_installer.hosts.manifest import host_names, hosts_named
from rembric_installer.machine import Machine
from rembric_installer.plan import Plan, all_means, make_plan, settings_for_install
from rembric_installer.purge import purge, purgeable


def run(options: Namespace, machine: Machine) -> int:
    settings = settings_for_install(machine)
    request = request_for(options, machine, settings)
    if options.backend or options.registry:
        from rembric_installer.cli.connect import connect

        settings, connections = connect(options, machine, settings)
        request = request._replace(connections=connections)
    return carry_out(make_plan(machine, settings, request), options)


def request_for(options: Namespace, machine: Machine, settings: Settings) -> Request:
    names = [name for name in options.host if name.lower() != "all"]
    named = hosts_named(names, machine.platform)
    project = _repository(machine) if options.scope == "project" else None
    request = Request(Action(options.command), named, options.yes, project)
    if names and names == options.host:
        return request
    hosts = [*named, *(host for host in all_means(machine, settings, request) if host not in named)]
    if not hosts and request.action is Action.INSTALL:
        raise RembricError(
            f"no host was found; to install all the same, name some of {', '.join(host_names())}"
        )
    return request._replace(hosts=hosts)


def carry_out(plan: Plan, options: Namespace) -> int:
    """Apply the plan, or with ``--dry-run`` only show it, and report."""
    doomed = _to_purge(plan, options) if options.purge else []
    own = plan.own_changes()
    if not options.dry_run:
        plan = apply_plan(plan)
    if not plan.succeeds:
        doomed = []
    elif doomed and not options.dry_run:
        plan = plan._replace(notes=[*plan.notes, *delete_tokens(plan.machine)])
        purge(plan.machine.folders, plan.settings)
    if options.json:
        print_json(plan_json(plan, own, options.dry_run) | {"purged": list(map(str, doomed))})
    elif options.dry_run:
        print_own_changes(plan, own)
    for host in plan.hosts:
        print_host(plan, host, options.dry_run, quiet=options.json)
    if not options.json:
        _print_ending(plan, doomed, options.dry_run)
    return 0 if plan.succeeds else 1


def _print_ending(plan: Plan, doomed: list[Path], dry_run: bool) -> None:
    machine = plan.machine
    for each in plan.request.connections:
        chosen = getattr(plan.settings, each.purpose)
        say(f"{each.purpose.title()}: {chosen.name}{chosen.url and f', at {chosen.url}'}", "bold")
    for note in plan.notes:
        say(note, "yellow")
    if not plan.hosts:
        say("No host is set up yet: add --host all." if plan.request.connections else "Nothing is installed.")
    for path in doomed:
        say(f"{'Would delete' if dry_run else 'Deleted'} {machine.short(path)}")
    store = plan.settings.store_path(machine.folders)
    if plan.request.action is Action.UNINSTALL and not doomed and store.exists():
        say(f"Your memories stay in {machine.short(store)}.")
    if dry_run:
        say("\nThis was a dry run: nothing was changed.", "bold")
    else:
        print_steps(plan)


def _to_purge(plan: Plan, options: Namespace) -> list[Path]:
    leaving = {host.name for host in plan.request.hosts}
    if staying := [name for name in plan.receipt.installed if name not in leaving]:
        raise UsageError(f"--purge would take the memories from {', '.join(staying)} too; use --host all")
    doomed = purgeable(plan.machine.folders, plan.settings)
    if doomed and not (options.yes or options.dry_run):
        listing = "".join(f"\n  {path}" for path in doomed)
        raise RembricError(
            f"--purge deletes every memory, for good. Add --yes to uninstall and delete:{listing}"
        )
    return doomed


def _repository(machine: Machine) -> Path:
    from rembric_hooks.repository import find_repository

    if (repository := find_repository(Path.cwd(), machine.home)) is None:
        raise UsageError("--scope project works inside a git repository, and this folder is in none")
    return repository.root
