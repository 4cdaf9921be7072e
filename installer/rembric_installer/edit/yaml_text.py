"""Finding the entries and comments of YAML text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import yaml

from rembric_installer.edit.brackets import BracketSource
from rembric_installer.edit.source import Span, skip
from rembric_installer.edit.yaml_read import events, read_yaml
from rembric_installer.edit.yaml_write import Blocks

MERGE = "<<"
COMMENT = re.compile(r"#[^\r\n\x85\u2028\u2029]*+")
BLANK = re.compile(rf"[ \t\r\n]*+(?:{COMMENT.pattern}[ \t\r\n]*+)*")
SEPARATOR = re.compile(rf"{BLANK.pattern}(?:,{BLANK.pattern})?")


@dataclass(slots=True)
class Written:
    """A value as the text has it. A mapping's children alternate between keys and values."""

    event: Any  # the one that opens it
    start: int  # at its anchor or tag, if it has one
    end: int  # before any comments that follow
    children: list["Written"]
    key_end: int | None = None

    @property
    def is_block(self) -> bool:
        return isinstance(self.event, yaml.CollectionStartEvent) and not self.event.flow_style

    @property
    def is_alias(self) -> bool:
        return isinstance(self.event, yaml.AliasEvent)


class YamlText(BracketSource):
    hazard = " (through an anchor, a merge key or a block of text)"

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.data = read_yaml(text)
        self._written: dict[Span, Written] = {}

    @property
    def comment(self) -> re.Pattern[str]:
        return COMMENT

    @cached_property
    def root(self) -> Written | None:
        opened = [Written(None, 0, 0, [])]
        for event in events(self.text):
            if isinstance(event, yaml.NodeEvent):
                written = Written(event, event.start_mark.index, event.end_mark.index, [])  # type: ignore[union-attr]
                opened[-1].children.append(written)
                if isinstance(event, yaml.CollectionStartEvent):
                    opened.append(written)
            elif isinstance(event, yaml.CollectionEndEvent):
                self._close(opened.pop(), event)
        return next(iter(opened[0].children), None)

    def _close(self, collection: Written, event: Any) -> None:
        """The parser's marks for a block's end and for a missing value lie at the next token."""
        children = collection.children
        if isinstance(event, yaml.MappingEndEvent):
            for key, value in zip(children[::2], children[1::2], strict=True):
                value.key_end = key.end
                if value.start == value.end:
                    value.start = value.end = self._place_of_nothing(key.end, collection)
        collection.end = children[-1].end if collection.is_block else event.end_mark.index

    def _place_of_nothing(self, key_end: int, mapping: Written) -> int:
        colon = skip(BLANK, self.text, key_end)
        if not mapping.is_block and self.text.startswith(": ", colon):
            return colon + 2
        return colon + 1 if self.text.startswith(":", colon) else key_end

    def span_of(self, written: Written, key: object = None, lead: int = 0) -> Span:
        span = Span(key, lead, written.start, written.end)
        self._written[span] = written
        return span

    def written(self, span: Span) -> Written:
        return self._written[span]

    def entries(self, span: Span) -> tuple[int, list[Span]]:
        parent = self.written(span)
        if not isinstance(parent.event, yaml.CollectionStartEvent):
            raise self.error("this value is shared with too many others; write it out in place", span.start)
        opener = self.first_mark(parent)
        if not parent.is_block and self.text[opener] + self.text[span.end - 1] not in ("[]", "{}"):
            raise self.error("a section within a list needs its braces", span.start)
        is_keyed = isinstance(parent.event, yaml.MappingStartEvent)
        values = parent.children[1::2] if is_keyed else parent.children
        entries: list[Span] = []
        lead = opener if parent.is_block else skip(BLANK, self.text, opener + 1)
        for place, value in enumerate(values):
            key = _key(parent.children[2 * place]) if is_keyed else place
            entries.append(self.span_of(value, key, lead))
            lead = skip(SEPARATOR, self.text, value.end)
        return opener, entries

    def first_mark(self, collection: Written) -> int:
        """Where the opening bracket, first dash or first key is."""
        after: int = collection.event.end_mark.index
        is_list = isinstance(collection.event, yaml.SequenceStartEvent)
        if collection.is_block and (not is_list or self.text.startswith("-", after)):
            return after
        return after - 1

    def indicator_end(self, entry: Span) -> int:
        """The place after an item's dash or a key's colon."""
        key_end = self.written(entry).key_end
        return entry.lead + 1 if key_end is None else skip(BLANK, self.text, key_end) + 1

    def column(self, position: int) -> int:
        return position - self.line_start(position)

    def comments(self, start: int, end: int) -> list[str]:
        found: list[str] = []
        for scalar in _scalars(self.root, start, end) if self.root else ():
            found += COMMENT.findall(self.text, start, scalar.start)
            start = max(start, scalar.end)
        return found + COMMENT.findall(self.text, start, end)

    def blocks(self) -> Blocks:
        """The indentation of the first nested section, and of the first list."""
        steps: dict[type, int] = {}
        pending = [self.root] if self.root else []
        for parent in pending:
            for child in parent.children:
                if child.is_block:
                    pending.append(child)
                    if isinstance(parent.event, yaml.MappingStartEvent):
                        step = self.column(self.first_mark(child)) - self.column(self.first_mark(parent))
                        steps.setdefault(type(child.event), step)
            if len(steps) == 2:
                break
        section_step = steps.get(yaml.MappingStartEvent, 2)
        return Blocks(section_step, steps.get(yaml.SequenceStartEvent, section_step))


def _key(written: Written) -> object:
    """Only text and the merge key are addressed; ``on`` and ``1`` are not text to PyYAML."""
    event = written.event
    if not isinstance(event, yaml.ScalarEvent):
        return None
    tag = event.tag or yaml.resolver.Resolver().resolve(yaml.ScalarNode, event.value, event.implicit)
    return event.value if tag.endswith((":str", ":merge")) else None


def _scalars(written: Written, start: int, end: int) -> Iterator[Written]:
    if isinstance(written.event, yaml.ScalarEvent):
        yield written
    for child in written.children:
        if child.start < end and child.end > start and child.start < child.end:
            yield from _scalars(child, start, end)
