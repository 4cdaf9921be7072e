"""Fills in a manifest's ``<placeholders>``: variables in capitals, and named places."""

import glob
import os
import re
from collections.abc import Callable, Mapping
from itertools import product
from typing import Any

from rembric_hooks.events import Json
from rembric_installer.hosts import hermes, openclaw
from rembric_installer.hosts.manifest import Host
from rembric_installer.machine import Machine

PLACEHOLDER = re.compile(r"<(\w+)>")
BASE_VARIABLES = ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "APPDATA", "LOCALAPPDATA")

# The variables that say where one installation of a host keeps its files.
Context = dict[str, str]

# For hosts that choose their folder by more than variables.
QUIRKS: dict[str, Callable[["Places"], Context]] = {"hermes": hermes.context, "openclaw": openclaw.context}


def fill(template: Any, values: Mapping[str, Any]) -> Any:
    """A string that is one placeholder takes the value's type. Values are never filled in themselves."""
    if isinstance(template, dict):
        return {key: fill(value, values) for key, value in template.items()}
    if isinstance(template, list):
        return [fill(item, values) for item in template]
    if not isinstance(template, str):
        return template
    if whole := PLACEHOLDER.fullmatch(template):
        return values.get(whole[1], template)
    return PLACEHOLDER.sub(lambda match: str(values.get(match[1], match[0])), template)


class Places:
    """A place is any number of paths: none if it does not apply here, several for variants and profiles."""

    def __init__(self, host: Host, machine: Machine, context: Context) -> None:
        self.context = context
        self.user_home = str(machine.home)
        self.paths = {name: [self._tilde(value)] for name, value in context.items()}
        self.paths |= {"data": [str(machine.folders.data)], "user_home": [self.user_home]}
        for name, rule in (_base_places(machine.platform) | host.manifest["places"]).items():
            self.paths[name] = self._place(rule)

    @property
    def home(self) -> str:
        return self.paths["home"][0]

    def values(self) -> dict[str, str]:
        return {name: paths[0] for name, paths in self.paths.items() if paths}

    def expand(self, templates: str | list[str], **more: str) -> list[str]:
        return [os.path.abspath(path) for path in self._filled(templates, str, more)]

    def existing(self, templates: list[str], **more: str) -> list[str]:
        """Here the templates may hold wildcards."""
        patterns = self._filled(templates, glob.escape, more)
        patterns = [os.path.abspath(each) + os.sep * each.endswith("/") for each in patterns]
        return [os.path.abspath(path) for pattern in patterns for path in sorted(glob.glob(pattern))]

    def _filled(self, templates: str | list[str], escape: Callable[[str], str], more: Json) -> list[str]:
        known = self.paths | {name: [value] for name, value in more.items()}
        filled = []
        for template in [templates] if isinstance(templates, str) else templates:
            template = "<user_home>" + template[1:] if template.startswith("~") else template
            names = PLACEHOLDER.findall(template)
            for choice in product(*(known.get(name, ()) for name in names)):
                filled.append(fill(template, dict(zip(names, map(escape, choice), strict=True))))
        return filled

    def _place(self, rule: Json | list[str]) -> list[str]:
        if isinstance(rule, list):
            return self.expand(rule)[:1]
        found = self.existing(rule.get("each", [])) + self.existing(rule.get("first", []))[:1]
        return found or self.expand(rule.get("otherwise", []))[:1]

    def _tilde(self, value: str) -> str:
        return self.user_home + value[1:] if value.partition("/")[0] == "~" else value


def current_places(host: Host, machine: Machine) -> Places:
    """Where the host would look if it were started from this environment."""
    mentioned = PLACEHOLDER.findall(repr([host.manifest["places"], host.manifest["detect"]]))
    context = {
        name: value
        for name in (*BASE_VARIABLES, *mentioned)
        if name.isupper() and (value := machine.environ.get(name, "").strip())
        if not name.startswith("XDG_") or os.path.isabs(value)
    }
    places = Places(host, machine, context)
    if host.name in QUIRKS:
        places = Places(host, machine, QUIRKS[host.name](places))
    # The receipt keeps the context, so a relative folder must not depend on where the next run starts.
    for name, value in places.context.items():
        if not value.startswith("~") and os.path.abspath(value) in places.values().values():
            places.context[name] = os.path.abspath(value)
    return places


def _base_places(platform: str) -> Json:
    app_config = {"win32": ["<APPDATA>", "~/AppData/Roaming"], "darwin": ["~/Library/Application Support"]}
    return {
        "xdg_config": ["<XDG_CONFIG_HOME>", "~/.config"],
        "xdg_data": ["<XDG_DATA_HOME>", "~/.local/share"],
        "app_config": app_config.get(platform, ["<xdg_config>"]),
    }
