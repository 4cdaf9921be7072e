// Calls a JavaScript shim's hooks: node hosts_replay.mjs SHIM FOLDER < CALLS
// A call is [hook, argument...]. Prints what each returned or, for opencode, made of its last argument.
import { readFileSync } from "node:fs";

import { loadHooks } from "./hosts_plugin.mjs";

const { hooks, returnsResults } = await loadHooks(...process.argv.slice(2));
const results = [];
for (const [name, ...values] of JSON.parse(readFileSync(0, "utf8"))) {
  const result = await hooks[name](...values);
  results.push((returnsResults ? result : values.at(-1)) ?? null);
}
console.log(JSON.stringify(results));
