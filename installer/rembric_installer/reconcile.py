"""Plans one file: the change to make, if any, and what the receipt should say afterwards."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from rembric_hooks.folders import Folders
from rembric_installer import files
from rembric_installer.backups import read_backup
from rembric_installer.files import Change, digest
from rembric_installer.receipt import FileRecord
from rembric_installer.wants import Conflict, Entry, WholeFile

if TYPE_CHECKING:
    from rembric_installer.edit import Document, Format
    from rembric_installer.merge import Merge

PUBLIC = 0o644
BLANKS = {"toml": b"", "yaml": b""}


class Outcome(NamedTuple):
    change: Change | None
    record: FileRecord | None
    conflicts: Sequence[Conflict] = ()


def parsed(path: str, content: bytes | None, syntax: str, record: FileRecord | None = None) -> "Document":
    from rembric_installer.edit import parse

    if content is None:
        content = BLANKS.get(syntax, b"{}\n")
    return parse(content, cast("Format", syntax), path, dict(record.hints) if record else None)


class Reconciler(NamedTuple):
    folders: Folders
    force: bool
    siblings: Sequence[Entry]
    config_mode: int = files.PRIVATE  # hosts go on to keep keys in their configs

    def whole(self, path: str, want: WholeFile | None, old: FileRecord | None) -> Outcome:
        before = files.read(path)
        as_written = old is not None and old.written == digest(before)
        after = want.content if want else self._original(path, old)
        if before == after:
            kept = (old or FileRecord(original=""))._replace(written=digest(after))
            return Outcome(None, kept if want and (old or after) else None)
        foreign = before is not None and not as_written
        if old is None and path.startswith(f"{self.folders.data}{os.sep}"):
            old = FileRecord(original="")
        elif foreign and not self.force:
            in_the_way = not (old and want and old.written == digest(after))
            return Outcome(None, old, [Conflict(path, "", old is not None, in_the_way)])
        # What someone else's link points to is not ours to write, so the link itself gives way.
        link = os.readlink(path) if old is None and os.path.islink(path) else ""
        record = (old or _first_record(path, before)._replace(link=link))._replace(written=digest(after))
        restoring = want is None and after is not None
        ours = ((want and want.content) or b"").decode(errors="replace") if foreign or restoring else None
        change = Change(path, before, after, record.mode if restoring else PUBLIC, ours)
        if link:
            change = change._replace(link="")
        elif not want and (target := _behind(path, record.link)) is not None:
            change = change._replace(after=target, link=record.link)
        return Outcome(change, record if want else None)

    def shared(self, path: str, wanted: Sequence[Entry], old: FileRecord | None) -> Outcome:
        before, settled = files.read(path), digest(ascii(wanted).encode())
        if before is None and not wanted:
            return Outcome(None, None)
        if old is None or before is None:
            old = _first_record(path, before)
        elif (old.written, old.settled) == (digest(before), settled):
            return Outcome(None, old)
        return self._merged(path, before, wanted, old, settled)

    def _merged(
        self, path: str, before: bytes | None, wanted: Sequence[Entry], old: FileRecord, settled: str
    ) -> Outcome:
        from rembric_installer.merge import Merge, Present

        document = parsed(path, before, (*wanted, *old.entries)[0].syntax, old)
        earlier = {
            name: parsed(path, read_backup(self.folders, path, name), document.format)
            for name in {entry.displaced for entry in old.entries if entry.displaced}
        }
        present = Present(document.data, digest(before), {name: each.data for name, each in earlier.items()})
        merge = Merge(present, old, wanted, self.siblings, self.force)
        record = old._replace(entries=tuple(merge.entries), containers=merge.containers)
        if merge.adopted:
            record = record._replace(original=None)  # It holds that entry too.
        if not (merge.operations or merge.revivals):
            return Outcome(None, record if merge.entries else None, merge.conflicts)
        untouched = old.written == digest(before)
        after = self._original(path, old) if untouched and not merge.entries else None
        if after is None:
            document = _edited(document, merge, earlier)
            blank = b"".join(document.content.split()) in (b"", b"{}")
            after = None if blank and old.created and not os.path.islink(path) else document.content
        record = record._replace(
            written=digest(after),
            original=record.original if untouched else None,
            hints=document.hints,
            settled="" if merge.conflicts else settled,
        )
        all_ours = untouched and old.original == ""
        change = Change(
            path, before, after, self.config_mode, None if all_ours else _words([*wanted, *old.entries])
        )
        return Outcome(change, record if merge.entries else None, merge.conflicts)

    def _original(self, path: str, record: FileRecord | None) -> bytes | None:
        return read_backup(self.folders, path, record.original) if record and record.original else None


def _edited(document: "Document", merge: "Merge", earlier: Mapping[str, "Document"]) -> "Document":
    from rembric_installer.edit import Delete, EditError, Put, revived

    for entry, undo in merge.revivals:
        done = Delete(entry.keys) if entry.value is None else Put(entry.keys, entry.value)
        document = revived(document, undo, earlier[entry.displaced], done)
    try:
        return document.edit(merge.operations)
    except EditError:  # An empty section may have to stay, as when it hides an earlier one of its name.
        return document.edit(merge.essential)


def _behind(path: str, link: str) -> bytes | None:
    return files.read(os.path.join(os.path.dirname(path), link)) if link else None


def _first_record(path: str, before: bytes | None) -> FileRecord:
    mode = files.PRIVATE if before is None else os.stat(path).st_mode & 0o777
    return FileRecord(digest(before), digest(before), mode, created=before is None)


def _words(entries: Iterable[Entry]) -> str:
    ours: list[Any] = [(entry.keys, entry.value) for entry in entries]
    return json.dumps(ours, default=str) + json.dumps(ours, ensure_ascii=False, default=str)
