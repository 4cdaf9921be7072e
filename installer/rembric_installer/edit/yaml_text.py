"""Finding the entries and comments of YAML text."""

import re
from collections.abc import Iterator

import yaml

from rembric_installer.edit.brackets import BracketSource
from rembric_installer.edit.source import Span, skip
from rembric_installer.edit.yaml_read import BLANK, COMMENT, Written, read_yaml
from rembric_installer.edit.yaml_write import Blocks

SEPARATOR = re.compile(rf"{BLANK.pattern}(?:,{BLANK.pattern})?")


class YamlText(BracketSource):
    hazard = " (through an anchor, a merge key or a block of text)"

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.data, self.root = read_yaml(text)
        self._written: dict[Span, Written] = {}

    @property
    def comment(self) -> re.Pattern[str]:
        return COMMENT

    def span_of(self, written: Written, key: object = None, lead: int = 0) -> Span:
        span = Span(key, lead, written.start, written.end)
        self._written[span] = written
        return span

    def written(self, span: Span) -> Written:
        return self._written[span]

    def entries(self, span: Span) -> tuple[int, list[Span]]:
        parent = self.written(span)
        if parent.is_alias:
            raise self.error(f"*{parent.event.anchor} is an alias; write it out in place", span.start)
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
    """Only text is addressed; ``on`` and ``1`` are not text to PyYAML."""
    return written.node.value if written.node.tag.endswith(":str") else None


def _scalars(written: Written, start: int, end: int) -> Iterator[Written]:
    if isinstance(written.event, yaml.ScalarEvent):
        yield written
    for child in written.children:
        if child.start < end and child.end > start and child.start < child.end:
            yield from _scalars(child, start, end)
