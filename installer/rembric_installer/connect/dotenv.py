"""The values in a ``.env`` file, as far as URLs, ports and tokens need."""

import re

ASSIGNMENT = re.compile(
    r"""(?m)^[ \t]*(?:export +)?(\w+)[ \t]*[=:][ \t]*(?:"([^"\n]*)"|'([^'\n]*)'|([^\s#]\S*))?"""
)


def dotenv_values(content: bytes | None) -> dict[str, str]:
    text = "\n".join((content or b"").decode("utf-8-sig", "replace").splitlines())
    return {name: "".join(spellings) for name, *spellings in ASSIGNMENT.findall(text)}
