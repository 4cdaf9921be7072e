"""The settings and policies that switch us off in a host, as ``manifests/hosts/silencers/`` states them.

``docs/troubleshooting.md`` describes the keys.
"""

import tomllib
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cache
from typing import Any, NamedTuple

from rembric_hooks.events import Json
from rembric_hooks.runtime import MANIFESTS
from rembric_installer.doctor.case import Case, UnreadableError, installer_command
from rembric_installer.doctor.findings import Finding, Repair
from rembric_installer.edit import same
from rembric_installer.host_plan import Action
from rembric_installer.hosts.manifest import Host
from rembric_installer.hosts.places import Places, fill
from rembric_installer.hosts.wanted import syntax_of
from rembric_installer.merge import lookup

# What these record and inject, we would record and inject a second time.
MEMORY_TOOLS = ("claude-mem", "supermemory", "mem0", "mempalace", "hindsight", "engram", "agentmemory")


class Hit(NamedTuple):
    finding: Finding
    place: tuple[str, str]  # the file, and the dotted keys


@cache
def _stated(host: str) -> Json:
    path = MANIFESTS / "hosts" / "silencers" / f"{host}.toml"
    return tomllib.loads(path.read_text(encoding="utf-8")) if path.exists() else {}


class Silencers:
    """For one home of a host."""

    def __init__(self, case: Case, host: Host, home: Places) -> None:
        self._case, self._host, self._stated = case, host, _stated(host.name)
        places = host.manifest["places"] | self._stated.get("places", {})
        context = home.context | {"system": case.system, "project": case.root}
        self._places = Places(Host(host.name, {"places": places}), case.machine, context)
        ours = record.files if (record := case.receipt.hosts.get(host.name)) else {}
        self._groups = {
            name: {
                path: syntax_of(group, path)
                for path in self._places.existing(group["paths"])
                if not (group.get("but_ours") and path in ours)
            }
            for name, group in self._stated.get("files", {}).items()
        }

    def configs(self) -> dict[str, tuple[str, bool]]:
        """Each file that the rules read: its syntax, and whether the host fails us if it cannot parse it."""
        groups = sorted(self._groups, key=self._is_vital)
        return {
            path: (syntax, self._is_vital(name))
            for name in groups
            for path, syntax in self._groups[name].items()
        }

    def profiles(self) -> list[tuple[str, str]]:
        """The homes that the user can switch to, each with the variable that would name it."""
        stated = self._stated.get("profiles", {"paths": []})
        return [(home, stated["variable"]) for home in self._places.existing(stated["paths"])]

    def has_marketplace_plugin(self) -> bool:
        """Whether the host itself installed our plugin, and has it on."""
        signs = self._stated.get("marketplace")
        if signs is None or ("paths" in signs and not self._places.existing(signs["paths"])):
            return False
        return "in" not in signs or bool(self._match(signs))

    def hits(self) -> Iterator[Hit]:
        for rule in self._stated.get("rules", ()):
            if (path := self._match(rule)) and not ("unless" in rule and self._match(rule | rule["unless"])):
                yield self._hit(rule, path)
        for section in self._stated.get("neighbours", ()):
            for path, value in self._values(section):
                for tool in MEMORY_TOOLS:
                    if _holds(value, [f"*{tool}*"]):
                        summary = f"{tool} is on as well ({self._case.shown(path)}), so the agent hears both"
                        fix = f"if you want one memory, remove {tool} from {self._host.title}"
                        yield Hit(Finding("other-memory", self._host.name, "warn", summary, fix), ("", ""))

    def _is_vital(self, group: str) -> bool:
        return bool(self._stated["files"][group].get("vital"))

    def _match(self, rule: Json) -> str | None:
        """The file that meets the condition. Of single values the strongest counts; lists add up."""
        values = [each for each in self._values(rule) if each[1] or not rule.get("empty_allows")]
        if "holds" in rule:
            return next((path for path, value in values if _holds(value, rule["holds"])), None)
        if not values:
            return None
        path, strongest = values[-1]
        if "is" in rule:
            return path if any(same(strongest, each) for each in rule["is"]) else None
        return None if any(_holds(value, rule["lacks"]) for _, value in values) else path

    def _values(self, rule: Json) -> list[tuple[str, Any]]:
        """What each file that has the rule's keys says there, the weakest file first."""
        found = []
        for path, syntax in (each for name in rule["in"] for each in self._groups[name].items()):
            with suppress(UnreadableError):
                if (value := lookup(self._case.config(path, syntax), rule["keys"])) is not None:
                    found.append((path, value))
        return found

    def _hit(self, rule: Json, path: str) -> Hit:
        keys = ".".join(rule["keys"])
        words = {"file": self._case.shown(path), "keys": keys}
        if "fix" in rule:
            fix, repair = fill(rule["fix"], words), None
        else:
            fix, repair = installer_command("--host", self._host.name, "--update"), Repair(Action.UPDATE)
        summary = f"{rule['says']} ({f'{keys} in ' * bool(keys)}{words['file']})"
        finding = Finding(rule["id"], self._host.name, rule.get("status", "fail"), summary, fix, repair)
        return Hit(finding, (path, keys))


def _holds(value: Any, patterns: list[str]) -> bool:
    """Whether any key or string inside matches, leaving out what is switched off."""
    if isinstance(value, dict):
        on = {key: item for key, item in value.items() if not _is_off(item)}
        return _holds([*on, *on.values()], patterns)
    if isinstance(value, list):
        return any(_holds(item, patterns) for item in value)
    return isinstance(value, str) and any(fnmatchcase(value, pattern) for pattern in patterns)


def _is_off(value: Any) -> bool:
    return value is False or lookup(value, ["enabled"]) is False
