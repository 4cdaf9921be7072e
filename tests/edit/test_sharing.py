"""YAML as PyYAML dumps data in which one object stands in several places."""

import json
import random

import pytest
import yaml

from rembric_installer.edit import Append, Delete, Put, parse


def shared_data(chance, made, depth=0):
    if made and chance.random() < 0.35:
        return chance.choice(made)
    if depth and (depth == 3 or chance.random() < 0.2):
        return chance.choice(["a", "*b", 1, None, "two\nlines"])
    children = [shared_data(chance, made, depth + 1) for _ in range(chance.randrange(4) if depth else 4)]
    made.append(children if depth and chance.random() < 0.4 else dict(zip("abcd", children, strict=False)))
    return made[-1]


def some_container(chance, node, path=()):
    keys = node if isinstance(node, dict) else range(len(node))
    inner = [key for key in keys if isinstance(node[key], dict | list)]
    if not inner or chance.random() < 0.25:
        return path, node
    key = chance.choice(inner)
    return some_container(chance, node[key], (*path, key))


@pytest.mark.parametrize("flow", [False, None, True])
def test_an_edit_reaches_one_place_and_its_undo_restores_every_alias(flow):
    for seed in range(150):
        chance = random.Random(seed)
        data = shared_data(chance, [])
        content = yaml.safe_dump(data, default_flow_style=flow).encode()
        expected = json.loads(json.dumps(data))
        path, container = some_container(chance, expected)
        if isinstance(container, list):
            edit, undo = Append(path, "ours"), Delete((*path, len(container)))
            container.append("ours")
        else:
            edit, undo = Put((*path, "ours"), {"k": 1}), Delete((*path, "ours"))
            container["ours"] = {"k": 1}

        edited = parse(content, "yaml", "config").edit([edit])
        assert yaml.load(edited.content, yaml.SafeLoader) == expected, seed
        assert parse(edited.content, "yaml", "config", edited.hints).edit([undo]).content == content, seed
