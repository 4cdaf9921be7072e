"""Drivers that run a real host's turn in a sandbox, against the scripted model.

Make the driver before installing: some write the host's own config file, to point it at the model.
"""

import json
from dataclasses import dataclass

import pytest

from rembric_installer.doctor.codex import app_server
from tests.support.hosts_programs import NODE_PATH, program
from tests.support.model import ModelRequest, ScriptedModel, Step

MODEL = "scripted-model"
TURN_SECONDS = 300
SERVER_WAIT_MS = 60_000  # by default a host asks its model after about 2 s, with or without our tools


@dataclass(frozen=True)
class Run:
    requests: list[ModelRequest]  # those that the script answered, in order
    asides: list[ModelRequest]  # the others: titles, summaries
    output: str

    @property
    def first(self):
        return self.requests[0].text

    @property
    def last(self):
        return self.requests[-1].text


class Host:
    name: str  # as ``--host`` takes it
    binary: str
    writing_tool: tuple[str, str, str]  # its name, and its arguments for the path and the text

    def __init__(self, sandbox):
        self.sandbox = sandbox
        self.program = program(self.binary)
        self.configure()

    def configure(self):
        pass

    def environ(self, url):
        return {"SCRIPTED_MODEL_URL": f"{url}/v1"}

    def arguments(self, prompt, url, resume):
        raise NotImplementedError

    def call(self, tool, server="rembric", **arguments):
        """The step with which this host's model calls an MCP tool."""
        return Step(tool=tool, arguments=arguments)

    def write(self, file, **options):
        """The step that creates a file with this host's own tool."""
        tool, path, text = self.writing_tool
        return Step(tool=tool, arguments={path: str(file), text: "x"}, **options)

    def run(self, *arguments, env=None, **options):
        """Run the host's own command line."""
        env = {"PATH": NODE_PATH} | (env or {})
        return self.sandbox.run(self.program, *arguments, env=env, timeout=TURN_SECONDS, **options)

    def turn(self, prompt, *steps, cwd, resume=False, flags=(), env=None):
        """Type a prompt, in a new session or the last one. A step that is a string is an answer in words."""
        script = [Step(step) if isinstance(step, str) else step for step in steps or ["Done."]]
        with ScriptedModel(*script) as model:
            env = self.environ(model.url) | {"PWD": str(cwd)} | (env or {})
            result = self.run(*self.arguments(prompt, model.url, resume), *flags, cwd=cwd, env=env)
        output = result.stdout + result.stderr
        assert not model.faults, model.faults
        assert not model.steps, f"{self.name} never asked for {model.steps}: {output}"
        answered = [request for request in model.requests if request.step]
        return Run(answered, [request for request in model.requests if not request.step], output)

    def write_config(self, path, text):
        file = self.sandbox.home / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8")


class Claude(Host):
    name = binary = "claude"
    writing_tool = "Write", "file_path", "content"

    def environ(self, url):
        return {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": "sk-ant-made-up",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MCP_STARTUP_WAIT_MS": str(SERVER_WAIT_MS),
            "ENABLE_TOOL_SEARCH": "false",
        }

    def arguments(self, prompt, url, resume):
        return ["-p", prompt, "--allowedTools=Write", *["--continue"] * resume]


class Codex(Host):
    """It runs no hook until ``approve_hooks``, as for a user."""

    name = binary = "codex"

    def arguments(self, prompt, url, resume):
        settings = {
            "model": MODEL,
            "model_provider": "scripted",
            "model_providers.scripted.name": "scripted",
            "model_providers.scripted.base_url": f"{url}/v1",
            "model_providers.scripted.wire_api": "responses",
            "model_auto_compact_token_limit": 50_000,
            "mcp_optional_startup_grace_ms": SERVER_WAIT_MS,
            "sandbox_mode": "workspace-write",
            "analytics.enabled": False,
        }
        options = [f"--config={key}={json.dumps(value)}" for key, value in settings.items()]
        return ["exec", *["resume", "--last"] * resume, "--skip-git-repo-check", *options, prompt]

    def write(self, file, **options):
        patch = f"*** Begin Patch\n*** Add File: {file}\n+x\n*** End Patch"
        return Step(tool="exec_command", arguments={"cmd": f"apply_patch <<'END'\n{patch}\nEND"}, **options)

    def app_server(self):
        return app_server(self.program, self.sandbox.environ | {"PATH": NODE_PATH}, str(self.sandbox.home))

    def hooks(self):
        """What ``/hooks`` lists: each has ``key``, ``command``, ``currentHash`` and ``trustStatus``."""
        with self.app_server() as ask:
            (listed,) = ask("hooks/list", cwds=[str(self.sandbox.home)])["data"]
        assert not listed["warnings"] and not listed["errors"], listed
        return listed["hooks"]

    def approve_hooks(self):
        """Do what "trust all" does in ``/hooks``."""
        hashes = {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in self.hooks()}
        with self.app_server() as ask:
            edit = {"keyPath": "hooks.state", "mergeStrategy": "upsert", "value": hashes}
            ask("config/batchWrite", edits=[edit])


