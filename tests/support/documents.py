"""Config files written the many ways that people write them, with a parser that is not ours for each."""

import copy
import json
import tomllib
from itertools import count

import json5
import yaml

from rembric_installer.edit import Append, Delete, Put

ORACLES = {
    "json": json.loads,
    "jsonc": json5.loads,
    "json5": json5.loads,
    "toml": tomllib.loads,
    "yaml": yaml.safe_load,
}
KEYS = ["a", "b", "hooks", "mcp_servers", "two words", "dot.ted", "é", "on", "#", "q'\""]
STRINGS = [
    "x",
    "",
    "off",
    "1e3",
    "// no",
    "/* no */",
    "# no",
    "a, }",
    "[a]",
    "k: v",
    'it\'s "q"',
    "C:\\t",
    "😀",
]
STRINGS += ["one\n[a]\nb = 1\n", "--flag", "~/bin/x y", "\x7f\u2028"]


def oracle(content, format):
    return ORACLES[format](content.decode("utf-8-sig")) or {}


def random_value(random, format, depth=3):
    kind = random.randrange(6 if depth else 3)
    if kind < 2:
        return random.choice(STRINGS)
    if kind == 2:
        return random.choice([True, False, 0, 1, -7, 2.5, 1e30, *([] if format == "toml" else [None, None])])
    if kind == 3:
        make = random.choice([random_value, random_table])
        return [make(random, format, depth - 1) for _ in range(random.randrange(3))]
    return random_table(random, format, depth - 1)


def random_table(random, format, depth=3):
    return {key: random_value(random, format, depth) for key in random.sample(KEYS, random.randrange(4))}


def places(value, path=()):
    yield path, value
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(key, str) or isinstance(value, list):
                yield from places(item, (*path, key))


def applied(data, operation):
    """The plain meaning of an operation."""
    data = parent = copy.deepcopy(data)
    *stem, last = operation.path
    for key in stem:
        if isinstance(parent, dict) and parent.get(key) is None:
            parent[key] = {}
        parent = parent[key]
    if isinstance(operation, Delete):
        del parent[last]
    elif isinstance(operation, Put):
        parent[last] = operation.value
    else:
        old = parent.get(last) if isinstance(parent, dict) else parent[last]
        parent[last] = [*(old or []), operation.item]
    return data


def random_addition(random, data, format):
    """An operation that adds something, and the operations that take it and its new parents out again."""
    holders = [
        (path, value)
        for path, value in places(data)
        if isinstance(value, dict | list) or (value is None and isinstance(path[-1], str))
    ]
    path, holder = random.choice(holders)
    value = random_value(random, format, 2)
    if isinstance(holder, list):
        item = random_table(random, format, 1) if format == "toml" else value
        return Append(path, item), [Delete((*path, len(holder)))]
    full = (
        *path,
        *[next(key for n in count() if (key := f"ours{n}") not in (holder or ()))] * random.randint(1, 3),
    )
    undo = [Delete(full[:size]) for size in range(len(full), len(path) - (holder is None), -1)]
    if random.random() < 0.3:
        return Append(full, value), [Delete((*full, 0)), *undo]
    return Put(full, value), undo


def random_change(random, data, format):
    """Any operation at all, on the user's values too."""
    paths = [path for path, _ in places(data) if path]
    if not paths or random.random() < 0.3:
        return random_addition(random, data, format)[0]
    path = random.choice(paths)
    if random.random() < 0.5 or (format == "toml" and isinstance(path[-1], int)):
        return Delete(path)
    return Put(path, random_value(random, format, 2))


