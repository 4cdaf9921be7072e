"""Makes a list of changes and the receipt that describes them, all or nothing.

A journal names every step beforehand, and writing the receipt is the last. Whoever next finds the journal,
this process after an error or another after a kill, undoes the steps unless that receipt is in place.
"""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rembric_hooks.folders import Folders
from rembric_installer import backups, files
from rembric_installer.files import Change, digest, naming
from rembric_installer.receipt import Receipt, read_receipt

JOURNAL_VERSION = 1


class StaleError(files.FileError):
    """Someone else wrote a file after we read it."""


class Step(NamedTuple):
    path: str
    target: str  # the file behind any links
    before: str
    after: str
    mode: int
    link: str  # what the path pointed to, if it is a link
    keep: int  # how many backups of it are worth keeping


def journal_path(folders: Folders) -> Path:
    return folders.data / "journal.json"


def commit(folders: Folders, changes: Sequence[Change], receipt: Receipt) -> Receipt:
    """Call it under the installer's lock."""
    made = list(dict.fromkeys(folder for change in changes for folder in files.missing_folders(change.path)))
    known = [folder for folder in receipt.folders if not files.is_gone(folder)]
    receipt = receipt._replace(serial=receipt.serial + 1, folders=tuple(dict.fromkeys([*known, *made])))
    steps = [_step(change, folders) for change in changes]
    journal = {"version": JOURNAL_VERSION, "serial": receipt.serial, "process": os.getpid()}
    try:
        files.write(journal_path(folders), json.dumps(journal | {"made": made, "steps": steps}).encode())
        for folder in made:
            with naming(folder):
                os.makedirs(
                    folder, 0o700 if Path(folder).is_relative_to(folders.data) else 0o777, exist_ok=True
                )
        # All that takes room is written first, so that a full disk stops us before anything has changed.
        staged = [_prepare(folders, change, step) for change, step in zip(changes, steps, strict=True)]
        with naming(folders.receipt):
            staged_receipt = files.stage(folders.receipt, receipt.encode(folders), files.PRIVATE)
        for change, step, new in zip(changes, steps, staged, strict=True):
            _swap(change, step, new)
        with naming(folders.receipt):
            os.replace(staged_receipt, folders.receipt)
    finally:
        recover(folders)
    return receipt


def recover(folders: Folders) -> None:
    """Finish or undo whatever the journal describes. Call it under the installer's lock."""
    content = files.read(journal_path(folders))
    if content is not None:
        try:
            journal = json.loads(content)
            if journal["version"] > JOURNAL_VERSION:
                raise files.FileError(
                    f"{journal_path(folders)}: left by a newer rembric-install; run that one"
                )
            steps = [Step(*step) for step in journal["steps"]]
        except (ValueError, LookupError, TypeError) as error:
            raise files.FileError(
                f"{journal_path(folders)}: damaged; delete it and run this again"
            ) from error
        _settle(folders, steps, journal["serial"], journal["process"], journal["made"])
        files.remove(journal_path(folders))
    for leftover in folders.data.glob(files.staging_path("*.json", "*")):  # of the journal or the receipt
        files.remove(leftover)


def _settle(folders: Folders, steps: list[Step], serial: int, process: int, made: list[str]) -> None:
    receipt = read_receipt(folders) or Receipt()
    for step in steps:
        files.remove(files.staging_path(step.target, process))
    if receipt.serial == serial:
        parents = {str(parent) for step in steps if not step.after for parent in Path(step.path).parents}
        files.remove_if_empty([folder for folder in receipt.folders if folder in parents])
    else:
        for step in reversed(steps):
            _undo(folders, step)
        files.remove_if_empty(made)
    for step in steps:
        records = [host.files[step.path] for host in receipt.hosts.values() if step.path in host.files]
        # A file that is back as it was before we came leaves nothing to rescue.
        restored = (
            not records and step.after and backups.read_backup(folders, step.path, step.after) is not None
        )
        keep = 0 if restored and receipt.serial == serial else step.keep
        backups.prune_backups(folders, step.path, keep, [name for each in records for name in each.backups])


def _step(change: Change, folders: Folders) -> Step:
    path = change.path
    with naming(path):
        files.check_writable(path)
        mode = os.stat(path).st_mode & 0o777 if os.path.exists(path) else change.mode
        link = os.readlink(path) if os.path.islink(path) else ""
    keep = 0 if change.ours is None or Path(path).is_relative_to(folders.data) else backups.KEPT
    return Step(path, _target(change), digest(change.before), digest(change.after), mode, link, keep)


def _target(change: Change) -> str:
    if change.link is None:
        return os.path.realpath(change.path)
    folder, name = os.path.split(change.path)
    return os.path.join(os.path.realpath(folder), name)


def _prepare(folders: Folders, change: Change, step: Step) -> str | None:
    if change.before is not None:
        backups.save_backup(folders, change.path, change.before)
    with naming(change.path):
        if change.link:
            os.symlink(change.link, staged := files.staging_path(step.target, os.getpid()))
            return staged
        return None if change.after is None else files.stage(step.target, change.after, step.mode)


def _swap(change: Change, step: Step, staged: str | None) -> None:
    if _target(change) != step.target or files.read(step.target) != change.before:
        raise StaleError(f"{change.path}: another program keeps changing it; try again when that is done")
    with naming(change.path):
        if staged:
            os.replace(staged, step.target)
        else:
            os.unlink(change.path)


def _undo(folders: Folders, step: Step) -> None:
    """A file that is not as we left it was either never reached, or has been written by its host since."""
    if digest(files.read(step.path)) != step.after:
        return
    if not step.before:
        files.remove(step.target)
    elif step.link and not os.path.islink(step.path):
        files.remove(step.path)
        os.symlink(step.link, step.path)
    elif (content := backups.read_backup(folders, step.path, step.before)) is not None:
        with naming(step.path):  # Not through a link: the target may be one that we put back.
            os.replace(files.stage(step.target, content, step.mode), step.target)
