"""An install's worth of edits to a large config, from bytes to verified bytes, in CPU time."""

import json
import time
import tomllib

import yaml

from rembric_hooks.limits import MB
from rembric_installer.edit import Append, Put, parse, render
from tests.benchmarks import targets
from tests.benchmarks.harness import interleave

EVENTS = [
    "SessionStart",
    "UserPromptSubmit",
    "PostToolUse",
    "PreCompact",
    "PostCompact",
    "Stop",
    "SessionEnd",
]
OPERATIONS = [
    Put(("mcp_servers", "rembric"), {"command": "/opt/rembric-mcp", "args": ["--host", "codex"]}),
    *(Append(("hooks", event), {"hooks": [{"command": f"rembric-hook {event}"}]}) for event in EVENTS),
    *(Append(("permissions", "allow"), f"mcp__rembric__tool{number}") for number in range(7)),
]
# What counts as one parse. For YAML that is libyaml's, several times faster than yaml.safe_load.
PARSERS = {
    "toml": tomllib.loads,
    "yaml": lambda text: yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)),
}


def config(format, size):
    """The bulk lies in the section that is edited, which is the slow case."""

    def written(count):
        server = {"command": "npx", "args": ["-y", "some-server", "--port", "8080"], "timeout": 30.5}
        servers = {f"server{n}": server | {"env": {"URL": f"https://example.com/{n}"}} for n in range(count)}
        data = {"permissions": {"allow": ["Read"]}, "mcp_servers": servers}
        if format in PARSERS:
            return render(data, format)
        text = json.dumps(data, indent=2)
        if format != "json":
            text = text.replace('"npx",', '"npx", // pinned').replace('"8080"', '"8080",')
        return text.replace('"command"', "command").replace('"npx"', "'npx'") if format == "json5" else text

    return written(int(size / len(written(100)) * 100))


def cpu_seconds(work):
    started = time.process_time()
    work()
    return time.process_time() - started


def measure(bench, format, megabytes):
    text = config(format, megabytes * MB)
    content, work = text.encode(), f"Edit {megabytes} MB of {format}"
    subjects = {"edit": lambda: cpu_seconds(lambda: parse(content, format, "config").edit(OPERATIONS))}
    if format in PARSERS:
        subjects["parse"] = lambda: cpu_seconds(lambda: PARSERS[format](text))
    timings = interleave(1 if megabytes > 1 else 3, **subjects)
    if format in PARSERS:
        bench.report(work, timings["edit"], timings["parse"], unit="parses", target=targets.OTHER_EDIT)
    else:
        bench.report_value(
            work, timings["edit"].median, "s", target=None if format == "json5" else targets.JSON_EDIT
        )


def run(bench):
    for megabytes in [0.5] if bench.quick else [0.5, 5]:
        for format in ("json", "jsonc", "json5", "toml", "yaml"):
            measure(bench, format, megabytes)
