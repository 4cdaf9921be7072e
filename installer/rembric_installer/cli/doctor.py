"""``--doctor``."""

from argparse import Namespace
from collections import Counter
from collections.abc import Callable

from rembric_hooks.events import Json
from rembric_installer.cli.output import print_json, print_table, say
from rembric_installer.doctor import Finding, examine, fix, overall, report_order
from rembric_installer.hosts.manifest import hosts_named
from rembric_installer.machine import Machine

STYLES = {"pass": "green", "warn": "yellow", "fail": "bold red", "skip": "dim"}


def run(options: Namespace, machine: Machine) -> int:
    hosts = None if "all" in map(str.lower, options.host) else hosts_named(options.host, machine.platform)

    def look() -> list[Finding]:
        return sorted(examine(machine, hosts), key=report_order)

    findings = look()
    mended: list[Finding] = []
    steps: list[str] = []
    if options.fix and any(finding.repair for finding in findings):
        findings, mended, steps = _fix(machine, findings, options.yes, look)
    if options.json:
        report: Json = {"status": overall(findings), "checks": list(map(_json, findings))}
        print_json(report | ({"fixed": list(map(_json, mended)), "steps": steps} if options.fix else {}))
    else:
        _print(findings, mended, steps, offer_fix=not options.fix)
    return int(overall(findings) == "fail")


def _fix(
    machine: Machine, before: list[Finding], overwrite: bool, look: Callable[[], list[Finding]]
) -> tuple[list[Finding], list[Finding], list[str]]:
    """The findings afterwards, those that have gone, and the restarts that are left to the user."""
    plan, after = fix(machine, before, overwrite), look()
    left = {(each.id, each.host, each.status) for each in after}
    mended = [each for each in before if each.repair and (each.id, each.host, each.status) not in left]
    changed = [host.host for host in plan.hosts if host.changes] if plan else []
    return after, mended, [step for host in changed for step in host.manifest["steps"]]


def _json(finding: Finding) -> Json:
    return {
        "id": finding.id,
        "host": finding.host or None,
        "status": finding.status,
        "summary": finding.summary,
        "fix": finding.fix or None,
    }


def _print(findings: list[Finding], mended: list[Finding], steps: list[str], offer_fix: bool) -> None:
    rows = [(each.host or "-", each.id, each.status, each.summary) for each in findings]
    print_table(("Host", "Check", "Result", "Found"), rows, STYLES | {"-": "dim"})
    say()
    for finding in mended:
        say(f"Fixed: {_subject(finding)}", "green")
    for step in steps:
        say(f"  {step}")
    for status in ("warn", "fail"):
        for finding in (each for each in findings if each.status == status):
            say(f"{status}: {_subject(finding)}", STYLES[status])
            say(f"  To fix: {finding.fix}")
    counts = Counter(finding.status for finding in findings)
    say(f"{counts['pass']} passed, {counts['warn']} with a warning, {counts['fail']} failed.", "bold")
    if offer_fix and (fixable := sum(finding.fixable for finding in findings)):
        say(f"`rembric-install --doctor --fix` mends {fixable} of these.")


def _subject(finding: Finding) -> str:
    return f"{finding.host}: {finding.summary}" if finding.host else finding.summary
