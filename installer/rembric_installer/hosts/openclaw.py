"""OpenClaw's profile named ``default`` is the usual folder, not ``.openclaw-default``."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rembric_installer.hosts.places import Context, Places


def context(places: "Places") -> "Context":
    return {
        name: value
        for name, value in places.context.items()
        if (name, value.lower()) != ("OPENCLAW_PROFILE", "default")
    }
