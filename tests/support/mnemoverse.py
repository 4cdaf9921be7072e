"""A strict stand-in for Mnemoverse's service. The vendor's own local server is run against it."""

from tests.support.stand_in import RejectedError, StandIn, check

KEY = "mk_live_0123made4up5key"
READ = {"query": r".{1,5000}", "top_k?": range(1, 51), "include_associations?": bool, "domain?": str}
WRITE = {"content": r".{1,10000}", "concepts?": [str, 100], "domain?": str}


class Mnemoverse(StandIn):
    tools = ("memory_read", "memory_write")

    def __init__(self):
        super().__init__()
        self.memories = []

    def route(self, method, path, headers, body):
        if path == "/mcp":
            if "x-api-key" in headers or headers.get("authorization") != f"Bearer {KEY}":
                raise RejectedError(
                    401, "wrong_credential_type" if "x-api-key" in headers else "invalid_api_key"
                )
            return self.mcp(method, body)
        if headers.get("x-api-key") != KEY:
            raise RejectedError(401, "invalid_api_key")
        match method, path:
            case "GET", "/api/v1/memory/stats":
                return {"total_atoms": len(self.memories), "domains": ["general"]}
            case "POST", "/api/v1/memory/read" | "/api/v1/memory/write":
                return self.call_tool(f"memory_{path.rpartition('/')[2]}", body)
        raise RejectedError(404, "no such route")

    def call_tool(self, name, arguments):
        check(arguments, {"memory_read": READ, "memory_write": WRITE}[name])
        if name == "memory_write":
            self.memories.append(arguments["content"])
            return {"stored": True, "atom_id": f"atom-{len(self.memories)}", "importance": 0.5}
        # Like the service, it returns its nearest notes however far they are.
        items = [
            {"atom_id": f"atom-{number}", "content": content, "domain": "general", "relevance": 0.73}
            for number, content in enumerate(self.memories, 1)
        ]
        return {"items": items, "search_time_ms": 1}
