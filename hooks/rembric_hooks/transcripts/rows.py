"""Streaming the rows of a JSON Lines file that its host may still be writing."""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from rembric_hooks.events import Json
from rembric_hooks.limits import KB, MB
from rembric_hooks.transcripts.turns import Entries, Message, fold

ROW_BYTES = 8 * MB  # a longer row is passed over
HEAD_BYTES = 512


@dataclass(frozen=True)
class RowFormat:
    messages: Callable[[Json], Iterable[Message]]
    is_noise: Callable[[bytes], object] = lambda head: False  # judged by a row's first bytes, undecoded

    def read(self, path: Path, offset: int, on_damage: Callable[[], None] = lambda: None) -> Entries:
        """Turns and compaction summaries from ``offset`` on, each with the offset to resume from."""
        rows = self.rows(path, offset, on_damage)
        return fold((message, start, end) for row, start, end in rows for message in self.messages(row))

    def rows(
        self, path: Path, offset: int = 0, on_damage: Callable[[], None] = lambda: None
    ) -> Iterator[tuple[Json, int, int]]:
        if not path.is_file():
            return
        with path.open("rb", buffering=256 * KB) as file:
            # An offset past the end means that the host has written the file anew.
            end = file.seek(offset if offset <= os.fstat(file.fileno()).st_size else 0)
            while line := file.readline(ROW_BYTES):
                start, end = end, end + len(line)
                if len(line) == ROW_BYTES and not line.endswith(b"\n"):
                    end = _end_of_row(file)
                elif line.isspace() or (line.endswith(b"\n") and self.is_noise(line[:HEAD_BYTES])):
                    continue
                elif (row := decode_row(line)) is None:
                    on_damage()
                else:
                    yield row, start, end


def decode_row(line: bytes | str) -> Json | None:
    try:
        row = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return row if isinstance(row, dict) else None


def _end_of_row(file: BinaryIO) -> int:
    while (rest := file.readline(MB)) and not rest.endswith(b"\n"):
        pass
    return file.tell()
