"""Writes ``settings.toml``, keeping whatever people have written in it."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from rembric_hooks.folders import Folders
from rembric_hooks.settings import SETTINGS_VERSION, Settings
from rembric_installer import files
from rembric_installer.locking import locked

Updates = Mapping[tuple[str, ...], Any]


def update_settings(folders: Folders, updates: Updates) -> None:
    """Set each value at its path of keys; None takes the key away."""
    with locked(folders.config / "settings.lock"):
        change = settings_change(folders, updates)
        if change.after is not None and change.after != change.before:
            files.check_writable(change.path)
            files.write(change.path, change.after)


def settings_change(folders: Folders, updates: Updates) -> files.Change:
    from rembric_installer.edit import Delete, Put, parse

    before = files.read(folders.settings)
    document = parse(before or b"", "toml", str(folders.settings))
    values = {("version",): document.data.get("version", SETTINGS_VERSION), **updates}
    edited = document.edit(
        Delete(keys) if value is None else Put(keys, value) for keys, value in values.items()
    )
    return files.Change(str(folders.settings), before, edited.content, ours=repr(values))


def differences(old: Settings, new: Settings) -> Updates:
    """The updates that turn one into the other."""
    before = _flat(asdict(old))
    return {keys: value for keys, value in _flat(asdict(new)).items() if before[keys] != value}


def _flat(table: dict[str, Any]) -> dict[tuple[str, ...], Any]:
    flat: dict[tuple[str, ...], Any] = {}
    for key, value in table.items():
        inner = _flat(value) if isinstance(value, dict) else {(): value}
        flat |= {(key, *keys): each for keys, each in inner.items()}
    return flat
