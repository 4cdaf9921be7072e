// Opens VS Code's workbench in Chromium and prints the servers, hooks and commands that it lists.
// node hosts_workbench.mjs NODE_MODULES CHROMIUM URL EVENT...
import { createRequire } from "node:module";

const [modules, executablePath, url, ...events] = process.argv.slice(2);
const { chromium } = createRequire(`${modules}/`)("playwright-core");
const browser = await chromium.launch({ executablePath, args: ["--disable-background-networking"] });
const page = await browser.newPage({ viewport: { width: 1600, height: 1000 } });
const CHOICES = ".quick-input-list .monaco-list-row";

async function choose(text) {
  await page.keyboard.type(text);
  await page.locator(CHOICES, { hasText: text }).first().click({ timeout: 10_000 });
}

async function command(name) {
  await page.keyboard.press("Escape");
  await page.keyboard.press("F1");
  await choose(name);
}

/** The workbench finds things in its own time, so this asks again until a row holds the text. */
async function rows(selector, text, open) {
  for (let attempt = 1; ; attempt++) {
    try {
      await open();
      await page.locator(selector, { hasText: text }).first().waitFor({ timeout: 5000 });
      return await page.locator(selector).evaluateAll((all) => all.map((row) => row.getAttribute("aria-label")));
    } catch (error) {
      if (attempt === 12) throw error;
    }
  }
}

try {
  await page.goto(url);
  await page.waitForSelector(".monaco-workbench .statusbar", { timeout: 120_000 });
  await rows(CHOICES, "rembric", () => command("MCP: List Servers"));
  await choose("rembric");
  await choose("Start Server");
  const servers = await rows(CHOICES, "Running", () => command("MCP: List Servers"));
  const hooks = {};
  for (const event of events) {
    hooks[event] = await rows(CHOICES, "rembric-hook", () => command("Chat: Configure Hooks").then(() => choose(event)));
  }
  const commands = await rows(".suggest-widget .monaco-list-row", "rembric-summary", async () => {
    await command("Chat: Open Chat");
    await page.keyboard.press("Control+A");
    await page.keyboard.type("/rembric", { delay: 50 });
  });
  console.log(JSON.stringify({ servers, hooks, commands }));
} finally {
  await browser.close();
}
