"""``--server``: a Rembric server's files in the current folder, and with ``--up`` its start."""

from argparse import Namespace
from pathlib import Path

from rembric_installer.cli.connect import read_token
from rembric_installer.cli.output import print_json, say
from rembric_installer.connect.docker import start_server
from rembric_installer.connect.server import plan_server, write_server
from rembric_installer.machine import Machine


def run(options: Namespace, machine: Machine) -> int:
    token = read_token() if options.token_stdin else options.token or ""
    plan = plan_server(machine, Path.cwd(), port=options.port, bind=options.bind or "", token=token)
    tell = (lambda *_: None) if options.json else say
    if not options.dry_run:
        write_server(plan)
    for change in plan.changes:
        tell(f"{change.verb:6} {machine.short(change.path)}")
    for note in plan.notes:
        tell(note, "yellow")
    version, steps = None, ["Start it: `rembric-install --server --up`, in this folder.", *plan.steps]
    if options.up and not options.dry_run:
        tell("Starting it. The first time, Docker downloads the image.")
        version, steps = start_server(plan, pull=options.pull), plan.steps
        tell(f"Rembric {version} is running at {plan.url}.", "bold green")
    if options.json:
        changes = [{"path": change.path, "change": change.verb} for change in plan.changes]
        facts = {"url": plan.url, "version": version, "changes": changes, "notes": plan.notes, "steps": steps}
        print_json({"status": "ok", "action": "server", "dry_run": options.dry_run} | facts)
    elif options.dry_run:
        say("\nThis was a dry run: nothing was changed.", "bold")
    else:
        say("\nLeft for you to do:", "bold")
        say("\n".join(f"  - {step}" for step in steps))
    return 0
