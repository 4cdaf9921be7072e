"""The stand-in Rembric server's MCP tools, served by the official SDK."""

import json

import jsonschema
import mcp_types as types
from mcp.server.lowlevel import Server
from mcp.shared.exceptions import MCPError

from tests.support.rembric_api import RefusalError


def _text(most=None):
    return {"type": "string", "minLength": 1} | ({"maxLength": most} if most else {})


def _count(most):
    return {"type": "integer", "minimum": 0, "maximum": most}


def _schemas(new):
    kinds = ["user", "feedback", "project", "reference", *["procedural"] * new]
    tags = {"type": "array", "items": _text(), "minItems": int(new), "maxItems": 64}
    save = {"type": {"type": "string", "enum": kinds}, "title": _text(100), "content": _text(), "tags": tags}
    tools = {
        "memory.save": (
            save | {"topic_key": _text(128), "sessionId": _text()},
            list(save) if new else ["type", "content"],
        ),
        "memory.search": ({"query": _text(), "limit": _count(200)}, []),
        "memory.context": ({"sessions": _count(25), "memories": _count(100), "prompts": _count(50)}, []),
        "memory.session_summary": (
            {"summary": _text(10_000), "title": _text(100), "sessionId": _text()},
            ["summary"],
        ),
        "memory.get_batch" if new else "memory.get": (
            ({"ids": {"type": "array", "items": _text()}}, ["ids"]) if new else ({"id": _text()}, ["id"])
        ),
    }
    return {
        name: {
            "type": "object",
            "properties": properties,
            "required": required,
            "additionalProperties": not new,
        }
        for name, (properties, required) in tools.items()
    }


def tool_server(state):
    schemas = _schemas(state.new)

    async def list_tools(context, params):
        tools = [
            types.Tool(name=name, description=name, input_schema=schema) for name, schema in schemas.items()
        ]
        return types.ListToolsResult(tools=tools)

    async def call_tool(context, params):
        arguments = params.arguments or {}
        try:
            jsonschema.validate(arguments, schemas.get(params.name, False))
        except jsonschema.ValidationError as error:
            raise MCPError(-32602, error.message) from None
        try:
            payload, failed = _Call(state, context.request).run(params.name, arguments), False
        except RefusalError as refusal:
            payload, failed = refusal.body, True
        content = [types.TextContent(type="text", text=json.dumps(payload))]
        return types.CallToolResult(
            content=content, structured_content=None if failed else payload, is_error=failed
        )

    return Server(
        "rembric", instructions="Save what you settle.", on_list_tools=list_tools, on_call_tool=call_tool
    )


class _Call:
    def __init__(self, state, request):
        self.state, self.headers = state, request.headers
        self.slug = request.url.path.removeprefix("/mcp").strip("/")
        self.token = self.headers["authorization"].removeprefix("Bearer ")

    def run(self, tool, arguments):
        if self.slug:
            self.state.check_project(self.slug, self.token)
        elif self.state.new and "x-rembric-repo-fingerprint" in self.headers:
            raise RefusalError(400, "project_unbound")
        return getattr(self, tool.removeprefix("memory."))(arguments)

    def save(self, arguments):
        row = self._session(arguments)
        memory = self.state.add_memory(**{"title": ""} | arguments, slug=self.slug, session=row and row.id)
        return {"id": memory["id"], "status": "active", "candidates": [], "judgmentRequired": False}

    def search(self, arguments):
        found = self.state.search(self.slug, arguments.get("query", ""), arguments.get("limit", 8))
        return {"count": len(found), "memories": found}

    def get_batch(self, arguments):
        return {
            "memories": [
                each for each in self.state.search(self.slug, "", None) if each["id"] in arguments["ids"]
            ]
        }

    def get(self, arguments):
        if not (found := self.get_batch({"ids": [arguments["id"]]})["memories"]):
            raise RefusalError(404, "not_found")
        return {"memory": found[0]}

    def context(self, arguments):
        rows = [row for row in reversed(self.state.sessions.values()) if row.slug == self.slug]
        return {
            "recentSessions": [
                {"id": row.id, "agent": row.agent, "startedAt": row.started_at, "status": row.status}
                | {"title": row.title, "summary": row.summary[:350] or None}
                for row in rows[: arguments.get("sessions", 3)]
            ],
            "recentMemories": [
                {key: memory[key] for key in ("id", "type", "title", "createdAt")}
                | {"snippet": memory["content"][:350]}
                for memory in self.state.search(self.slug, "", arguments.get("memories", 10))
            ],
        }

    def session_summary(self, arguments):
        if not (row := self._session(arguments)):
            raise RefusalError(404, "session_not_found")
        row.summary, row.summary_final = arguments["summary"], True
        if "title" in arguments:
            row.title, row.title_final = arguments["title"], True
        return {"ok": True, "sessionId": row.id, "applied": True}

    def _session(self, arguments):
        active = {
            row.id: row
            for row in self.state.sessions.values()
            if (row.status, row.token, row.slug) == ("active", self.token, self.slug)
        }
        if not self.state.new:
            return next(reversed(active.values()), None)
        named = active.get(self.headers.get("x-rembric-session")) or active.get(arguments.get("sessionId"))
        return named or (next(iter(active.values())) if len(active) == 1 else None)
