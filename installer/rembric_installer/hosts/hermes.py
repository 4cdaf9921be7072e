"""Hermes keeps the name of its active profile in a file, and that profile is a home of its own."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rembric_installer.hosts.places import Context, Places


def context(places: "Places") -> "Context":
    root = Path(places.home)
    try:
        name = (root / "active_profile").read_text(encoding="utf-8-sig").strip().lower()
    except (OSError, ValueError):
        return places.context
    profile = root / "profiles" / name
    if name in ("", "default", "..") or profile.name != name or not profile.is_dir():
        return places.context
    return places.context | {"HERMES_HOME": str(profile)}
