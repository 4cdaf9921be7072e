"""``settings.toml``: what the user chose. The installer writes it, and people may edit it."""

import tomllib
from dataclasses import dataclass, field, fields, is_dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from rembric_hooks.errors import RembricError
from rembric_hooks.folders import Folders

SETTINGS_VERSION = 1

Section = TypeVar("Section")


class SettingsError(RembricError):
    pass


@dataclass(frozen=True)
class BackendSettings:
    name: str = "local"
    url: str = ""
    token_store: str = ""  # "keychain" or "file"; empty when no token is saved
    token_command: str = ""
    oauth: bool = False
    command: tuple[str, ...] = ()
    env_vars: tuple[str, ...] = ()
    recall_tool: str = ""
    query_argument: str = ""


@dataclass(frozen=True)
class RegistrySettings:
    name: str = "none"
    url: str = ""
    token_store: str = ""
    local: bool = False
    command: tuple[str, ...] = ()
    env_vars: tuple[str, ...] = ()
    publish: bool = False


@dataclass(frozen=True)
class BudgetSettings:
    brief_tokens: int = 500
    prompt_tokens: int = 250


@dataclass(frozen=True)
class NudgeSettings:
    after_tools: int = 12  # 0 switches the nudges off
    every_minutes: int = 20


@dataclass(frozen=True)
class HistorySettings:
    keep_days: int = 0  # 0 keeps recorded turns for good


@dataclass(frozen=True)
class ProjectSettings:
    """``on`` and ``off`` hold folders and repository keys."""

    opt_in: bool = False
    on: tuple[str, ...] = ()
    off: tuple[str, ...] = ()


@dataclass(frozen=True)
class Settings:
    version: int = SETTINGS_VERSION
    store_folder: str = ""
    backend: BackendSettings = field(default_factory=BackendSettings)
    registry: RegistrySettings = field(default_factory=RegistrySettings)
    budget: BudgetSettings = field(default_factory=BudgetSettings)
    nudges: NudgeSettings = field(default_factory=NudgeSettings)
    history: HistorySettings = field(default_factory=HistorySettings)
    projects: ProjectSettings = field(default_factory=ProjectSettings)

    def store_path(self, folders: Folders) -> Path:
        return Path(self.store_folder or folders.data).expanduser() / "memory.sqlite3"


def load_settings(folders: Folders) -> Settings:
    """A missing file gives the defaults. A faulty one is an error: a guess could switch a project on."""
    try:
        table = tomllib.loads(folders.settings.read_text(encoding="utf-8-sig"))
        if isinstance(table.get("version"), int) and table["version"] > SETTINGS_VERSION:
            raise ValueError("written by a newer rembric-install; upgrade this one")
        return _overlay(Settings(), table, "")
    except FileNotFoundError:
        return Settings()
    except (OSError, ValueError) as error:
        raise SettingsError(f"{folders.settings}: {error}") from error


def _overlay(defaults: Section, table: dict[str, Any], prefix: str) -> Section:
    assert is_dataclass(defaults) and not isinstance(defaults, type)
    names = [each.name for each in fields(defaults)]
    for key in table.keys() - names:
        from difflib import get_close_matches

        hints = "".join(f"; did you mean {name}?" for name in get_close_matches(key.lower(), names, 1))
        raise ValueError(f"{prefix}{key} is not a setting{hints}")
    values = {key: _checked(getattr(defaults, key), value, prefix + key) for key, value in table.items()}
    return replace(defaults, **values)


def _checked(default: object, value: Any, name: str) -> object:
    if is_dataclass(default):
        if not isinstance(value, dict):
            raise ValueError(f"{name} must be a table")
        return _overlay(default, value, f"{name}.")
    if isinstance(default, tuple):
        if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
            raise ValueError(f"{name} must be a list of strings")
        return tuple(value)
    if type(value) is not type(default) or (isinstance(value, int) and value < 0):
        wanted = {bool: "true or false", int: "a whole number, 0 or more", str: "a string"}[type(default)]
        raise ValueError(f"{name} must be {wanted}")
    return value
