"""Shows a plan's exact diff, carries it out host by host, and lists what is left to the user."""

from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Footer

from rembric_hooks.errors import RembricError
from rembric_installer.apply import apply_plan
from rembric_installer.display import counted
from rembric_installer.files import Change
from rembric_installer.host_plan import Action, HostPlan, Request
from rembric_installer.hosts.manifest import hosts_named
from rembric_installer.machine import Machine
from rembric_installer.plan import Plan, make_plan, settings_for_install
from rembric_installer.results import host_steps, invites_import, result_of
from rembric_installer.tui.dialogs import Confirm, Page
from rembric_installer.tui.plan_text import CONSENT, Section, problems_of, sections, state_of, worded
from rembric_installer.tui.text import BAD, MUTED, WARN, cell, joined, numbered, paragraphs, text
from rembric_installer.tui.widgets import Browser, Prompt
from rembric_installer.tui.work import WRITING, QuitError, in_thread


class Stage(Enum):
    PLANNING = auto()
    READY = auto()
    BLOCKED = auto()  # there is nothing that could be applied
    APPLYING = auto()
    DONE = auto()


class Review(Page[bool]):
    """``planner`` is told whether it may overwrite. The answer is whether the plan was applied."""

    HELP = (
        "Nothing is written until you apply, and then each host is all or nothing. "
        "In a diff, … stands for words that are not ours, since a config may hold keys."
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "proceed", "Continue", key_display="enter", tooltip="Apply; afterwards, close"),
        Binding("o", "overwrite", "Overwrite", tooltip="Plan to replace what is in the way, or not to"),
        Binding("i", "import", "Import", tooltip="Choose past sessions to import"),
        Binding("space", "page(1)", "Scroll", tooltip="A page down in the diff; b goes up"),
        Binding("b", "page(-1)", show=False),
        Binding("escape", "close", "Back", tooltip="Go back"),
    ]

    def __init__(self, title: str, planner: Callable[[bool], Plan]) -> None:
        super().__init__(title)
        self.stage, self.force = Stage.PLANNING, False
        self.browser = Browser[Section](lambda each: joined(cell(each.title, 14), each.state), _body)
        self.prompt = Prompt(self)
        self._planner = planner
        self._plan: Plan | None = None
        self._own: Sequence[Change] = ()
        self._in_the_way: list[str] = []
        self._past_sessions, self._applied = 0, False

    def compose(self) -> ComposeResult:
        yield self.banner
        yield self.browser
        yield self.prompt
        yield Footer(compact=True)

    def on_mount(self) -> None:
        self._make_plan()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        idle = self.stage not in (Stage.PLANNING, Stage.APPLYING)
        return {
            "proceed": idle,
            "overwrite": idle and bool(self._in_the_way),
            "import": bool(self._past_sessions),
            "close": self.stage is not Stage.APPLYING,
        }.get(action, True)

    def action_proceed(self) -> None:
        if not (self.stage is Stage.READY and self._plan):
            self.action_close()
        elif question := self._question(self._plan):
            self.app.push_screen(question, self._start)
        else:
            self._start(True)

    def action_overwrite(self) -> None:
        self.force = not self.force
        self._make_plan()

    def action_import(self) -> None:
        from rembric_installer.tui.past import PastSessions

        self.app.push_screen(PastSessions())

    def action_page(self, direction: int) -> None:
        reader = self.browser.reader
        reader.scroll_relative(y=direction * (reader.size.height - 1), animate=False)

    def action_close(self) -> None:
        self.dismiss(self._applied)

    def _enter(self, stage: Stage, action: str, remark: Content | None = None) -> None:
        self.stage = stage
        self.prompt.offer(action, remark)
        self.refresh_bindings()

    @work(exclusive=True)
    async def _make_plan(self) -> None:
        self._enter(Stage.PLANNING, "", text("Working out the changes…", MUTED))
        try:
            self._plan = plan = await in_thread(self._planner, self.force)
            self._own = await in_thread(plan.own_changes)
            self.browser.show(await in_thread(sections, plan, self._own, done=False), "Plan")
            problems, ready = problems_of(plan), plan.has_work
        except RembricError as error:
            self.browser.say("No plan", text(worded(error), BAD))
            problems, ready = [str(error)], False
        if self.force:
            remark = text("This overwrites what is in the way; o keeps it.", WARN)
        else:
            self._in_the_way = list(filter(CONSENT.search, problems))
            remark = text("Nothing has been written yet.", MUTED)
            if self._in_the_way:
                remark = text("Something is in the way; o shows how to overwrite it.", WARN)
        self._enter(Stage.READY if ready else Stage.BLOCKED, "apply" if ready else "go back", remark)

    def _question(self, plan: Plan) -> Confirm | None:
        if plan.request.force:
            subjects = (plan.machine.short(CONSENT.split(each)[0].rstrip(";: ")) for each in self._in_the_way)
            return Confirm(
                "Overwrite?",
                paragraphs(*subjects, "What is there now will be replaced, as the diff shows."),
                "Overwrite",
            )
        if plan.request.action is Action.UNINSTALL:
            titles = ", ".join(each.host.title for each in plan.hosts if each.has_work)
            return Confirm(
                "Uninstall?", text(f"This takes ours out of {titles}. Your memories stay."), "Uninstall"
            )
        return None

    def _start(self, agreed: bool | None) -> None:
        if agreed and self._plan:
            self._enter(Stage.APPLYING, "", text("Writing…", MUTED))
            self._applied = True
            self._apply(self._plan)

    @work(group=WRITING)
    async def _apply(self, plan: Plan) -> None:
        app = self.app
        finished: list[HostPlan] = []

        def on_host(host: HostPlan) -> None:
            finished.append(host)
            app.call_from_thread(self._show_progress, plan, finished)
            # A new backend is for every host at once.
            if app.quitting and len(finished) < len(plan.hosts) and not plan.request.connections:
                raise QuitError

        self._show_progress(plan, finished)
        try:
            done = await in_thread(apply_plan, plan, on_host)
            self.browser.show(await in_thread(sections, done, self._own, done=True), "Result", at=0)
        except QuitError:
            done = plan._replace(hosts=finished)
            left = ", ".join(each.host.title for each in plan.hosts[len(finished) :])
            app.parting_words.append(f"Stopped early, and left as they were: {left}.")
        except RembricError as error:
            self.browser.say(
                "Stopped", paragraphs(text(error, BAD), "Each host is either done or as it was.")
            )
            self._enter(Stage.DONE, "go back")
            return
        app.parting_words += problems_of(done)
        app.parting_words += numbered("Left for you to do:", host_steps(done)).plain.splitlines()
        self.force, self._in_the_way = False, list(filter(CONSENT.search, problems_of(done)))
        self._enter(Stage.DONE, "done")
        if invites_import(done):
            self._offer_import()

    def _show_progress(self, plan: Plan, finished: list[HostPlan]) -> None:
        listed = list(self.browser.items)
        states = [state_of(result_of(plan, host), done=True) for host in finished]
        for index, state in enumerate([*states, text("… writing", WARN)][: len(plan.hosts)], 1):
            listed[index] = listed[index]._replace(state=state)
        self.browser.show(listed, f"{len(finished)} of {len(plan.hosts)} done")

    @work
    async def _offer_import(self) -> None:
        from rembric_installer.tui.past import survey

        try:
            found = await in_thread(survey, self.app.machine)
        except RembricError:
            return  # The install stands, and the Memory tab will say what is wrong.
        self._past_sessions = sum(map(len, found.by_project.values()))
        if self._past_sessions and self.stage is Stage.DONE:
            offer = f"Press i to start with your {counted(self._past_sessions, 'past session')} in memory."
            self._enter(Stage.DONE, "done", text(offer, "bold"))


def review_hosts(machine: Machine, action: str, names: list[str]) -> Review:
    hosts = hosts_named(names, machine.platform)

    def planner(force: bool) -> Plan:
        return make_plan(machine, settings_for_install(machine), Request(Action(action), hosts, force))

    return Review(
        f"{action.title()}: {hosts[0].title if len(hosts) == 1 else f'{len(hosts)} hosts'}", planner
    )


def _body(section: Section) -> Content:
    return section.body
