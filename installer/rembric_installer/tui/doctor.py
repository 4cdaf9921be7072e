"""The doctor's checks as they come in, and its remedies."""

from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content

from rembric_hooks.errors import RembricError
from rembric_installer.doctor import Finding, examine, fix, plan_fix, report_order
from rembric_installer.doctor.findings import SEVERITY
from rembric_installer.plan import Plan
from rembric_installer.tui.review import Review
from rembric_installer.tui.text import BAD, HEADING, MUTED, cell, joined, lines, paragraphs, signed, text
from rembric_installer.tui.widgets import Browser, Pane
from rembric_installer.tui.work import WRITING, in_thread

TALLIES = {"fail": "failed", "warn": "to look at", "pass": "passed", "skip": "skipped"}


class DoctorPane(Pane):
    HELP = "Runs each host's hook and MCP server for real, and changes nothing until you ask for a fix."
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("f", "fix", "Fix", tooltip="Apply this remedy; a change to a host's files is reviewed first"),
        Binding("F", "fix_all", "Fix all", tooltip="Apply every remedy that overwrites nothing of yours"),
        Binding("r", "reload", "Check again", tooltip="Run the checks again"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.findings = Browser[Finding](_row, _detail)
        self._checking = False

    def compose(self) -> ComposeResult:
        yield self.findings

    def enter(self) -> None:
        """A run that is under way goes on."""
        self.screen.set_focus(self.findings.rows)
        if not self._checking:
            self.reload()

    @work(exclusive=True)
    async def reload(self) -> None:
        found: list[Finding] = []
        self._checking = True
        self.findings.say("Checking…", text(self.HELP, MUTED))
        try:
            checks = await in_thread(examine, self.app.machine)
            while finding := await in_thread(next, checks, None):
                found.append(finding)
                self._show(found)
        except RembricError as error:
            self._checking = False
            self.findings.say("Stopped", text(error, BAD))
            return
        self._checking = False
        self._show(found)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        """None greys a key out."""
        if action == "fix":
            return bool(self.findings.current and self.findings.current.repair) or None
        return action != "fix_all" or any(each.fixable for each in self.findings.items) or None

    def on_option_list_option_highlighted(self) -> None:
        self.refresh_bindings()

    def action_fix(self) -> None:
        if finding := self.findings.current:
            self._fix([finding], overwrite=not finding.fixable)

    def action_fix_all(self) -> None:
        self._fix([each for each in self.findings.items if each.fixable], overwrite=False)

    @work(group=WRITING)
    async def _fix(self, findings: list[Finding], *, overwrite: bool) -> None:
        machine = self.app.machine
        direct = [each for each in findings if each.repair and not each.repair.action]

        def planner(force: bool) -> Plan:
            plan = plan_fix(machine, findings, overwrite or force)
            assert plan, "a repair with an action has a plan"
            return plan

        try:
            await in_thread(fix, machine, direct)
        except RembricError as error:
            self.app.tell(error, failed=True)
        if direct == findings:
            self.reload()
        else:
            self.app.push_screen(Review("Fix", planner), self.returned)

    def _show(self, found: list[Finding]) -> None:
        """The worst come first. A cursor that has been moved stays on its check."""
        ordered = sorted(found, key=lambda each: (SEVERITY.index(each.status), report_order(each)))
        statuses, current = [each.status for each in found], self.findings.current
        tallies = ", ".join(
            f"{statuses.count(name)} {word}" for name, word in TALLIES.items() if name in statuses
        )
        at = ordered.index(current) if current and self.findings.rows.highlighted else 0
        self.findings.show(ordered, f"Checking… {tallies}" if self._checking else tallies, at=at)


def _row(finding: Finding) -> Content:
    subject = cell(finding.host or "ours", 8, MUTED)
    return joined(signed(finding.status, ""), subject, cell(finding.summary))


def _detail(finding: Finding) -> Content:
    offer = (
        "Press f to apply it." if finding.fixable else "Press f to see it; it overwrites a change of yours."
    )
    remedy = lines(
        joined(text("Remedy: ", HEADING), finding.fix), text(offer, "bold") if finding.repair else ""
    )
    subject = signed(finding.status, f"{finding.host or 'ours'}: {finding.id}").stylize("bold")
    return paragraphs(lines(subject, finding.summary), remedy if finding.fix else "")
