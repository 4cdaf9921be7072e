"""Reading YAML as PyYAML does, and keeping where each value lies."""

import re
from dataclasses import dataclass, field
from typing import Any

import yaml
from yaml.composer import Composer
from yaml.constructor import SafeConstructor
from yaml.resolver import Resolver

from rembric_hooks.limits import CONFIG_DEPTH
from rembric_installer.edit.source import skip
from rembric_installer.edit.values import TOO_DEEP, TextError

COMMENT = re.compile(r"#[^\r\n\x85\u2028\u2029]*+")
BLANK = re.compile(rf"[ \t\r\n]*+(?:{COMMENT.pattern}[ \t\r\n]*+)*")

# Values that aliases may add to those written out.
ALIAS_VALUES = 100_000

# Hermes reads with libyaml where PyYAML has it, and the two parsers differ at the edges.
Parser = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


@dataclass(slots=True)
class Written:
    """A value as the text has it. A mapping's children alternate between keys and values."""

    event: Any  # the one that opens it
    node: Any = None
    start: int = 0  # at its anchor or tag, if it has one
    end: int = 0  # before any comments that follow
    key_end: int | None = None
    size: int = 1  # how many values it stands for, with aliases spelled out
    children: list["Written"] = field(default_factory=list)

    @property
    def is_block(self) -> bool:
        return isinstance(self.event, yaml.CollectionStartEvent) and not self.event.flow_style

    @property
    def is_alias(self) -> bool:
        return isinstance(self.event, yaml.AliasEvent)


class Reader(Composer, SafeConstructor, Resolver):
    """PyYAML's own composer, stopped early at what is too deep or too large once expanded."""

    def __init__(self, text: str) -> None:
        Composer.__init__(self)
        SafeConstructor.__init__(self)
        Resolver.__init__(self)
        parser = Parser(text)
        self.check_event, self.peek_event = parser.check_event, parser.peek_event
        self.get_event = parser.get_event
        self._text = text
        self.top = Written(None)
        self._open = [self.top]
        self._sizes: dict[str, int] = {}
        self._expanded = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.peek_event()
        written = Written(event, start=event.start_mark.index)
        if len(self._open) > CONFIG_DEPTH + isinstance(event, yaml.ScalarEvent):
            raise TextError(TOO_DEEP, event.start_mark.line + 1)
        self._open.append(written)
        node = written.node = super().compose_node(parent, index)
        self._open.pop()
        if written.is_alias:
            written.end, written.size = event.end_mark.index, self._expand(event)
        else:
            # A block's own end mark lies past the comments that follow it.
            written.end = written.children[-1].end if written.is_block else written.node.end_mark.index
            if event.anchor:
                self._sizes[event.anchor] = written.size
        holder = self._open[-1]
        if isinstance(index, yaml.Node):
            written.key_end = holder.children[-1].end
            if written.start == written.end:
                written.start = written.end = self._place_of_nothing(written.key_end, holder)
        holder.children.append(written)
        holder.size += written.size
        return node

    def _place_of_nothing(self, key_end: int, mapping: Written) -> int:
        """The parser puts a key's missing value at the next token, which may be lines away."""
        colon = skip(BLANK, self._text, key_end)
        if not mapping.is_block and self._text.startswith(": ", colon):
            return colon + 2
        return colon + 1 if self._text.startswith(":", colon) else key_end

    def _expand(self, alias: Any) -> int:
        line = alias.start_mark.line + 1
        if alias.anchor not in self._sizes:
            raise TextError(f"the alias *{alias.anchor} lies within its own anchor", line)
        self._expanded += self._sizes[alias.anchor]
        if self._expanded > ALIAS_VALUES:
            raise TextError(f"aliases expand to more than {ALIAS_VALUES:,} values", line)
        return self._sizes[alias.anchor]

    def construct_object(self, node: Any, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except (ValueError, LookupError, AttributeError, OverflowError):
            # PyYAML lets these out for such as the date 2026-13-45, or `!!bool maybe`.
            cause = f"not a valid {node.tag.rpartition(':')[2]}"
            raise TextError(cause, node.start_mark.line + 1) from None


def read_yaml(text: str) -> tuple[Any, Written | None]:
    try:
        reader = Reader(text)
        data = reader.get_single_data()
    except yaml.MarkedYAMLError as error:
        raise _explained(error, text) from None
    except yaml.YAMLError:
        found = re.search(yaml.reader.Reader.NON_PRINTABLE, text)
        line = text.count("\n", 0, found.start()) + 1 if found else None
        raise TextError("YAML does not allow control characters", line) from None
    return {} if data is None else data, next(iter(reader.top.children), None)


def _explained(error: yaml.MarkedYAMLError, text: str) -> TextError:
    mark = error.problem_mark or error.context_mark
    cause = ", ".join(filter(None, (error.context, error.problem)))
    if mark and text.startswith("\t", mark.index):
        cause = "YAML does not allow a tab here; indent with spaces"
    return TextError(cause, mark.line + 1 if mark else None)
