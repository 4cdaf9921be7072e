"""No regular expression of ours takes more than linear time on text made of its own repeated pieces."""

import ast
import importlib
import random
import re
import time
import tomllib
from contextlib import suppress
from re import _parser

import pytest

from rembric_hooks.redact.shapes import RULES
from rembric_installer.edit.scanner import Tokens
from tests.support.sandbox import REPOSITORY

SEARCHES = "search|sub|subn|findall|finditer|split"
CHARACTERS = "aA1 \n\t-_./:=@\"'\\<>()[]{},;#é"
SMALL, GROWTH = 3000, 6


def in_the_source():
    """Each pattern with whether it is searched for, rather than tried at one place."""
    files = [path for top in ("hooks", "installer") for path in (REPOSITORY / top).rglob("*.py")]
    everything = "".join(path.read_text(encoding="utf-8") for path in files)
    for path in files:
        source = path.read_text(encoding="utf-8")
        if not re.search(r"\b(re\.\w+|compiled|Tokens)\(", source):
            continue
        parts = path.relative_to(REPOSITORY).with_suffix("").parts[1:]
        names = vars(importlib.import_module(".".join(parts).removesuffix(".__init__")))
        for name, value in names.items():
            if isinstance(value, re.Pattern):
                yield value, bool(re.search(rf"\b{name}\.({SEARCHES})\b", everything))
            elif isinstance(value, Tokens):
                yield from scanned_by(value)
        yield from in_calls(source, names)


def scanned_by(tokens):
    for name in dir(tokens):
        if isinstance(pattern := getattr(tokens, name), re.Pattern):
            yield pattern, False


def in_calls(source, names):
    for call in ast.walk(ast.parse(source)):
        if not isinstance(call, ast.Call):
            continue
        function = ast.unparse(call.func)
        argument = call.func.value.args if function.startswith("compiled(") else call.args
        if re.fullmatch(r"re\.(?!compile|escape)\w+|compiled\(.*\)\.\w+", function):
            with suppress(NameError):  # made at run time, from a manifest or from escaped text
                pattern = re.compile(eval(ast.unparse(argument[0]), names))
                yield pattern, bool(re.search(rf"\.({SEARCHES})$", function))


def in_manifests(value, name=""):
    if isinstance(value, dict):
        for key, item in value.items():
            yield from in_manifests(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from in_manifests(item, name)
    elif isinstance(value, str) and re.search("pattern|trailer|url_forms", name):
        with suppress(re.error):
            yield re.compile(value, re.MULTILINE), True


def every_pattern():
    yield from in_the_source()
    yield from ((re.compile(rule.pattern, re.ASCII), True) for rule in RULES)
    for path in (REPOSITORY / "manifests").rglob("*.toml"):
        yield from in_manifests(tomllib.loads(path.read_text(encoding="utf-8")))


def pieces_of(tree, generator):
    """A text that matches, more or less, as a list with one item for each character."""
    for operation, argument in tree:
        match operation.name:
            case "LITERAL":
                yield chr(argument)
            case "IN" | "ANY" | "NOT_LITERAL":
                one = re._compiler.compile(_parser.SubPattern(tree.state, [(operation, argument)]))
                yield generator.choice([found[0] for found in one.finditer(CHARACTERS)] or "a")
            case "BRANCH":
                yield from pieces_of(generator.choice(argument[1]), generator)
            case "SUBPATTERN":
                yield from pieces_of(argument[-1], generator)
            case "ATOMIC_GROUP":
                yield from pieces_of(argument, generator)
            case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
                for _ in range(min(argument[0] + generator.randrange(3), argument[1])):
                    yield from pieces_of(argument[2], generator)


def near_misses(pattern):
    """Beginnings of matches, each with a piece to repeat after it."""
    generator, tree = random.Random(0), _parser.parse(pattern.pattern, pattern.flags)
    found = {("", character) for character in CHARACTERS}
    for _ in range(40):
        text = "".join(pieces_of(tree, generator))
        for _ in range(min(len(text), 4)):
            start = generator.randrange(len(text))
            end = start + generator.choice((1, 1, 2, 5))
            found |= {(text[:start], text[start:end]), ("", text[:end])}
    return sorted(found)


def grows_too_fast(pattern, searched):
    def seconds(start, piece, size):
        text = start + piece * (size // len(piece)) + "\0\n\0"
        text = text.encode() if isinstance(pattern.pattern, bytes) else text
        started = time.process_time()
        pattern.findall(text) if searched else pattern.fullmatch(text)
        return time.process_time() - started

    for case in near_misses(pattern):
        if seconds(*case, SMALL) > 0.002:
            small, large = (min(seconds(*case, size) for _ in range(2)) for size in (SMALL, GROWTH * SMALL))
            if large > 3 * GROWTH * small:
                return case
    return None


@pytest.mark.slow
def test_every_pattern_takes_linear_time():
    assert grows_too_fast(re.compile(r"\s+$"), searched=True)
    assert grows_too_fast(re.compile(r"key=\w*\d*;"), searched=False)
    patterns = set(every_pattern())
    assert len(patterns) > 100
    slow = {pattern.pattern: grows_too_fast(pattern, searched) for pattern, searched in patterns}
    assert {pattern: case for pattern, case in slow.items() if case} == {}
