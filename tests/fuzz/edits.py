"""Fuzzes the config editors. Needs ``pip install atheris``.

    python -m tests.fuzz.edits FORMAT [CORPUS_FOLDER] -max_total_time=60 -max_len=200

Any text is either refused with an EditError, or reads as another parser reads it and survives an addition
and its undoing byte for byte.
"""

import random
import re
import sys
import zlib
from contextlib import suppress

from rembric_installer.edit import EditError, parse, same
from tests.support.documents import oracle, random_addition

# The hosts' parsers and the oracles differ on a late BOM, on YAML's bare tag, and on what ends a comment.
DISPUTED = "(?s).\ufeff|[\u2028\u2029]|!(?!!)"


def check(content, format):
    try:
        document = parse(content, format, "fuzzed")
    except EditError:
        return
    theirs = document.data
    if not re.search(DISPUTED, content.decode()):
        with suppress(Exception):  # The other parsers refuse some of what the hosts accept.
            theirs = oracle(content, format)
    assert same(document.data, theirs)
    addition, undo = random_addition(random.Random(zlib.crc32(content)), document.data, format)
    try:
        edited = document.edit([addition])
    except EditError:
        if format == "yaml":  # Aliases, tags and keys that are not text may rightly be refused.
            return
        raise
    assert parse(edited.content, format, "fuzzed", edited.hints).edit(undo).content == content


if __name__ == "__main__":
    import atheris

    fuzzed_format = sys.argv.pop(1)
    check(b"", fuzzed_format)  # Loads the format's modules, so that they are instrumented.
    atheris.instrument_all()
    atheris.Setup(sys.argv, lambda content: check(content, fuzzed_format))
    atheris.Fuzz()
