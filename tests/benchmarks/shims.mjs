// Keeps a shim loaded as its host does: node shims.mjs SHIM FOLDER
// Each line of input is [hook, argument...], and is answered with the seconds that the call took.
import { createInterface } from "node:readline";

import { loadHooks } from "../support/hosts_plugin.mjs";

const { hooks } = await loadHooks(...process.argv.slice(2));
for await (const line of createInterface({ input: process.stdin })) {
  const [name, ...values] = JSON.parse(line);
  const started = performance.now();
  await hooks[name](...values);
  console.log((performance.now() - started) / 1000);
}
