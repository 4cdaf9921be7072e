// Written by rembric-install. Forwards OpenClaw's events to the shared memory and applies its replies.
import { spawn } from "node:child_process";
import { homedir } from "node:os";
import { resolve } from "node:path";

const expandHome = (path) => path.replace(/^~(?=\/|$)/, () => homedir());

const LAUNCHER = expandHome(__REMBRIC_HOOK__);
const WAIT_MS = 5000;
const RESULT_CHARACTERS = 65536;

/** Resolves to the hook's reply, or to {} if it is missing, slow or broken. */
function runHook(event, payload) {
  return new Promise((resolve, reject) => {
    const input = JSON.stringify(payload);
    const shell = process.platform === "win32"; // the launcher is a batch file there
    const options = { shell, stdio: ["pipe", "pipe", "ignore"], windowsHide: true };
    const child = spawn(shell ? `"${LAUNCHER}"` : LAUNCHER, ["openclaw", event], options);
    const timer = setTimeout(() => (child.kill(), child.stdout.destroy(), reject()), WAIT_MS);
    let output = "";
    child.on("error", () => (clearTimeout(timer), reject()));
    child.on("close", () => (clearTimeout(timer), resolve(output)));
    child.stdout.setEncoding("utf8").on("data", (text) => (output += text));
    child.stdin.on("error", () => {}).end(input);
  })
    .then((output) => ({ ...JSON.parse(output) }))
    .catch(() => ({}));
}

function textOf(content) {
  if (!Array.isArray(content)) return typeof content === "string" ? content : "";
  return content.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n");
}

// By session id. The gateway loads this file more than once, and shares a session's events among the copies.
const sessions = (globalThis[Symbol.for("rembric.sessions")] ??= new Map());

// OpenClaw waits for only some hooks, so each session's events queue here to stay in order.
function send(event, ctx, fields) {
  const session = sessions.get(ctx.sessionId);
  if (!session) return {}; // only a prompt or a compaction says where a session works
  const payload = { session_id: ctx.sessionId, session_key: ctx.sessionKey, ...session.run, ...fields };
  session.sent = session.sent.then(() => runHook(event, { cwd: session.cwd, ...payload }));
  return session.sent;
}

function register(api) {
  function on(name, hook) {
    api.on(name, async (event, ctx) => {
      try {
        return await hook(event, ctx);
      } catch {}
    });
  }

  function sessionOf(ctx) {
    const agents = api.config?.agents;
    const folder = agents?.entries?.[ctx.agentId]?.cwd ?? agents?.defaults?.cwd ?? ctx.workspaceDir;
    if (!sessions.has(ctx.sessionId)) sessions.set(ctx.sessionId, { sent: Promise.resolve() });
    return Object.assign(sessions.get(ctx.sessionId), folder && { cwd: resolve(expandHome(folder)) });
  }

  on("before_prompt_build", async ({ prompt, currentUserMessage, messages }, ctx) => {
    const session = sessionOf(ctx);
    session.run = { trigger: ctx.trigger, origin: ctx.inputProvenance?.kind };
    // The compaction hooks carry no summary. It is new while no prompt has followed it.
    const summary = messages.findLast((message) => message.role === "compactionSummary");
    if (summary && !messages.some((message) => message.role === "user" && message.timestamp > summary.timestamp)) {
      send("PostCompact", ctx, { compaction_summary: summary.summary });
    }
    const reply = await send("UserPromptSubmit", ctx, { prompt: currentUserMessage ?? prompt });
    return { appendSystemContext: reply.standing, prependContext: reply.context };
  });

  on("after_tool_call", async ({ toolName, params, result, error }, ctx) => {
    const response = textOf(result?.content).slice(0, RESULT_CHARACTERS);
    if (!error) await send("PostToolUse", ctx, { tool_name: toolName, tool_input: params, tool_response: response });
  });

  on("agent_end", async ({ messages }, ctx) => {
    const turn = messages.slice(messages.findLastIndex((message) => message.role === "user") + 1);
    const answers = turn.filter((message) => message.role === "assistant").map(({ content }) => textOf(content));
    await send("Stop", ctx, { last_assistant_message: answers.findLast(Boolean) });
    sessionOf(ctx).run = {};
  });

  on("before_compaction", async (_, ctx) => {
    sessionOf(ctx);
    await send("PreCompact", ctx);
  });

  on("session_end", async ({ sessionId, nextSessionId }, ctx) => {
    const ended = send("SessionEnd", ctx);
    // A reset empties the conversation but keeps its id.
    if (nextSessionId === sessionId) await send("SessionStart", ctx, { source: "clear" });
    else sessions.delete(sessionId);
    await ended;
  });
}

export default { id: "rembric", name: "Rembric", register };
