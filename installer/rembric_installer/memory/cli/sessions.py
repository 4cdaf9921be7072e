"""import-sessions."""

import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rembric_hooks.errors import RembricError, UsageError
from rembric_hooks.events import Json
from rembric_hooks.project import NO_PROJECT, Project
from rembric_installer.display import counted, local_time
from rembric_installer.hosts.manifest import hosts_named
from rembric_installer.memory import history
from rembric_installer.memory.cli.output import Outcome, ask, can_ask, table, tell
from rembric_installer.memory.past import HOSTS
from rembric_installer.memory.past.base import Unreadable
from rembric_installer.memory.workspace import Workspace, require_on

FAULTS_SHOWN = 10


def run(workspace: Workspace, project: Project, arguments: Namespace) -> Outcome:
    survey = history.survey(workspace, _hosts(workspace, arguments.host), arguments.since)
    keys = _choose(workspace, survey, project, arguments)
    chosen = [found for key in keys for found in survey.by_project[key]]
    report = history.Report(sessions=len(chosen))
    if arguments.dry_run:
        text = f"{_listing(survey, keys)}\nDry run: {counted(len(chosen), 'session')} found, nothing stored."
    else:
        with _progress(len(chosen), shown=sys.stderr.isatty() and not arguments.json) as advance:
            report = history.import_sessions(workspace, chosen, survey.since, advance)
        text = (
            f"Imported {counted(report.turns, 'new turn')} from {counted(report.sessions, 'session')} "
            f"in {counted(len(keys), 'project')}."
        )
    unreadable = survey.unreadable + report.unreadable
    others = sum(map(len, survey.by_project.values())) - len(chosen)
    remarks = (
        (others, "in other projects: choose them with --project or --all"),
        (survey.off, "left out, since memory is off there"),
        (report.damaged, "with damaged or half-written rows, which were skipped"),
    )
    lines = [text, *(f"{counted(n, 'session')} {why}." for n, why in remarks if n), *_faults(unreadable)]
    data: Json = {
        "dry_run": arguments.dry_run,
        "projects": [{"project": key, "sessions": len(survey.by_project[key])} for key in keys],
        "sessions": report.sessions,
        "turns": report.turns,
        "other_sessions": others,
        "off": survey.off,
        "damaged": report.damaged,
        "skipped": [{"path": str(each.path), "reason": each.reason} for each in unreadable],
    }
    return Outcome(data, "\n".join(lines).strip())


def _hosts(workspace: Workspace, options: list[str]) -> list[str]:
    names = [name for option in options for name in option.split(",")]
    if not names or "all" in names:
        return list(HOSTS)
    hosts = [host.name for host in hosts_named(names, workspace.machine.platform)]
    for host in set(hosts) - set(HOSTS):
        raise UsageError(f"the sessions of {host} cannot be read; choose from {', '.join(HOSTS)}")
    return hosts


def _choose(
    workspace: Workspace, survey: history.Survey, project: Project, arguments: Namespace
) -> list[str]:
    keys = list(survey.by_project)
    if not arguments.project:
        at_home = project.key == NO_PROJECT.key
        if arguments.all or not keys or (at_home and (arguments.yes or arguments.dry_run)):
            return keys
        if can_ask(arguments) and not arguments.dry_run:
            tell(_listing(survey, keys))
            return _picked(keys, ask("Import which? Give numbers, such as 1 3, or all; nothing for none:"))
        if at_home:
            raise RembricError("this folder is no project; choose with --project NAME, or take --all")
    require_on(project)
    own = {project.key, workspace.keys_by_id().get(workspace.stored_id(project))}
    return [key for key in keys if key in own]


def _picked(keys: list[str], answer: str) -> list[str]:
    numbered = {str(number): key for number, key in enumerate(keys, 1)}
    words = dict.fromkeys(answer.replace(",", " ").split())
    if "all" in words:
        return keys
    for word in words.keys() - numbered.keys():
        raise UsageError(f"{word} is not in the list; nothing was imported")
    return [numbered[word] for word in words]


def _listing(survey: history.Survey, keys: list[str]) -> str:
    rows: list[tuple[str, ...]] = []
    for number, key in enumerate(keys, 1):
        found = survey.by_project[key]
        hosts, last = ", ".join(sorted({each.host for each in found})), found[0].session.changed_at
        rows.append((str(number), key, counted(len(found), "session"), f"last {local_time(last)}", hosts))
    return table(rows)


def _faults(unreadable: list[Unreadable]) -> list[str]:
    heading = [f"Skipped {counted(len(unreadable), 'transcript')}:"] if unreadable else []
    more = ["  …; --json lists them all"] if len(unreadable) > FAULTS_SHOWN else []
    return [*heading, *(f"  {each.path}: {each.reason}" for each in unreadable[:FAULTS_SHOWN]), *more]


@contextmanager
def _progress(total: int, *, shown: bool) -> Iterator[Callable[[history.Found], None]]:
    if not (shown and total):
        yield lambda found: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True)) as progress:
        task = progress.add_task("Sessions", total=total)
        yield lambda found: progress.advance(task)
