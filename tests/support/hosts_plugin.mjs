import { readFileSync } from "node:fs";

/** Loads a JavaScript shim as its host does. OpenClaw's hooks return their result; opencode's change an argument. */
export async function loadHooks(shim, directory) {
  const plugin = await import(`data:text/javascript;base64,${readFileSync(shim).toString("base64")}`);
  const hooks = {};
  if (plugin.default) {
    plugin.default.register({ config: {}, on: (name, hook) => (hooks[name] = hook) });
  } else {
    const client = { tui: { showToast: async () => {} } };
    for (const start of Object.values(plugin)) Object.assign(hooks, await start({ client, directory }));
  }
  return { hooks, returnsResults: Boolean(plugin.default) };
}
