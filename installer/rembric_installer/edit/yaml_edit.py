"""Editing YAML. Block style is edited line by line, and flow style as any other brackets."""

import re
from collections.abc import Iterator

from rembric_installer.edit.hints import Hints
from rembric_installer.edit.operations import Change
from rembric_installer.edit.source import SPACES, Span, Splice, skip
from rembric_installer.edit.values import Key, dotted
from rembric_installer.edit.yaml_text import BLANK, Written, YamlText
from rembric_installer.edit.yaml_write import FLOW, is_nested

WHITESPACE = re.compile(r"\s*+")
PROPERTIES = re.compile(r"(?:[&!]\S*+[ \t]*+)*")


def edited_text(source: YamlText, change: Change, hints: Hints) -> str:
    return _Edit(source, hints).text(change)


class _Edit:
    """The splices for one change. Where two fall at one place, the deeper comes first."""

    def __init__(self, source: YamlText, hints: Hints) -> None:
        self.source = source
        self.hints = hints
        self.blocks = source.blocks()
        self.style = FLOW._replace(margin=source.newline)
        self.may_end_open = True

    def text(self, change: Change) -> str:
        splices = list(self._root(change))
        return self.source.spliced_lines(splices, may_end_open=self.may_end_open)

    def _root(self, change: Change) -> Iterator[Splice]:
        source, root = self.source, self.source.root
        if root is None or root.start == root.end:
            at = min(root.start, len(source.text)) if root else len(source.text)
            yield Splice(at, at, source.lines(self.blocks.lines(change.new)))
            return
        span = source.span_of(root)
        if root.is_block:
            if not change.new:
                yield from self._empty_root(root)
            yield from self._block(span, change)
        elif change.old or source.comments(root.start, root.end):
            yield Splice(root.start, root.end, source.rewritten(span, change, self.style, self.hints))
        else:
            self.hints.note_spelling({}, (), source.text[root.start : root.end])
            if source.column(root.start) == 0 and source.text[root.end : root.end + 1] in "\r\n":
                yield Splice(
                    root.start, root.end, source.line_end(root.end).join(self.blocks.lines(change.new))
                )
            else:
                yield Splice(root.start, root.end, self.style.value(change.new))

    def _empty_root(self, root: Written) -> Iterator[Splice]:
        """No text at all reads as empty, except above a ``...`` that has no ``---``."""
        source = self.source
        spelling = self.hints.take_spelling({}, ())
        is_opened = source.text.startswith(("---", "%"), skip(BLANK, source.text, 0))
        if not is_opened and source.text.startswith("...", skip(BLANK, source.text, root.end)):
            spelling = spelling or "{}"
        if spelling:
            at = source.line_start(source.first_mark(root))
            yield Splice(at, at, spelling + source.line_end(root.end))

    def _block(self, span: Span, change: Change) -> Iterator[Splice]:
        source = self.source
        first, entries = source.entries(span)
        places = source.places(span, entries, change)
        column = source.column(first)
        for key, child in change.changed.items():
            yield from self._value(entries[places[key]], child, column)
        if change.removed:
            yield from self._removals(entries, set(change.removed), column)
        if change.added:
            added = dict(change.added)
            lines = self.blocks.lines(added if isinstance(change.new, dict) else list(added.values()))
            at = self._end_of_block(entries[-1], change, column)
            yield Splice(at, at, source.lines(lines, " " * column))

    def _removals(self, entries: list[Span], keys: set[Key], column: int) -> Iterator[Splice]:
        """A block of text above must not gain what followed the entry, nor lose its last newline."""
        source, text = self.source, self.source.text
        text_above, edge = "", 0
        for entry in entries:
            if entry.key not in keys:
                text_above, edge = _closing_text_block(source.written(entry)), entry.end
                continue
            removal = self._removal(entry)
            yield removal
            if removal.text or text[edge : entry.lead].strip():
                text_above = ""
            edge = entry.end
            if text_above.endswith("\n") and removal.end == len(text):
                self.may_end_open = False
            following = skip(WHITESPACE, text, removal.end)
            if text_above and text.startswith("#", following) and source.column(following) > column:
                yield Splice(source.line_start(following) + column, following, "")

    def _end_of_block(self, last: Span, change: Change, column: int) -> int:
        source = self.source
        is_open = last.end == len(source.text) and not source.text.endswith(("\n", "\r"))
        is_scalar_open = is_open and _closing_text_block(source.written(last))
        if is_scalar_open and isinstance(change.new, dict) and source.starts_line(last.lead):
            return source.line_start(last.lead)  # A line after it would add a newline to its value.
        return self._below(last.end, column)

    def _value(self, entry: Span, change: Change, column: int) -> Iterator[Splice]:
        source = self.source
        written = source.written(entry)
        if change.is_within and written.is_block and change.new:
            yield from self._block(entry, change)
        elif change.is_within and not written.is_block and (change.old or self._stays_flow(entry)):
            yield Splice(entry.start, entry.end, source.rewritten(entry, change, self.style, self.hints))
        else:
            yield from self._replacement(entry, change, column)

    def _replacement(self, entry: Span, change: Change, column: int) -> Iterator[Splice]:
        """Another value takes the place of what stands after a key's colon or an item's dash."""
        source = self.source
        written = source.written(entry)
        if written.is_block:
            start = end = self._head_end(entry)
            yield from map(self._removal, source.entries(entry)[1])
        else:
            start, end = source.indicator_end(entry), self._text_end(entry.end)
            if start > entry.start:
                raise source.error(f"{dotted(change.path)} needs a colon after it", entry.lead)
            if "#" in source.text[start : entry.start]:  # The value is on a later line, below a comment.
                start = entry.start
            if comments := source.comments(start, end):
                at = source.next_line(end)
                yield Splice(at, at, source.lines(comments, " " * column))
        yield Splice(start, end, self._inline(entry, change, source.text[start:end]))
        if is_nested(change.new):
            step = 2 if isinstance(entry.key, int) else self.blocks.step(change.new)
            at = self._below(entry.end, column)
            yield Splice(at, at, source.lines(self.blocks.lines(change.new), " " * (column + step)))

    def _inline(self, entry: Span, change: Change, old_text: str) -> str:
        spelling = self.hints.swap(change.path, change.old, old_text, change.new)
        if is_nested(change.new):
            return ""
        if spelling is None:
            spelling = self.source.style_of(entry, self.style).value(change.new)
        return " " + spelling if spelling[:1].strip() else spelling

    def _head_end(self, entry: Span) -> int:
        """The place after the colon or dash above a block, and after the block's anchor and tag."""
        source = self.source
        end = skip(PROPERTIES, source.text, entry.start)
        if end > entry.start and end <= source.first_mark(source.written(entry)) - 1:
            return self._back_over_spaces(end)
        return source.indicator_end(entry)

    def _removal(self, entry: Span) -> Splice:
        end = self._text_end(entry.end)
        if not self.source.starts_line(entry.lead):  # It shares a dash's line, which must stay.
            return Splice(entry.lead, end, "")
        return self.source.without_lines(entry.lead, end)

    def _below(self, end: int, column: int) -> int:
        """The line after a value, and after the comments that are indented as a part of it."""
        source = self.source
        at = end if source.column(end) == 0 else source.next_line(end)
        while (mark := skip(SPACES, source.text, at)) > at + column and source.text.startswith("#", mark):
            at = source.next_line(mark)
        return at

    def _stays_flow(self, entry: Span) -> bool:
        """An empty collection is filled in block style, unless it is more than two brackets by its key."""
        inside = self.source.text[entry.start : entry.end][1:-1]
        has_comment_attached = self.source.text.startswith("#", entry.end)
        return bool(inside.strip(" ")) or has_comment_attached or self.source.starts_line(entry.start)

    def _back_over_spaces(self, position: int) -> int:
        while self.source.text[position - 1] in " \t":
            position -= 1
        return position

    def _text_end(self, end: int) -> int:
        """A block scalar's span takes in the line ends after it."""
        while self.source.text[end - 1] in "\r\n":
            end -= 1
        return end


def _closing_text_block(written: Written) -> str:
    """The value of the ``|`` or ``>`` scalar that a value ends with, if it does."""
    while written.is_block:
        written = written.children[-1]
    return str(written.event.value) if getattr(written.event, "style", None) in ("|", ">") else ""