class Writer:
    """Writes data with random layout. Every comment is numbered, so that a lost one shows."""

    def __init__(self, random, format):
        self.random, self.format = random, format
        self.comments = []

    def document(self, data):
        pick = self.random.choice
        if self.format == "toml":
            text = self.remark_line() + self.toml_table((), data)
        elif self.format == "yaml":
            text = (
                pick(["", "---\n"])
                + self.remark_line()
                + self.yaml_block(data, "")
                + pick(["", "...\n" if data else ""])
            )
        else:
            text = self.gap(True) + self.bracketed(data, pick([True, True, False])) + self.gap(True) + "\n"
        if pick([False, False, True]):
            text = text.removesuffix("\n")
        return (pick(["", "", "\ufeff"]) + text.replace("\n", pick(["\n", "\r\n"]))).encode()

    def comment(self):
        self.comments.append(f"note{len(self.comments)}, \"[{{'")
        return ("// " if self.format.startswith("json") else "# ") + self.comments[-1]

    def line_end(self):
        return (
            self.random.choice(["\n", "\n", " \n"]) if self.random.random() < 0.8 else f"  {self.comment()}\n"
        )

    def remark_line(self, indent=""):
        roll = self.random.random()
        return "" if roll < 0.7 else "\n" if roll < 0.85 else f"{indent}{self.comment()}\n"

    def gap(self, may_break):
        roll = self.random.random()
        if roll < 0.15 and may_break and self.format != "json":
            return f" {self.comment()}\n" + " " * 24 * (self.format == "yaml")
        if roll < 0.2 and self.format in ("jsonc", "json5"):
            return f"/* {self.comment()} */"
        if roll < 0.6 and may_break:
            return "\n" + " " * (24 if self.format == "yaml" else self.random.randrange(3))
        return self.random.choice(["", " "])

    def string(self, text, is_key=False):
        if self.format not in ("json", "jsonc") and self.random.random() < 0.6:
            if text.isascii() and text.isidentifier() and text not in ("on", "off"):
                if is_key or self.format == "yaml":
                    return text
            elif text.isprintable() and "'" not in text and "\\" not in text:
                return f"'{text}'"
            elif self.format == "toml" and text.endswith("\n"):
                return self.random.choice(["'''\n{}'''", '"""{}"""']).format(text)
        return json.dumps(text, ensure_ascii=not text.isprintable())

    def bracketed(self, value, may_break):
        if isinstance(value, str):
            return self.string(value)
        if not isinstance(value, dict | list):
            return json.dumps(value).replace("1e+30", "1.0e+30")
        is_table = isinstance(value, dict)
        is_tight = self.format == "toml" and is_table
        breaks = may_break and not is_tight
        if is_table:
            items = [
                item for key in value for item in self.pairs(self.string(key, True), value[key], may_break)
            ]
        else:
            items = [self.bracketed(item, may_break) for item in value]
        inside = ",".join(
            self.gap(breaks) + item + self.gap(breaks and self.random.random() < 0.2) for item in items
        )
        comma = "," * (bool(items) and self.format != "json" and not is_tight and self.random.random() < 0.3)
        return ("{%s}" if is_table else "[%s]") % (inside + comma + self.gap(breaks))

    def pairs(self, key, value, may_break):
        if self.format != "toml":
            return [f"{key}: {self.bracketed(value, may_break)}"]
        if isinstance(value, dict) and value and self.random.random() < 0.5:
            names = {name: f"{key}.{self.string(name, True)}" for name in value}
            return [pair for name in value for pair in self.pairs(names[name], value[name], may_break)]
        return [f"{key} = {self.bracketed(value, may_break)}"]

    def toml_table(self, path, table, is_item=False):
        body, below = "", []
        for key, value in table.items():
            here = (*path, self.string(key, True))
            is_array = isinstance(value, list) and value and all(isinstance(item, dict) for item in value)
            if isinstance(value, dict) and self.random.random() < 0.7:
                below.append(self.toml_table(here, value))
            elif is_array and self.random.random() < 0.7:
                below.append("".join(self.toml_table(here, item, is_item=True) for item in value))
            else:
                for pair in self.pairs(here[-1], value, True):
                    body += pair + self.line_end() + self.remark_line()
        if is_item or (path and (body or not below or self.random.random() < 0.3)):
            header = ("[[%s]]" if is_item else "[%s]") % ".".join(path)
            body = self.remark_line() + header + self.line_end() + body
        parts = [body, *below]
        if path and not is_item:
            self.random.shuffle(parts)
        return "".join(parts)

    def yaml_block(self, value, indent):
        text, is_table = "", isinstance(value, dict)
        for key, item in value.items() if is_table else enumerate(value):
            text += indent + (self.string(key, True) + ":" if is_table else "-")
            if isinstance(item, dict | list) and item and self.random.random() < 0.75:
                if not is_table and self.random.random() < 0.7:
                    text += " " + self.yaml_block(item, indent + "  ").lstrip()
                    continue
                step = self.random.choice([0, 2] if is_table and isinstance(item, list) else [2, 4])
                text += (
                    self.line_end() + self.remark_line(indent) + self.yaml_block(item, indent + " " * step)
                )
            elif isinstance(item, str) and item.endswith("\n"):
                text += " |\n" + "".join(f"{indent}  {line}\n" for line in item.splitlines())
            else:
                nothing = self.random.choice(["", " ~", "  null"])
                text += nothing if item is None else " " + self.bracketed(item, True)
                text += self.line_end() + self.remark_line(indent + self.random.choice(["", "  "]))
        return text
