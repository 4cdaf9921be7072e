"""Editing what lies between brackets, where commas part the entries and comments may be anywhere."""

import re
from abc import abstractmethod
from collections import Counter
from typing import NamedTuple

from rembric_installer.edit.hints import Hints
from rembric_installer.edit.operations import Change
from rembric_installer.edit.source import NEWLINE, Source, Span, without_final_newline
from rembric_installer.edit.style import Style
from rembric_installer.edit.values import Key, dotted


class Plan(NamedTuple):
    """A change to one container, by the places of its entries."""

    changed: dict[int, Change]
    removed: list[int]
    added: list[str]


class BracketSource(Source):
    @property
    @abstractmethod
    def comment(self) -> re.Pattern[str]: ...

    @abstractmethod
    def entries(self, span: Span) -> tuple[int, list[Span]]:
        """Where a container's opening bracket is, and its entries."""

    def rewritten(self, span: Span, change: Change, style: Style, hints: Hints) -> str:
        """The new text of the value at ``span``."""
        if not change.is_within:
            return self._replacement(span, change, style, hints)
        opener, entries = self.entries(span)
        row = Row(self.text, opener, entries, span.end - 1, self.comment)
        if row.is_blank():
            return self._replacement(span, change, style, hints)
        style = self._style_within(row, opener, entries, style)
        plan = self.plan(span, entries, change, style)
        for place, child in plan.changed.items():
            entry = entries[place]
            row.items[place] = self.text[entry.lead : entry.start] + self.rewritten(
                entry, child, style, hints
            )
        for item in plan.added:
            row.append(item, style)
        for place in sorted(plan.removed, reverse=True):
            entry = entries[place]
            comments = self.comments(entry.lead, entry.end) if self.may_break(opener) else []
            row.remove(place, comments, style.margin)
        if row.is_blank():
            return self._replacement(span, change, style, hints)
        return self.text[span.start : opener + 1] + row.joined() + self.text[span.end - 1]

    def may_break(self, opener: int) -> bool:
        """Whether a container may be spread over lines."""
        return True

    def plan(self, span: Span, entries: list[Span], change: Change, style: Style) -> Plan:
        places, removed = self.places(span, entries, change), set(change.removed)
        return Plan(
            {places[key]: child for key, child in change.changed.items()},
            [place for place, entry in enumerate(entries) if entry.key in removed],
            [style.entry(key, value) for key, value in change.added],
        )

    def places(self, span: Span, entries: list[Span], change: Change) -> dict[Key, int]:
        """Where each key's entry is. Of two with one key the last counts, as it does for the hosts."""
        places = {entry.key: place for place, entry in enumerate(entries)}
        counts = Counter(entry.key for entry in entries) if len(places) < len(entries) else Counter()
        for key in (*change.changed, *change.removed):
            name = dotted((*change.path, key))
            if key not in places:
                raise self.error(f"{name} comes from a merge key (<<); write it out in place", span.start)
            if counts[key] > 1 and key not in change.changed and self._copies_differ(entries, key):
                raise self.error(f"{name} is there twice; remove one", entries[places[key]].lead)
        return places

    def _copies_differ(self, entries: list[Span], key: Key) -> bool:
        copies = (self.text[entry.start : entry.end] for entry in entries if entry.key == key)
        return len({"".join(copy.split()) for copy in copies}) > 1

    def style_of(self, span: Span, style: Style) -> Style:
        """The style for what replaces ``span``: a string keeps its kind of quote."""
        first = self.text[span.start : span.end][:1]
        return style._replace(quote=first) if first in ("'", '"') else style

    def _replacement(self, span: Span, change: Change, style: Style, hints: Hints) -> str:
        comments = self.comments(span.start, span.end)
        old_text = None if comments else self.text[span.start : span.end]
        spelling = hints.swap(change.path, change.old, old_text, change.new)
        value = self.style_of(span, style).value(change.new) if spelling is None else spelling
        if change.new is None:  # A section that we filled is going, but not the user's comments in it.
            return value + "".join(f" {comment}{style.margin}" for comment in comments)
        return value

    def _style_within(self, row: "Row", opener: int, entries: list[Span], style: Style) -> Style:
        last_comma = "," if row.comma_in(row.gaps[-1]) is not None else ""
        if entries and self.starts_line(entries[-1].lead):
            margin = self.newline + self.indent_at(entries[-1].lead)
            return style._replace(margin=margin, last_comma=last_comma, on_own_line=True)
        if NEWLINE.search(row.gaps[-1]) and self.comment.search(row.gaps[-1]):
            margin = self.newline + self.indent_at(opener) + (style.step or "  ")
            return style._replace(margin=margin, last_comma=last_comma, on_own_line=True)
        padding = style.padding
        if self.text[opener] == "{":
            padding = " " if row.gaps[0] == " " else ""
        space = {",": "", ", ": " "}.get(row.gaps[1], style.space) if len(entries) > 1 else style.space
        return style._replace(padding=padding, space=space, on_own_line=False)


