"""The stand-in Rembric server's state and routes. ``seed`` is the oldest version, ``new`` the latest."""

import json
import re
import time
from dataclasses import dataclass
from datetime import UTC, datetime

SESSION_ID = re.compile(r"[A-Za-z0-9_-]{8,128}")
ROUTE = re.compile(r"/api/([^/]+)/(?:sessions(?:/([^/]+)/([a-z-]+))?|memory/(recall))")
SEED_ROUTES = ("register", "summary", "end")
NEW_ROUTES = (*SEED_ROUTES, "resume", "turn", "recall-hints", "recall")
LOCKOUT_FAILURES = 10


class RefusalError(Exception):
    def __init__(self, status, code, retry_after=None, **details):
        self.status, self.code, self.retry_after = status, code, retry_after
        self.body = {"ok": False, "code": code, **(details or {"message": code.replace("_", " ")})}


@dataclass
class Row:
    id: str
    slug: str
    token: str
    agent: str
    cwd: str
    started_at: str
    title: str
    status: str = "active"
    summary: str = ""
    summary_final: bool = False
    title_final: bool = False
    turns: int = 0


def now():
    return datetime.now(UTC).isoformat().replace("+00:00", "Z")


def require(condition, name):
    if not condition:
        raise RefusalError(400, "invalid_input", message=f"{name} is not valid")


