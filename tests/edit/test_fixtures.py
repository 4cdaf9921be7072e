"""Every file of every case in fixtures/configs."""

import json
from pathlib import Path

import pytest

from rembric_installer.edit import Append, Delete, EditError, Put, parse, same
from tests.support.documents import applied, oracle, places

CASES = Path(__file__).parents[1] / "fixtures" / "configs"
JSON_FORMATS = {"openclaw": "json5", "opencode": "jsonc", "vscode": "jsonc"}


def configs(case):
    host = case.name.partition("--")[0]
    for path in sorted((case / "home").rglob("*")):
        if path.suffix in (".toml", ".yaml"):
            yield path, path.suffix[1:]
        elif path.suffix.startswith(".json"):
            yield path, JSON_FORMATS.get(host, "json")


def check_every_container(content, format):
    document = parse(content, format, "config")
    for path, value in places(document.data):
        if isinstance(value, dict):
            addition, ours = Put((*path, "rembric"), {"args": ["a"]}), (*path, "rembric")
        elif isinstance(value, list):
            addition, ours = Append(path, {"command": "a"}), (*path, len(value))
        else:
            continue
        edited = document.edit([addition])
        assert same(oracle(edited.content, format), applied(document.data, addition))
        assert parse(edited.content, format, "config", edited.hints).edit([Delete(ours)]).content == content


@pytest.mark.parametrize("case", sorted(CASES.iterdir()), ids=lambda case: case.name)
def test_a_case_is_edited_everywhere_and_restored_unless_it_does_not_parse(case):
    files, refusals = list(configs(case)), []
    for path, format in files:
        try:
            check_every_container(path.read_bytes(), format)
        except EditError as error:
            refusals.append(str(error))

    is_refused = json.loads((case / "case.json").read_bytes())["expect"] == "refuse"
    assert files
    assert len(refusals) == (is_refused and "section-is-list" not in case.name), refusals
    assert all(message.split(":")[1].isdigit() for message in refusals)
