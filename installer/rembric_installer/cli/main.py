"""The entry point, and the one place where errors become messages and exit codes."""

import atexit
import gc
import os
import sys
from importlib import import_module

from rembric_hooks.errors import RembricError, UsageError
from rembric_installer.cli.output import complain, print_json
from rembric_installer.cli.parser import ACTIONS, parse_options
from rembric_installer.machine import this_machine

INTERRUPTED = 130
YOUNG_OBJECTS = 100_000  # between collections: more than a whole --status makes


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    atexit.register(gc.freeze)  # Collecting garbage on the way out takes a tenth of a --status.
    gc.set_threshold(YOUNG_OBJECTS)
    try:
        code = _run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (RembricError, OSError) as error:
        _fail(str(error), arguments)
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        _fail("interrupted; each host is either done or as it was", arguments)
        return INTERRUPTED
    return code


def _fail(message: str, arguments: list[str]) -> None:
    complain(f"rembric-install: {message}")
    if "--json" in arguments:
        print_json({"status": "failed", "error": message})


def _run(arguments: list[str]) -> int:
    if not arguments and sys.stdin.isatty() and sys.stdout.isatty():
        return _run_tui()
    options = parse_options(arguments)
    name = "change" if options.command in ACTIONS else (options.command or "status").replace("-", "_")
    return int(import_module(f"{__package__}.{name}").run(options, this_machine()))


def _run_tui() -> int:
    gc.disable()  # Textual's import makes many objects and no garbage.
    from rembric_installer.tui.app import main

    gc.freeze()
    gc.enable()
    return main()
