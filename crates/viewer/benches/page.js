/**
 * @file Times the page on a result: `node benches/page.js PITOT RESULT`. Exits 1 if a target is missed.
 * `threads.c` is a program to record with `--waits` for it.
 *
 * The wall time ends with the frame after the page has stopped waiting. The CPU time is that of
 * pitot and of all Chromium's processes, and stands in for it on a machine that is busy.
 */

import { readFileSync } from "node:fs";

import { launch } from "../browser-tests/chromium.js";
import { serve } from "../browser-tests/server.js";

const TARGETS_MS = { paint: 1000, filter: 150 };
const REPEATS = 5;
const MS_PER_TICK = 10;

const [pitot, result] = process.argv.slice(2);
const browser = await launch();
const session = await browser.newBrowserCDPSession();
const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
page.setDefaultTimeout(300_000);
let server;

async function clocks() {
  const { processInfo } = await session.send("SystemInfo.getProcessInfo");
  const stat = server ? readFileSync(`/proc/${server.pid}/stat`, "utf8").split(") ")[1].split(" ") : [];
  return {
    wall: performance.now(),
    pitot: MS_PER_TICK * (Number(stat[11] ?? 0) + Number(stat[12] ?? 0)),
    chromium: 1000 * processInfo.reduce((sum, { cpuTime }) => sum + cpuTime, 0),
  };
}

const since = (start, now) => Object.fromEntries(Object.keys(now).map((key) => [key, now[key] - start[key]]));

async function settle(fragment) {
  await page.evaluate(async (wanted) => {
    if (wanted) {
      history.pushState(null, "", `#${wanted}`);
      dispatchEvent(new PopStateEvent("popstate"));
    }
    while (document.body.hasAttribute("data-busy")) {
      await new Promise((changed) => new MutationObserver(changed).observe(document.body, { attributes: true }));
    }
    await new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
    if (document.querySelector(".failure")) throw new Error(document.querySelector(".failure").textContent);
  }, fragment);
}

function report(name, runs, target) {
  const median = (key) => Math.round(runs.map((run) => run[key]).sort((a, b) => a - b)[runs.length >> 1]);
  const isMissed = median("wall") > target;
  const figures = ["wall", "pitot", "chromium"].map((key) => String(median(key)).padStart(13));
  console.log(name.padEnd(30), ...figures, isMissed ? ` over ${target} ms` : "");
  if (isMissed) process.exitCode = 1;
}

console.log("median, in ms".padEnd(30), ...["wall", "pitot CPU", "Chromium CPU"].map((title) => title.padStart(13)));
const [paints, timelines] = [[], []];
for (let repeat = 0; repeat < REPEATS; repeat++) {
  server?.kill();
  server = undefined;
  await page.goto("about:blank");
  const start = await clocks();
  const served = await serve(pitot, [result]);
  server = served.server;
  await page.goto(served.url);
  // Playwright's own wait looks only every half second.
  await page.evaluate(async () => {
    while (!document.querySelector("[aria-label='Hottest functions'] .bar")) {
      await new Promise((changed) => new MutationObserver(changed).observe(document.body, { childList: true, subtree: true }));
    }
    await new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
  });
  paints.push(since(start, await clocks()));
  await settle();
  timelines.push(since(start, await clocks()));
}
report("command to first paint", paints, TARGETS_MS.paint);
report("command to timeline", timelines, Infinity);

const seconds = parseFloat(await page.getByLabel("To", { exact: true }).getAttribute("placeholder"));
const filters = {
  "most of the time": (repeat) => `since=${(seconds * (repeat + 1)) / 100}`,
  "a thread": (repeat) => `threads=${repeat}`,
  "a function": (repeat) => `without=${repeat + 5}`,
};
const hasWaits = (await page.getByRole("tab", { name: "Waits" }).count()) > 0;
if (hasWaits) filters["an object"] = (repeat) => `objects=${repeat}&event=wait-time`;
for (const view of ["summary", "table", "flame", ...(hasWaits ? ["waits", "threads"] : [])]) {
  await settle(`view=${view}`);
  for (const [name, filter] of Object.entries(filters)) {
    const runs = [];
    for (let repeat = 0; repeat < REPEATS; repeat++) {
      const start = await clocks();
      await settle(`view=${view}&${filter(repeat)}`);
      runs.push(since(start, await clocks()));
    }
    report(`${view}: ${name}`, runs, TARGETS_MS.filter);
  }
}
if (hasWaits) {
  const [openings, jumps] = [[], []];
  for (let repeat = 0; repeat < REPEATS; repeat++) {
    await settle("view=runs");
    let start = await clocks();
    await settle(`view=threads&sort=${repeat % 2 ? "blocked" : "queued"}`);
    openings.push(since(start, await clocks()));
    start = await clocks();
    await page.locator(".grid").evaluate((grid, part) => {
      grid.scrollTop = part * grid.scrollHeight;
      grid.dispatchEvent(new Event("scroll"));
    }, (repeat + 1) / REPEATS);
    await settle();
    jumps.push(since(start, await clocks()));
  }
  report("threads: open and sort", openings, TARGETS_MS.filter);
  report("threads: scroll far", jumps, TARGETS_MS.filter);
}
const peak = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${server.pid}/status`, "utf8"))[1];
console.log(`pitot's peak memory: ${Math.round(peak / 1024)} MiB`);
server.kill();
await browser.close();
