"""Writes the catalogues and the plugin that hosts install from this repository, out of ``manifests/``."""

import json
import shutil
import tomllib
from collections.abc import Iterator
from pathlib import Path

from rembric_hooks import __version__
from rembric_hooks.events import Json
from rembric_hooks.locations import APP
from rembric_hooks.settings import BackendSettings, Settings
from rembric_installer.hosts.commands import command_texts
from rembric_installer.hosts.manifest import Host, load_host
from rembric_installer.hosts.places import fill
from rembric_installer.hosts.servers import server_blocks

ROOT = Path(__file__).resolve().parents[1]
MANIFEST = tomllib.loads((ROOT / "manifests" / "marketplace.toml").read_text(encoding="utf-8"))
ABOUT = fill(MANIFEST["about"], {"version": __version__})


def generated() -> dict[str, str]:
    """Each file's text, by its path from the root."""
    return {path: text for name, form in MANIFEST["hosts"].items() for path, text in _files(name, form)}


def _files(name: str, form: Json) -> Iterator[tuple[str, str]]:
    manifest = load_host(name, "linux").manifest
    host = Host(name, manifest | {key: manifest[key] | form.get(key, {}) for key in ("hooks", "commands")})
    folder, command_file = f"marketplace/{name}", form["commands"]["file"]
    kind = command_file.partition("/")[0]
    parts = {"hooks": "hooks.json", "mcpServers": "mcp.json", kind: kind}
    listed = {"name": ABOUT["name"], "source": form["source"], "description": ABOUT["description"]}
    documents = {
        form["catalogue"]: {"name": APP, **fill(form.get("listing", {}), ABOUT), "plugins": [listed]},
        form["plugin"]: ABOUT | {key: f"./{folder}/{part}" for key, part in parts.items()},
        f"{folder}/hooks.json": _hooks(host, form["line"]),
        f"{folder}/mcp.json": {"mcpServers": _servers(host, form)},
    }
    for path, document in documents.items():
        yield path, json.dumps(document, indent=2) + "\n"
    for command, text in command_texts(host, Settings()):
        yield f"{folder}/{fill(command_file, {'name': command})}", text


def _hooks(host: Host, start: str) -> Json:
    section, hooks = host.manifest["hooks"], {}
    for native, event in section["events"].items():
        template = section.get("entry_for", {}).get(native, section["entry"])
        line = f"{start} {host.name} {event}"
        hooks[native] = [fill(template, {"line": line, "guarded_line": line})]
    return {**section.get("beside", {}), "hooks": hooks}


def _servers(host: Host, form: Json) -> Json:
    settings = Settings(backend=BackendSettings(env_vars=tuple(form.get("variables", ()))))
    return server_blocks(host.manifest["mcp"][0], host.name, settings, lambda rest: form["server"] + rest)


def main() -> None:
    files = generated()
    for name in MANIFEST["hosts"]:
        shutil.rmtree(ROOT / "marketplace" / name, ignore_errors=True)
    for path, text in files.items():
        (ROOT / path).parent.mkdir(parents=True, exist_ok=True)
        (ROOT / path).write_bytes(text.encode())


if __name__ == "__main__":
    main()