class Copilot(Host):
    """Copilot CLI is the harness that VS Code runs."""

    name, binary = "vscode", "copilot"
    writing_tool = "create", "path", "file_text"

    def environ(self, url):
        return {"COPILOT_OFFLINE": "true", "COPILOT_MODEL": MODEL, "COPILOT_PROVIDER_BASE_URL": f"{url}/v1"}

    def arguments(self, prompt, url, resume):
        return ["-p", prompt, "--allow-all-tools", *["--continue"] * resume]


class Opencode(Host):
    name = binary = "opencode"
    writing_tool = "write", "filePath", "content"

    def environ(self, url):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{url}/v1", "apiKey": "made-up"},
            "models": {MODEL: {"limit": {"context": 100_000, "output": 4000}}},
        }
        config = {"model": f"scripted/{MODEL}", "provider": {"scripted": provider}}
        return {
            "OPENCODE_CONFIG_CONTENT": json.dumps(config),
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            "npm_config_offline": "true",
        }

    def arguments(self, prompt, url, resume):
        # Word by word, since it puts quotes around an argument that has a space.
        return ["run", "--continue" if resume else "--title=test", *prompt.split(" ")]


class Hermes(Host):
    name = binary = "hermes"
    writing_tool = "write_file", "path", "content"

    def configure(self):
        self.write_config(
            ".hermes/config.yaml",
            f"""\
model:
  provider: custom
  default: {MODEL}
  base_url: ${{SCRIPTED_MODEL_URL}}
  api_key: made-up
  context_length: 100000
security: {{tirith_enabled: false, allow_lazy_installs: false}}
model_catalog: {{enabled: false}}
compression: {{protect_last_n: 2}}
mcp_discovery_timeout: 60
""",
        )

    def arguments(self, prompt, url, resume):
        return ["chat", "-Q", "-q", prompt, *["--continue"] * resume]


class OpenClaw(Host):
    """It runs in the home folder, as its gateway does; only its config says where the agent works."""

    name = binary = "openclaw"
    writing_tool = "write", "path", "content"
    sessions = 0

    def configure(self):
        provider = {
            "baseUrl": "${SCRIPTED_MODEL_URL}",
            "apiKey": "made-up",
            "api": "openai-completions",
            "models": [{"id": MODEL, "name": MODEL, "contextWindow": 100_000, "maxTokens": 4000}],
        }
        agent = {
            "model": {"primary": f"scripted/{MODEL}"},
            "cwd": "${AGENT_FOLDER}",
            "skipBootstrap": True,
            "compaction": {"keepRecentTokens": 1},
        }
        config = {
            "agents": {"defaults": agent},
            "update": {"checkOnStart": False},
            "models": {"catalogRefresh": {"enabled": False}, "providers": {"scripted": provider}},
        }
        self.write_config(".openclaw/openclaw.json", json.dumps(config, indent=2) + "\n")

    def environ(self, url):
        return super().environ(url) | {"OPENCLAW_OFFLINE": "1"}

    def arguments(self, prompt, url, resume):
        self.sessions += not resume
        return ["agent", "--local", "--session-id", f"session-{self.sessions}", "-m", prompt]

    def call(self, tool, server="rembric", **arguments):
        return Step(
            tool="tool_call", arguments={"id": f"{server}__{tool.replace('.', '-')}", "args": arguments}
        )

    def turn(self, prompt, *steps, cwd, env=None, **options):
        env = {"AGENT_FOLDER": str(cwd)} | (env or {})
        return super().turn(prompt, *steps, cwd=self.sandbox.home, env=env, **options)


DRIVERS = {driver.name: driver for driver in (Claude, Codex, Copilot, Opencode, Hermes, OpenClaw)}
SLOW_TO_START = ("hermes", "openclaw", "opencode")


def quick_ones_by_default(names):
    """As parameters. Each host's own session test always runs, but these take too long for every other."""
    return [pytest.param(name, marks=[pytest.mark.slow] * (name in SLOW_TO_START)) for name in names]