class RembricState:
    def __init__(self, mode, token):
        self.new = {"seed": False, "new": True}[mode]
        self.tokens = {token: "*"}  # to its scope: ``*``, or the one slug that it may use
        self.projects = {"shop"}
        self.archived = set()
        self.bindings = {}  # a fingerprint, to a slug
        self.sessions = {}
        self.memories = []
        self.reminder = ""  # the answer to the next turn
        self.failed_logins = []

    def add_memory(self, title, content, slug="shop", session=None, **fields):
        memory = {"id": f"memory-{len(self.memories) + 1}", "type": "project", "createdAt": now()}
        self.memories.append(
            memory | fields | {"title": title, "content": content, "slug": slug, "session": session}
        )
        return self.memories[-1]

    def authenticate(self, header):
        if self.new and sum(at > time.time() - 60 for at in self.failed_logins) >= LOCKOUT_FAILURES:
            raise RefusalError(429, "rate_limited", retry_after=60)
        scheme, _, token = header.partition(" ")
        if scheme != "Bearer" or token not in self.tokens:
            self.failed_logins.append(time.time())
            raise RefusalError(401, "token_invalid" if header else "missing_token")
        return token

    def check_project(self, slug, token):
        if slug not in self.projects:
            raise RefusalError(404, "project_not_found", slug=slug)
        if slug in self.archived:
            self.failed_logins.append(time.time())
            raise RefusalError(403, "project_archived")
        if self.tokens[token] not in ("*", slug):
            raise RefusalError(403, "forbidden")

    def answer(self, method, path, token, raw):
        if (method, path) == ("GET", "/healthz"):
            return {"version": "0.42.0" if self.new else "0.15.1"}
        if (method, path) == ("POST", "/api/repositories/resolve") and self.new:
            return self._resolve(_parsed(raw))
        match = ROUTE.fullmatch(path)
        slug, session_id, *names = match.groups() if match else (None, None)
        route = next(filter(None, names), "register")
        if not match or method != "POST" or route not in (NEW_ROUTES if self.new else SEED_ROUTES):
            raise RefusalError(404, "not_found", path=path)
        self.check_project(slug, token)
        subject = self._owned(session_id, slug, token) if session_id else (slug, token)
        body = _parsed(raw)
        require(None not in body.values(), "null")
        return getattr(self, "_" + route.replace("-", "_"))(subject, body)

    def search(self, slug, query, limit):
        """The nearest memories, however far they are, as a vector search gives them."""
        words = set(query.lower().split())
        found = [memory for memory in reversed(self.memories) if memory["slug"] == slug]
        return sorted(found, key=lambda memory: -len(words & set(memory["content"].lower().split())))[:limit]

    def _owned(self, session_id, slug, token):
        row = self.sessions.get(session_id)
        if not row or row.token != token or (self.new and row.slug != slug):
            raise RefusalError(404, "session_not_found")
        if row.status == "deleted":
            raise RefusalError(409, "session_deleted")
        return row

    def _check_text(self, body, name, least, most):
        if name in body:
            text = body[name]
            require(isinstance(text, str) and "\0" not in text, name)
            size = len(text) if self.new else len(text.encode("utf-16-le")) // 2
            require(least <= size <= most and (text.strip() or not least), name)

    def _register(self, owner, body):
        require(isinstance(body.get("id"), str) and SESSION_ID.fullmatch(body["id"]), "id")
        for name, least, most in (("cwd", 0, 4096), ("agent", 1, 120), ("description", 0, 2000)):
            self._check_text(body, name, least, most)
        cwd, created = body.get("cwd", ""), body["id"] not in self.sessions
        fresh = Row(body["id"], *owner, body.get("agent", "unknown"), cwd, now(), cwd.rpartition("/")[2])
        row = self.sessions.setdefault(body["id"], fresh)
        if row.token != fresh.token:
            raise RefusalError(409, "id_collision")
        return {"sessionId": row.id, "scope": "project", "startedAt": row.started_at, "created": created}

    def _summary(self, row, body):
        require("summary" in body, "summary")
        return self._write(row, body)

    def _end(self, row, body):
        reply = self._write(row, body)
        row.status = "ended" if row.status == "active" else row.status
        return reply

    def _write(self, row, body):
        self._check_text(body, "summary", 1, 40_000 if self.new else 20_000)
        self._check_text(body, "title", 1, 200 if self.new else 100)
        require(isinstance(final := body.get("final", False), bool), "final")
        if row.status != "active" and not self.new:
            raise RefusalError(409, "session_already_ended")
        if "summary" in body and (final or not row.summary_final):
            text = body["summary"]
            row.summary, row.summary_final = (
                text if len(text) <= 10_000 else "…[truncated]" + text[-9988:],
                final,
            )
        if "title" in body and (final or not row.title_final):
            row.title, row.title_final = body["title"][:100], final
        return {"sessionId": row.id, "summary": row.summary, "title": row.title}

    def _resume(self, row, body):
        require(not body, "the body")
        previous, row.status = row.status, "active"
        return {"sessionId": row.id, "status": row.status, "previousStatus": previous}

    def _turn(self, row, body):
        require(isinstance(body.get("usedTools"), bool), "usedTools")
        row.turns += 1
        lines, self.reminder = [self.reminder] if self.reminder else [], ""
        return {"sessionId": row.id, "lines": lines}

    def _recall_hints(self, row, body):
        require(isinstance(body.get("prompt"), str), "prompt")
        names = re.findall(r"\b[A-Z]+_[A-Z_]+\b", body["prompt"][:500])
        found = [
            (name, each)
            for name in names
            for each in self.search(row.slug, "", None)
            if name in each["content"]
        ]
        return {"lines": [f"{name}: {memory['title']}" for name, memory in found[:3]]}

    def _recall(self, owner, body):
        require(isinstance(body.get("query"), str) and body["query"], "query")
        require(isinstance(limit := body.get("limit", 5), int) and limit >= 1, "limit")
        found = self.search(owner[0], body["query"], min(limit, 5))
        return {
            "memories": [{"id": m["id"], "title": m["title"], "snippet": m["content"][:240]} for m in found]
        }

    def _resolve(self, body):
        require(body.keys() <= {"fingerprint", "remotes", "rootName", "explicit"}, "a key")
        fingerprint, remotes = body.get("fingerprint", ""), body.get("remotes")
        require(fingerprint is None or re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", fingerprint), "fingerprint")
        require(
            isinstance(remotes, list) and len(remotes) <= 8 and all(len(r) <= 512 for r in remotes), "remotes"
        )
        if slug := self.bindings.get(fingerprint):
            return {"outcome": "bound", "slug": slug}
        return {"outcome": "unbound", "reason": "not_bound" if fingerprint else "no_fingerprint"}


def _parsed(raw):
    try:
        body = json.loads(raw or b"{}")
    except ValueError:
        body = None
    require(isinstance(body, dict), "the body")
    return body
