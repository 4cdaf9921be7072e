"""Reading YAML as PyYAML does, less what is too deep or too large once its aliases are spelled out."""

from collections.abc import Iterator
from typing import Any

import yaml

from rembric_hooks.limits import CONFIG_DEPTH
from rembric_installer.edit.values import TOO_DEEP, TextError

# Values that aliases may add to those written out.
ALIAS_VALUES = 100_000

# Hermes reads with libyaml where PyYAML has it, and the two parsers differ at the edges.
Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def read_yaml(text: str) -> Any:
    try:
        _check_limits(text)
        data = _load(text)
    except yaml.MarkedYAMLError as error:
        raise _explained(error, text) from None
    except yaml.YAMLError:
        found = yaml.reader.Reader.NON_PRINTABLE.search(text)
        line = text.count("\n", 0, found.start()) + 1 if found else None
        raise TextError("YAML does not allow control characters", line) from None
    return {} if data is None else data


def events(text: str) -> Iterator[Any]:
    return iter(Loader(text).get_event, None)


def _check_limits(text: str) -> None:
    """Comes first, since loading recurses in C, and copies all that a merge key names."""
    opened: list[tuple[str | None, int]] = []
    sizes: dict[str | None, int] = {}
    written = expanded = 0
    for event in events(text):
        written += 1
        if type(event) is yaml.ScalarEvent:
            continue
        if isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = written + expanded - before
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, written + expanded))
            if len(opened) > CONFIG_DEPTH:
                raise _error_at(event, TOO_DEEP)
        elif isinstance(event, yaml.AliasEvent):
            if any(anchor == event.anchor for anchor, _ in opened):
                raise _error_at(event, f"the alias *{event.anchor} lies within its own anchor")
            expanded += sizes.get(event.anchor, 1)
            if expanded > ALIAS_VALUES:
                raise _error_at(event, f"aliases expand to more than {ALIAS_VALUES:,} values")


def _load(text: str) -> Any:
    loader = Loader(text)
    try:
        return loader.get_single_data()
    except (ValueError, LookupError, AttributeError, OverflowError):
        # PyYAML lets these out for such as the date 2026-13-45, or `!!bool maybe`.
        node = next(reversed(loader.recursive_objects))
        raise _error_at(node, f"not a valid {node.tag.rpartition(':')[2]}") from None


def _error_at(marked: Any, cause: str) -> TextError:
    return TextError(cause, marked.start_mark.line + 1)


def _explained(error: yaml.MarkedYAMLError, text: str) -> TextError:
    mark = error.problem_mark or error.context_mark
    cause = ", ".join(filter(None, (error.context, error.problem)))
    if mark and text.startswith("\t", mark.index):
        cause = "YAML does not allow a tab here; indent with spaces"
    elif "nesting depth" in cause:  # libyaml reads ahead, and met its own higher limit first
        cause = TOO_DEEP
    return TextError(cause, mark.line + 1 if mark else None)
