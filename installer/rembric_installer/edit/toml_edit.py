"""Editing TOML, where one table's keys may be spread over many statements."""

from collections import defaultdict
from typing import Any

from rembric_installer.edit.brackets import Plan
from rembric_installer.edit.hints import Hints
from rembric_installer.edit.operations import Change
from rembric_installer.edit.source import Span, Splice
from rembric_installer.edit.style import Style
from rembric_installer.edit.toml_read import Statement, TomlText
from rembric_installer.edit.toml_write import INLINE, path_text, table_lines, takes_header
from rembric_installer.edit.values import Key, KeyPath, dotted


class TomlSource(TomlText):
    def edited(self, change: Change, hints: Hints) -> str:
        return _Edit(self, hints).text(change)

    def may_break(self, opener: int) -> bool:
        return self.text[opener] == "["  # Inline tables only since TOML 1.1, which older hosts reject.

    def plan(self, span: Span, entries: list[Span], change: Change, style: Style) -> Plan:
        """An inline table may hold dotted keys, so one key's change can touch several entries."""
        if isinstance(change.old, list):
            return super().plan(span, entries, change, style)
        plan = Plan({}, [], [])
        _plan_dotted(plan, list(enumerate(entries)), change, (), style)
        return plan


def _plan_dotted(
    plan: Plan, own: list[tuple[int, Span]], change: Change, stem: KeyPath, style: Style
) -> None:
    by_key = defaultdict(list)
    for place, entry in own:
        by_key[entry.key[len(stem)]].append((place, entry))
    removed, added = list(change.removed), list(change.added)
    for key, child in change.changed.items():
        place, entry = by_key[key][0]
        if len(entry.key) == len(stem) + 1:
            plan.changed[place] = child
        elif child.is_within and child.new:
            _plan_dotted(plan, by_key[key], child, (*stem, key), style)
        else:
            removed.append(key)
            added.append((key, child.new))
    plan.removed.extend(place for key in removed for place, _ in by_key[key])
    plan.added.extend(_pair((*stem, key), value, style) for key, value in added)


def _pair(path: KeyPath, value: Any, style: Style) -> str:
    return f"{path_text(path)} = {style.value(value)}"


class _Edit:
    """The splices for one change. New keys go before new headers that fall at the same place."""

    def __init__(self, source: TomlSource, hints: Hints) -> None:
        self.source = source
        self.hints = hints
        self.style = INLINE._replace(margin=source.newline)
        self.statements = list(source.statements())
        self.splices: list[Splice] = []
        self.tables: list[Splice] = []

    def text(self, change: Change) -> str:
        self._edit_table(change, self.statements)
        if not any(splice.end == 0 for splice in self.splices):
            for place, table in enumerate(self.tables):
                if table.start == 0:  # Nothing is above it, so it needs no blank line.
                    self.tables[place] = table._replace(text=table.text.lstrip())
                    break
        return self.source.spliced_lines(self.splices + self.tables)

    def _edit_table(self, change: Change, own: list[Statement]) -> None:
        depth = len(change.path)
        by_key = defaultdict(list)
        for statement in own:
            if len(statement.path) > depth:
                by_key[statement.path[depth]].append(statement)
        removed, added = set(change.removed), list(change.added)
        for key, child in change.changed.items():
            first = by_key[key][0]
            if first.path == child.path and not first.is_header:
                value = self.source.rewritten(first.span, child, self.style, self.hints)
                self.splices.append(Splice(first.span.start, first.span.end, value))
            elif child.is_within and (child.new or _header(child.path, by_key[key])):
                self._edit_table(child, by_key[key])
            else:  # Another kind of value, or an empty one that no statement would be left to name.
                removed.add(key)
                added.append((key, child.new))
        for key in removed:
            self.splices.extend(map(self._removal, by_key[key]))
        self._add_pairs(change, own, [(key, value) for key, value in added if not takes_header(value)])
        for key, value in added:
            if takes_header(value):
                self._add_table(table_lines((*change.path, key), value), own)

    def _add_pairs(self, change: Change, own: list[Statement], added: list[tuple[Key, Any]]) -> None:
        path, source = change.path, self.source
        header = _header(path, own)
        if not added:
            if header and change.new and self._made_header_is_spent(change, own):
                self.splices.append(self._removal(header))
            return
        if isinstance(change.old, list):
            raise source.error(f"{dotted(path)} holds only tables", own[0].span.lead)
        last = next((statement for statement in reversed(own) if len(statement.table) <= len(path)), None)
        stem = path[len(last.table) :] if last else ()
        lines = [_pair((*stem, key), value, self.style) for key, value in added]
        if last:
            at = source.next_line(last.span.end)
            self.splices.append(Splice(at, at, source.lines(lines, source.indent_at(last.span.lead))))
        elif path:
            self.hints.note("header", path)
            self._add_table(["", f"[{path_text(path)}]", *lines], own)
        else:
            at = self._section_end(-1)
            self.splices.append(Splice(at, at, source.lines(lines)))

    def _made_header_is_spent(self, change: Change, own: list[Statement]) -> bool:
        depth = len(change.path)
        pairs = (each for each in own if len(each.table) == depth and not each.is_header)
        if any(pair.path[depth] in change.new for pair in pairs):
            return False
        return self.hints.take("header", change.path) is not None

    def _add_table(self, lines: list[str], own: list[Statement]) -> None:
        at = self._section_end(own[-1].number if own else -1)
        self.tables.append(Splice(at, at, self.source.lines(lines)))

    def _section_end(self, number: int) -> int:
        """Where a statement's section ends: above blank lines, and the comments on the next header."""
        source = self.source
        following = next((each for each in self.statements[number + 1 :] if each.is_header), None)
        before = (following.number if following else len(self.statements)) - 1
        floor = source.next_line(self.statements[before].span.end) if before >= 0 else 0
        at = source.line_start(following.span.lead) if following else len(source.text)
        lines = source.text[floor:at].split("\n")
        if lines.pop():  # The file ends with no newline.
            return at
        while following and lines and lines[-1].strip():
            at -= len(lines.pop()) + 1
        while lines and not lines[-1].strip():
            at -= len(lines.pop()) + 1
        return at

    def _removal(self, statement: Statement) -> Splice:
        source = self.source
        splice = source.without_lines(statement.span.lead, statement.span.end)
        if statement.is_header and splice.start and not splice.text:
            above = source.text.rfind("\n", 0, splice.start - 1) + 1
            if not source.text[above : splice.start].strip():
                return splice._replace(start=above)
        return splice


def _header(path: KeyPath, own: list[Statement]) -> Statement | None:
    return next((statement for statement in own if statement.path == path), None)
