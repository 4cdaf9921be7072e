"""A strict stand-in for the Remembrance registry, written from what its own clients send and read."""

from tests.support.stand_in import RejectedError, StandIn, check

KEY = "made-up-organisation-key"
SHORT, LONG = r".{1,512}", r".{1,12000}"
RUNTIME = {"codex", "claude_code", "cursor", "openclaw", "vs_code", "opencode", "other", "unknown"}
PROVIDER = {"codex", "claude", "cursor", "openclaw", "vscode", "opencode", "generic", "other"}
DIRECTIVE = r"dir_[A-Za-z0-9_-]{16,80}"
SCHEMAS = {
    "query": {
        "task": {"domain": SHORT, "summary": LONG, "constraints": [SHORT, 40]},
        "limit?": range(1, 21),
        "agent?": {"provider?": PROVIDER},
        "client_context?": {
            "surface": {"plugin_hook", "mcp", "rest", "unknown"},
            "runtime?": RUNTIME,
            "trigger_reason?": SHORT,
            "directive_id?": DIRECTIVE,
        },
    },
    "shown": {
        "event": str,
        "directive_id": DIRECTIVE,
        "surface": {"plugin_hook"},
        "runtime": RUNTIME,
        "trigger_reason": SHORT,
    },
    "followed": {"event": str, "directive_id": DIRECTIVE, "query_id": SHORT},
    "task-outcomes": {
        "query_id": SHORT,
        "status": {"completed", "abandoned"},
        "measurement_source": SHORT,
        "idempotency_key": SHORT,
        "result_ids?": [SHORT, 3],
        "success?": {True, False, None},
    },
    "query-feedback": {
        "query_id": SHORT,
        "overall_fit": {"good", "partial", "none"},
        "results": [{"result_id": SHORT, "fit": {"good", "partial", "poor"}}, 20],
    },
    "feedback": {
        "skill_slug": SHORT,
        "useful": bool,
        "query_id?": SHORT,
        "result_id?": SHORT,
        "lesson?": LONG,
    },
    "skill-ideas": {"title": SHORT, "description": LONG},
}
ROUTES = {
    "query_skills": "query",
    "report_task_outcome": "task-outcomes",
    "submit_query_feedback": "query-feedback",
    "submit_feedback": "feedback",
    "propose_skill_idea": "skill-ideas",
}


def skill(slug, **fields):
    return {
        "slug": slug,
        "description": f"How to get {slug} right.",
        "source": "public",
        "result_id": f"res_{slug}",
        "match_tier": "high",
        **fields,
    }


class Remembrance(StandIn):
    tools = (*ROUTES, "get_skill", "a_tool_added_later")

    def __init__(self):
        super().__init__()
        self.skills, self.resources = [skill("vercel-previews")], []
        self.skill_access = {"policy": "allow", "public_skills_allowed": True}
        self.queries = {}
        self.accepted = []  # (route, body), through REST and MCP alike

    def taken(self, route):
        return [body for name, body in self.accepted if name == route]

    def route(self, method, path, headers, body):
        key = headers.get("x-remembrance-api-key") or headers.get("authorization", "").removeprefix("Bearer ")
        if key not in ("", KEY):
            raise RejectedError(401, "bad key")
        name = path.removeprefix("/api/v1/agent/")
        if path == "/api/mcp":
            return self.mcp(method, body)
        if (method, name) == ("GET", "connection-status"):
            scope = "organization" if key else "anonymous"
            return {"status": "ready", "authentication": {"scope": scope, "capabilities": {"query": True}}}
        if method != "POST" or name not in (*ROUTES.values(), "directive-events"):
            raise RejectedError(404, "no such route")
        return self._post(name, body)

    def call_tool(self, name, arguments):
        body = (
            {"skill": {"slug": arguments["slug"], "skill_md": "Pin the Node version."}}
            if name == "get_skill"
            else self._post(ROUTES[name], arguments)
        )
        return {"ok": True, "status": 200, "body": body}

    def _post(self, name, body):
        check(body, SCHEMAS[body.get("event") if name == "directive-events" else name])
        if "query_id" in body and body["query_id"] not in self.queries:
            raise RejectedError(404, "no such query")
        if name == "task-outcomes":
            check(body.get("result_ids", []), [set(self.queries[body["query_id"]]), 3])
            if any(earlier["query_id"] == body["query_id"] for earlier in self.taken(name)):
                raise RejectedError(409, "this query has its outcome")
        self.accepted.append((name, body))
        return self._query() if name == "query" else {"recorded": True}

    def _query(self):
        query_id = f"qry_{len(self.queries) + 1}"
        self.queries[query_id] = [result["result_id"] for result in (*self.skills, *self.resources)]
        return {
            "query_id": query_id,
            "skills": self.skills,
            "resources": self.resources,
            "skill_access": self.skill_access,
            "query_feedback": {"available": True, "query_id": query_id},
            "task_outcome": {"available": True, "eligible_result_ids": self.queries[query_id]},
        }
