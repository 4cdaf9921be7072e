"""Works out what is ours where the receipt cannot say: whatever equals, by value, what we would write."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from rembric_hooks.errors import RembricError
from rembric_installer import files
from rembric_installer.hosts.manifest import Host
from rembric_installer.hosts.places import Places
from rembric_installer.receipt import FileRecord
from rembric_installer.reconcile import parsed
from rembric_installer.wants import Entry, WholeFile


def recognise(wants: Mapping[str, WholeFile | list[Entry]]) -> dict[str, FileRecord]:
    """Nothing, unless a file or table of ours is there: a word such as ``true`` proves nothing by itself."""
    found = {}
    for path, want in wants.items():
        with suppress(RembricError):  # Planning reports a file that it needs and cannot read.
            content = files.read(path)
            if isinstance(want, WholeFile):
                if content is not None and content == want.content:
                    found[path] = FileRecord(files.digest(content), original="")
            elif content and b"rembric" in content and (record := _entries(path, content, want)).entries:
                found[path] = record
    values = [entry.value for record in found.values() for entry in record.entries]
    proven = any(not record.entries for record in found.values()) or any(isinstance(v, dict) for v in values)
    return found if proven else {}


def traces(host: Host, places: Places) -> dict[str, FileRecord]:
    """What the host itself noted down about our install, and would go on looking for after an uninstall."""
    found = {}
    for section in host.manifest.get("traces", ()):
        from rembric_installer.merge import lookup

        for path in places.expand(section["file"]):
            with suppress(RembricError):
                value = lookup(parsed(path, files.read(path), "json").data, section["keys"])
                if lookup(value, section["where"]) in places.expand(section["equals"]):
                    found[path] = FileRecord(entries=(Entry(path, "json", tuple(section["keys"]), value),))
    return found


def _entries(path: str, content: bytes, wanted: Sequence[Entry]) -> FileRecord:
    """Whether we made the file and the containers is unknown, so each goes if nothing else is in it."""
    from rembric_installer.edit import same
    from rembric_installer.merge import find

    data = parsed(path, content, wanted[0].syntax).data
    entries = tuple(each for each in wanted if not each.held and same(find(data, each)[1], each.value))
    containers = {each.keys[:depth] for each in entries for depth in range(1, len(each.keys) + each.in_list)}
    return FileRecord(created=True, entries=entries, containers=tuple(sorted(containers)))
