// Loads a JavaScript shim as its host does, and calls its hooks: node hosts_replay.mjs SHIM FOLDER < CALLS
// A call is [hook, argument...]. Prints what each returned or, for opencode, made of its last argument.
import { readFileSync } from "node:fs";

const [shim, directory] = process.argv.slice(2);
const plugin = await import(`data:text/javascript;base64,${readFileSync(shim).toString("base64")}`);
const hooks = {};
if (plugin.default) {
  plugin.default.register({ config: {}, on: (name, hook) => (hooks[name] = hook) });
} else {
  const client = { tui: { showToast: async () => {} } };
  for (const start of Object.values(plugin)) Object.assign(hooks, await start({ client, directory }));
}

const results = [];
for (const [name, ...values] of JSON.parse(readFileSync(0, "utf8"))) {
  const result = await hooks[name](...values);
  results.push((plugin.default ? result : values.at(-1)) ?? null);
}
console.log(JSON.stringify(results));