class Row:
    """A container's inside: ``gaps[0] items[0] gaps[1] ... gaps[-1]``. ``remove`` undoes ``append``."""

    def __init__(self, text: str, opener: int, entries: list[Span], closer: int, comment: re.Pattern[str]):
        self.comment = comment
        self.items = [text[entry.lead : entry.end] for entry in entries]
        starts = [opener + 1, *(entry.end for entry in entries)]
        ends = [*(entry.lead for entry in entries), closer]
        self.gaps = [text[start:end] for start, end in zip(starts, ends, strict=True)]

    def is_blank(self) -> bool:
        return not self.items and not self.gaps[0].strip()

    def joined(self) -> str:
        return "".join(map(str.__add__, self.gaps, [*self.items, ""]))

    def comma_in(self, gap: str) -> int | None:
        place = self._masked(gap).find(",")
        return None if place < 0 else place

    def append(self, item: str, style: Style) -> None:
        """Add an entry after any comments at the end, so that each stays with what it was written for."""
        gap = self.gaps[-1]
        cut = len(self._masked(gap).rstrip(" \t\r\n"))
        if style.on_own_line and (line_end := NEWLINE.search(gap, cut)):
            cut = line_end.start()
        before = gap[:cut] + (style.margin if style.on_own_line else style.space)
        if self.comma_in(gap) is not None:
            self.gaps[-1:] = [before, "," + gap[cut:]]
        else:
            self.gaps[-1:] = ["," + before if self.items else before, gap[cut:]]
        self.items.append(item)

    def remove(self, place: int, comments: list[str], margin: str) -> None:
        before, after = self.gaps[place : place + 2]
        if (comma := self.comma_in(after)) is not None:
            after = after[:comma] + after[comma + 1 :]
        elif (comma := self.comma_in(before)) is not None:
            before = before[:comma] + before[comma + 1 :]
        if comments:
            before = (before or " ") + "".join(comment + margin for comment in comments)
        del self.items[place]
        self.gaps[place : place + 2] = [self._closed_up(before, after, is_last=place == len(self.items))]

    def _closed_up(self, before: str, after: str, *, is_last: bool) -> str:
        """Join the gaps around a removed entry, less the space or the line that it stood on."""
        rest = after.lstrip(" \t")
        bare = before.rstrip(" \t")
        had_own_line = bare.endswith(("\n", "\r"))
        if NEWLINE.match(rest):
            return without_final_newline(bare) + rest if had_own_line else bare + after
        if rest or not is_last:
            return before + (rest if before or not rest else after)
        # The closing bracket follows at once, and must not end up inside a line comment.
        head = without_final_newline(bare)
        return (head if self._masked(head + "]").endswith("]") else before) + after

    def _masked(self, gap: str) -> str:
        return self.comment.sub(lambda found: "c" * len(found[0]), gap)
