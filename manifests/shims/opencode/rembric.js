// Written by rembric-install. Forwards opencode's events to the shared memory and applies its replies.
// opencode disables a plugin that exports anything but functions, and an exception here ends the turn.
import { spawn } from "node:child_process";
import { homedir } from "node:os";

const LAUNCHER = __REMBRIC_HOOK__.replace(/^~(?=\/)/, () => homedir());
const WAIT_MS = 5000;
const RESULT_CHARACTERS = 65536;

/** Resolves to the hook's reply, or to {} if it is missing, slow or broken. */
function runHook(event, payload) {
  return new Promise((resolve, reject) => {
    const input = JSON.stringify(payload);
    const shell = process.platform === "win32"; // the launcher is a batch file there
    const options = { shell, stdio: ["pipe", "pipe", "ignore"], windowsHide: true };
    const child = spawn(shell ? `"${LAUNCHER}"` : LAUNCHER, ["opencode", event], options);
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

function textOf(parts) {
  const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
  return typed.map((part) => part.text).join("\n");
}

function harmless(hooks) {
  const guard = (hook) => async (...values) => {
    try {
      await hook(...values);
    } catch {}
  };
  return Object.fromEntries(Object.entries(hooks).map(([name, hook]) => [name, guard(hook)]));
}

export const Rembric = async ({ client, directory }) => {
  const sessions = new Map();

  function sessionOf(id) {
    if (!sessions.has(id)) sessions.set(id, { id, sent: Promise.resolve() });
    return sessions.get(id);
  }

  // opencode does not wait for its `event` hook, so each session's events queue here to stay in order.
  function send(event, session, fields) {
    const names = session.parent ? { session_id: session.parent, agent_id: session.id } : { session_id: session.id };
    session.sent = session.sent.then(() => runHook(event, { ...names, cwd: directory, ...fields }));
    return session.sent;
  }

  return harmless({
    async event({ event: { type, properties } }) {
      if (type === "session.created") {
        const session = sessionOf(properties.info.id);
        const parent = properties.info.parentID;
        session.parent = sessions.get(parent)?.parent ?? parent;
        if (!parent) await send("SessionStart", session, { source: "startup" });
      }
      const session = sessions.get(properties.sessionID);
      if (!session || session.parent) return;
      if (type === "session.compacted") {
        // opencode now asks the model to go on, which may add little to the answer so far.
        const summary = session.text;
        session.text = "";
        await send("PostCompact", session, { compaction_summary: summary });
      } else if (type === "session.idle" && session.answering) {
        const answer = [session.textBeforeCompaction, session.text].filter(Boolean).join("\n\n");
        Object.assign(session, { answering: false, text: "", textBeforeCompaction: "" });
        await send("Stop", session, { last_assistant_message: answer });
      }
    },

    async "command.execute.before"(input) {
      sessionOf(input.sessionID).command = `/${input.command} ${input.arguments}`.trim();
    },

    async "chat.message"({ sessionID }, { message, parts }) {
      const session = sessionOf(sessionID);
      if (session.parent) return;
      const prompt = session.command || textOf(parts);
      Object.assign(session, { answering: true, command: "" });
      const { context, standing, notice } = await send("UserPromptSubmit", session, { prompt });
      session.standing = standing;
      if (context) {
        const id = `${parts.at(-1).id}r`; // sorts after the user's own parts
        parts.push({ id, sessionID, messageID: message.id, type: "text", text: context, synthetic: true });
      }
      if (notice) client.tui.showToast({ body: { message: notice, variant: "warning" } }).catch(() => {});
    },

    async "experimental.chat.system.transform"({ sessionID }, { system }) {
      const standing = sessions.get(sessionID)?.standing;
      // Some models accept only one system message.
      if (standing) system.push([system.pop(), standing].filter(Boolean).join("\n\n"));
    },

    async "tool.execute.after"({ sessionID, tool, args }, output) {
      const result = output.content && textOf(output.content).slice(0, RESULT_CHARACTERS); // MCP tools only
      const fields = { tool_name: tool, tool_input: args, tool_response: result };
      const { context } = await send("PostToolUse", sessionOf(sessionID), fields);
      if (context && output.content) output.content.push({ type: "text", text: context });
      else if (context) output.output += `\n\n${context}`;
    },

    async "experimental.text.complete"({ sessionID }, { text }) {
      if (text.trim()) sessionOf(sessionID).text = text;
    },

    async "experimental.session.compacting"({ sessionID }) {
      const session = sessionOf(sessionID);
      if (session.parent) return;
      Object.assign(session, { textBeforeCompaction: session.text, text: "" });
      await send("PreCompact", session);
    },

    async dispose() {
      const own = [...sessions.values()].filter((session) => !session.parent);
      await Promise.all(own.map((session) => send("SessionEnd", session)));
    },
  });
};
