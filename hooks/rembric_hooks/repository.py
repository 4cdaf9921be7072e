"""Finds the git repository around a folder, and its remotes, from git's files: no program is run there."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from rembric_hooks.limits import MB

SECTION = re.compile(r'\s*\[\s*(?:remote\s+"([^"]*)")?', re.IGNORECASE)
URL_SETTING = re.compile(r'\s*url\s*=\s*(?:"([^"]*)"|([^#;]*))', re.IGNORECASE)
NETWORK_URL = re.compile(r"[a-z][a-z0-9+.-]*://(?:[^/]*@)?([^/:@]+)(?::\d*)?/(.+)", re.IGNORECASE)
SCP_URL = re.compile(r"(?:[^/@]*@)?([^/:@]{2,}):(?!//)(.+)")


@dataclass(frozen=True)
class Repository:
    root: Path
    main_tree: Path  # the same for every worktree
    remotes: tuple[str, ...]  # ``host/path`` or a folder, with origin first


def find_repository(start: Path, home: Path) -> Repository | None:
    """A repository at or above the home folder holds dotfiles, not the project, and is not looked for."""
    for root in (start, *start.parents):
        if root == home:
            break
        if common := _common_folder(root / ".git"):
            main_tree = common.parent if common.name == ".git" else common
            return Repository(root, main_tree, _remotes(_read(common / "config"), main_tree))
    return None


def cloned_from(main_tree: Path) -> str:
    """The remote that the repository began as a copy of; nothing if it began here."""
    log = _read(main_tree / ".git/logs/HEAD") or _read(main_tree / "logs/HEAD")
    url = log.partition("\n")[0].partition("\tclone: from ")[2]
    return url and remote_key(url, main_tree)


def remote_key(url: str, relative_to: Path) -> str:
    """One spelling for every way to write a remote: no scheme, credentials, port or ``.git``."""
    if match := NETWORK_URL.fullmatch(url) or SCP_URL.fullmatch(url):
        path = match[2].partition("?")[0].strip("/").removesuffix(".git")
        return f"{match[1]}/{path}".lower()
    folder = Path(os.path.realpath(relative_to / url.removeprefix("file://")))
    return str(folder.parent if folder.name == ".git" else folder)


def _common_folder(dot_git: Path) -> Path | None:
    if os.path.isdir(dot_git):
        return dot_git
    link = _read(dot_git)
    if not link.startswith("gitdir:"):
        return None
    own = dot_git.parent / link.removeprefix("gitdir:").strip()
    return Path(os.path.realpath(own / _read(own / "commondir").strip()))


def _remotes(config: str, main_tree: Path) -> tuple[str, ...]:
    urls: dict[str, str] = {}
    remote = None
    for line in config.splitlines():
        if section := SECTION.match(line):
            remote = section[1]
        elif (
            remote
            and (setting := URL_SETTING.match(line))
            and (url := (setting[1] or setting[2] or "").strip())
        ):
            urls.setdefault(remote, url)
    ordered = sorted(urls, key=lambda name: name != "origin")
    return tuple(dict.fromkeys(remote_key(urls[name], main_tree) for name in ordered))


def _read(path: Path) -> str:
    try:
        if not os.path.isfile(path):
            return ""
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return file.read(MB).replace("\0", "")
    except OSError:
        return ""
