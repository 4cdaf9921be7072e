"""An MCP server on stdio that misbehaves to order. Given a file, it starts once that exists."""

import json
import os
import signal
import subprocess
import sys
import time

TOOLS = ["echo", "pids", "exit", "flood", "ignore", "cancelled", "go-deaf"]
cancelled = []


def call(name, arguments):
    match name:
        case "pids":
            helper = subprocess.Popen(["sleep", "600"], stdin=subprocess.DEVNULL)
            return json.dumps([os.getpid(), helper.pid])
        case "exit":
            sys.exit(f"the vault is locked; key {os.environ.get('VAULT_KEY')}")
        case "flood":
            return "x" * 5_000_000
        case "ignore":
            return None
        case "cancelled":
            return json.dumps(cancelled)
    return json.dumps(arguments)


def result_for(method, params):
    if method == "initialize":
        return {"protocolVersion": "2024-11-05", "capabilities": {"tools": {}}}
    if method == "tools/list":
        page = int(params.get("cursor", 0))
        more = {"nextCursor": str(page + 1)} if page + 1 < len(TOOLS) else {}
        return {"tools": [{"name": TOOLS[page], "inputSchema": {"type": "object"}}], **more}
    if method == "notifications/cancelled":
        cancelled.append(params["requestId"])
    if method == "tools/call" and (text := call(params["name"], params["arguments"])):
        return {"content": [{"type": "text", "text": text}]}
    return None


while sys.argv[1:] and not os.path.exists(sys.argv[1]):
    time.sleep(0.01)
for line in sys.stdin:
    message = json.loads(line)
    os.write(1, b'Ready! \xff\n\n[1]\n{"id": 1}\n')
    os.write(2, b"chatter " * 20_000 + b"\n")
    if result := result_for(message["method"], message["params"]):
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
    if message["params"].get("name") == "go-deaf":
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        time.sleep(600)
