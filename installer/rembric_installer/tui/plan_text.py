"""A plan in words and diffs: an overview, and a section for each host and for our own files."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from textual.content import Content

from rembric_installer.diff import diff_lines
from rembric_installer.display import counted
from rembric_installer.files import Change
from rembric_installer.host_plan import Action
from rembric_installer.plan import Plan
from rembric_installer.results import Result, host_steps, result_of
from rembric_installer.tui.text import (
    BAD,
    GOOD,
    HEADING,
    MUTED,
    WARN,
    joined,
    lines,
    numbered,
    paragraphs,
    signed,
    text,
)

DIFF_STYLES = {"+": GOOD, "-": BAD, "@": MUTED}
SIGNS = {"failed": "fail", "partial": "warn", "unchanged": "skip"}  # any other status is a pass
INTENTS = {"installed": "install", "updated": "update", "uninstalled": "uninstall"}
CONSENT = re.compile(r"(?<=[;:] )--yes\b")  # how the engine says that it needs it


class Section(NamedTuple):
    title: str
    state: Content
    body: Content


def sections(plan: Plan, own: Sequence[Change], *, done: bool) -> list[Section]:
    """The hosts' come straight after the overview, in the plan's order."""
    results = [result_of(plan, host) for host in plan.hosts]
    listed = [Section("Overview", Content(), (_outcome if done else _overview)(plan, results))]
    for result in results:
        body = paragraphs(_remarks(plan, result), _diffs(plan, result.changes)) or text("No file changes.")
        listed.append(Section(result.title, state_of(result, done=done), body))
    if plan.runtime or own:
        runtime = _file(plan, "create", str(plan.runtime.folder)) if plan.runtime else ""
        listed.append(Section("Our own files", Content(), paragraphs(runtime, _diffs(plan, own))))
    return listed


def state_of(result: Result, *, done: bool) -> Content:
    if not done and result.status in INTENTS:
        return text(f"○ {INTENTS[result.status]}", "$primary")
    word = "blocked" if result.status == "failed" and not done else result.status
    return signed(SIGNS.get(result.status, "pass"), word)


def problems_of(plan: Plan) -> list[str]:
    return [problem for host in plan.hosts for problem in result_of(plan, host).problems]


def worded(message: object) -> str:
    return CONSENT.sub("pressing o", str(message))


def _overview(plan: Plan, results: list[Result]) -> Content:
    changes = {change.path: change for result in results for change in result.changes}
    if changes:
        lead = f"{counted(len(changes), 'file')} will change; ↓ shows the diffs."
    else:
        lead = "No host's files will change." if plan.has_work else "There is nothing to change."
    worst_first = sorted(results, key=lambda each: not each.problems)
    remarks = (_under(each, _remarks(plan, each)) for each in worst_first)
    files = (
        lines(text(verb.title(), HEADING), *(plan.machine.short(each.path) for each in group))
        for verb, group in groupby(sorted(changes.values(), key=_importance), lambda each: each.verb)
    )
    return paragraphs(text(lead, "bold"), *(text(note, WARN) for note in plan.notes), *remarks, *files)


def _outcome(plan: Plan, results: list[Result]) -> Content:
    lead = signed("pass", "Done.") if plan.succeeds else signed("fail", "Not everything could be done.")
    failures = (_under(each, _remarks(plan, each)) for each in results if each.problems)
    store = plan.settings.store_path(plan.machine.folders)
    stays = plan.request.action is Action.UNINSTALL and store.exists()
    return paragraphs(
        lead.stylize("bold"),
        *failures,
        numbered("Left for you to do", host_steps(plan)),
        *(text(note, WARN) for note in plan.notes),
        f"Your memories stay in {plan.machine.short(store)}." if stays else "",
        "" if plan.hosts or plan.receipt.installed else "No host is set up yet: do that under Hosts (1).",
    )


def _remarks(plan: Plan, result: Result) -> Content:
    return lines(
        *(signed("fail", plan.machine.short(worded(problem))) for problem in result.problems),
        *(text(plan.machine.short(worded(note)), WARN) for note in result.notes),
    )


def _under(result: Result, remarks: Content) -> Content:
    return lines(text(result.title, HEADING), remarks) if remarks else remarks


def _diffs(plan: Plan, changes: Sequence[Change]) -> Content:
    return paragraphs(
        *(
            lines(
                _file(plan, change.verb, change.path).stylize("bold"),
                *(text(line, DIFF_STYLES[line[0]]) for line in diff_lines(change)),
            )
            for change in sorted(changes, key=_importance)
        )
    )


def _importance(change: Change) -> tuple[bool, str, bool, str]:
    """Edits to the user's files come first, and the commands' prose last."""
    return change.verb != "edit", change.verb, change.path.endswith(".md"), change.path


def _file(plan: Plan, verb: str, path: str) -> Content:
    return joined(text(f"{verb:7}", MUTED), plan.machine.short(path))
