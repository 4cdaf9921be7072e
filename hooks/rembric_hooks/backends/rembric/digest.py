"""A session as the server will hear of it. Its size is bounded, and so is the cost of each event."""

import time
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field

from rembric_hooks.backends.rembric.wire import SUMMARY_UNITS, TITLE_UNITS, cut, one_line, units
from rembric_hooks.events import Json, Turn
from rembric_hooks.privacy import shorten

PROMPT_CHARACTERS = 700
ANSWER_CHARACTERS = 1500
COMPACTION_UNITS = 4000  # leaves room for the headline and the longest turn
LATEST_UNITS = 230
FILES_UNITS = 800
MOST_TURNS = 40
REMEMBERED_PROMPTS = 200


@dataclass
class Digest:
    url: str
    slug: str  # empty until the server has said what the repository is bound to
    stream: str
    registration: Json  # ``id``, ``agent`` and ``cwd``
    project: str
    folder: str
    root: str
    remotes: list[str]
    active_at: float = 0.0
    ended: bool = False
    title: str = ""
    compaction: str = ""
    files: list[str] = field(default_factory=list)
    turns: list[Json] = field(default_factory=list)  # the latest, oldest first
    prompts: list[int] = field(default_factory=list)  # checksums, to know a turn that a transcript repeats

    def record(self, turn: Turn) -> None:
        """A turn seen live, which replaces its earlier state."""
        self.turns = [each for each in self.turns if each["id"] != turn.id]
        self._add(turn)

    def merge(self, turns: Sequence[Turn]) -> None:
        """Turns from a transcript add only what was missed."""
        for turn in turns:
            checksum = _checksum(turn)
            same = [each for each in self.turns if each["checksum"] == checksum]
            if same and turn.answer and not same[-1]["settled"]:
                same[-1]["answer"] = shorten(turn.answer, ANSWER_CHARACTERS)
            elif checksum not in self.prompts:
                self._add(turn)

    def compacted(self, summary: str) -> None:
        self.compaction = cut(shorten(summary, COMPACTION_UNITS), COMPACTION_UNITS)

    def headline(self) -> str:
        """It stands first, since the server's brief shows only a summary's first 350 characters."""
        latest = next((each["answer"] for each in reversed(self.turns) if each["answer"]), "")
        parts = {
            "Goal": self.title,
            "Latest": one_line(latest, LATEST_UNITS),
            "Files": cut(", ".join(reversed(self.files)), FILES_UNITS),
        }
        return "\n".join(f"{name}: {text}" for name, text in parts.items() if text)

    def summary(self) -> str:
        parts = [self.headline(), self.compaction and f"At the last compaction:\n{self.compaction}"]
        room = SUMMARY_UNITS - sum(units(part) + 2 for part in parts)
        latest = []
        for turn in reversed(self.turns):
            if (room := room - units(text := _spoken(turn)) - 2) < 0:
                break
            latest.append(text)
        return "\n\n".join(filter(None, (*parts, *reversed(latest))))

    def _add(self, turn: Turn) -> None:
        checksum = _checksum(turn)
        self.title = self.title or one_line(turn.prompt, TITLE_UNITS)
        self.files = [*(path for path in self.files if path not in turn.files), *turn.files][-20:]
        self.prompts = [*(each for each in self.prompts if each != checksum), checksum][-REMEMBERED_PROMPTS:]
        entry = {
            "id": turn.id,
            "at": turn.at or time.time(),
            "checksum": checksum,
            "prompt": shorten(turn.prompt, PROMPT_CHARACTERS),
            "answer": shorten(turn.answer, ANSWER_CHARACTERS),
            "settled": bool(turn.id and turn.answer),
        }
        self.turns = sorted([*self.turns, entry], key=lambda each: each["at"])[-MOST_TURNS:]
        while sum(len(each["prompt"]) + len(each["answer"]) for each in self.turns) > SUMMARY_UNITS:
            del self.turns[0]


def _checksum(turn: Turn) -> int:
    return zlib.crc32((turn.prompt or turn.answer)[:PROMPT_CHARACTERS].encode(errors="replace"))


def _spoken(turn: Json) -> str:
    lines = (("user", turn["prompt"]), ("assistant", turn["answer"]))
    return "\n".join(f"{role}: {text}" for role, text in lines if text)
