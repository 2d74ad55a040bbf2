/** @file One tour in Firefox, through what browsers do differently. Run as `all.js` is. */

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { pathToFileURL } from "node:url";

import { launchFirefox } from "./firefox.js";
import { serve } from "./server.js";

const [ENTER, HOME, DOWN] = ["\uE007", "\uE011", "\uE015"];

test("the page works in Firefox, from the server and from a file", async (context) => {
  const [{ send, close }, { url, server }] = await Promise.all([launchFirefox(), serve(process.env.PITOT, ["known", "--baseline", "before"])]);
  context.after(() => (server.kill(), close()));
  await send("SetWindowRect", { width: 1400, height: 900 });

  /** Once the page has settled. */
  const text = async (selector) => {
    const script = `const [selector, done] = arguments;
      const read = () => document.body.hasAttribute("data-busy") ? setTimeout(read, 5) : done([".failure", selector].map((own) => document.querySelector(own)?.innerText));
      read();`;
    const [failure, found] = await send("ExecuteAsyncScript", { script, args: [selector] });
    assert.equal(failure, null);
    return found;
  };
  const press = async (...keys) => {
    for (const value of keys) {
      await text("body");
      await send("PerformActions", { actions: [{ type: "key", id: "keys", actions: [{ type: "keyDown", value }, { type: "keyUp", value }] }] });
    }
  };
  /** Presses at the first distance from an element's middle, and lets go at the second. */
  const drag = async (selector, from, to) => {
    await text("body");
    const origin = await send("FindElement", { using: "css selector", value: selector });
    const [start, end] = [from, to].map((x) => ({ type: "pointerMove", origin, x, y: 0 }));
    const actions = [start, { type: "pointerDown", button: 0 }, { type: "pause", duration: 100 }, end, { type: "pointerUp", button: 0 }];
    await send("PerformActions", { actions: [{ type: "pointer", id: "mouse", actions }] });
  };

  await send("Navigate", { url });
  assert.match(await text("main"), /solve has 50.*CPI\s.*1\.10/s);
  await press("2", HOME);
  assert.match(await text(".grid [aria-selected=true]"), /40\.0%.*solve.*4\.00/s);
  await drag(".times input", 0, 0);
  await press(..."loaded");
  await drag(".grid [aria-rowindex='3']", 0, 0);
  assert.match(`${await text("aside h2")} ${await text(".filters .status")}`, /^load 600 samples/);
  await press("3", DOWN, DOWN, ENTER);
  assert.match(await text(".readout"), /solve\s+100\.0%/);
  await press("s", "n");
  assert.match(await text("[aria-label=Source] [aria-selected=true]"), /statement_6/);
  await press("8");
  assert.match(await text("[aria-label=Changes] [aria-selected=true]"), /\+100\.0%\s+significant\s+solve/);
  await send("Back");
  assert.match(await text("[aria-label=Source] [aria-selected=true]"), /statement_6/);

  execFileSync(process.env.PITOT, ["export", "job", "--to", "html", "-o", "firefox.html"], { stdio: "ignore" });
  await send("Navigate", { url: `${pathToFileURL("firefox.html")}#view=ranks` });
  assert.match(await text("main"), /2 ranks, each from its own start/);
  await drag(".plot", 0, 300);
  assert.match(await text(".filters .status"), /^7\d samples/);
});
