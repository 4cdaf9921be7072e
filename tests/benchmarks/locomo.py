"""Hit@5 on LoCoMo, through ``rembric-memory import`` and ``memory.search``.

The data is not ours to ship. Give the folder that holds it: ``python -m tests.benchmarks.locomo FOLDER``.
"""

import json
import re
import sys
import tempfile
from datetime import datetime
from itertools import count, takewhile
from pathlib import Path

from tests.support.sandbox import Sandbox


def lines(conversation):
    """One memory for each turn of the dialogue, with its session and that session's date."""
    for session in takewhile(conversation.__contains__, (f"session_{number}" for number in count(1))):
        date = datetime.strptime(conversation[f"{session}_date_time"], "%I:%M %p on %d %B, %Y")
        for turn in conversation[session]:
            content = f"{turn['speaker']}: {turn['text']}"
            yield {
                "id": turn["dia_id"],
                "content": content,
                "session": session,
                "created_at": date.isoformat(),
            }


def questions(conversation):
    for each in conversation["qa"]:
        if each["category"] <= 4 and each.get("evidence"):
            yield each["question"], set(re.findall(r"D\d+:\d+", " ".join(each["evidence"])))


def hits(sandbox, path):
    conversation = json.loads(path.read_text(encoding="utf-8"))
    folder = sandbox.repository(path.stem)
    export = sandbox.root / "import.jsonl"
    export.write_text("".join(f"{json.dumps(line)}\n" for line in lines(conversation)))
    sandbox.run("rembric-memory", "import", export, cwd=folder)
    asked = list(questions(conversation))
    client = {"name": "benchmark", "version": "1"}
    calls = [("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})]
    calls += [
        ("tools/call", {"name": "memory.search", "arguments": {"query": text, "limit": 5}})
        for text, _ in asked
    ]
    messages = (
        {"jsonrpc": "2.0", "id": at, "method": method, "params": params}
        for at, (method, params) in enumerate(calls)
    )
    served = sandbox.run(
        "rembric-mcp", stdin="".join(f"{json.dumps(each)}\n" for each in messages), cwd=folder
    )
    results = {reply["id"]: reply["result"] for reply in map(json.loads, served.stdout.splitlines())}
    for at, (_, evidence) in enumerate(asked, 1):
        found = json.loads(results[at]["content"][0]["text"])["memories"]
        yield any(memory["id"] in evidence for memory in found)


def main(folder):
    everything = []
    with tempfile.TemporaryDirectory() as root:
        sandbox = Sandbox(Path(root))
        for path in sorted(Path(folder).glob("*.json")):
            found = list(hits(sandbox, path))
            everything += found
            print(f"{path.stem}: {sum(found) / len(found):.1%} of {len(found)}")
    print(f"hit@5: {sum(everything) / len(everything):.1%} of {len(everything)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
