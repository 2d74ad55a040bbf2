/** @file From, To and Steady state keep what the command line's options do, in each launch. */

import assert from "node:assert/strict";
import { test } from "node:test";

import { choose, click, open, page, pitot, press, samples, text } from "./driver.js";

function reported(...flags) {
  return JSON.parse(pitot("report", "paced", "--event", "instructions", ...flags, "--format", "json")).events[0].samples;
}

export function testTimes(way) {
  test("times: marks and bad times are taken as --since and --until take them", async () => {
    await open(way, ["paced"], "event=instructions");
    await page.getByLabel("From", { exact: true }).fill("loaded");
    await press("Enter");
    assert.equal(await samples(), reported("--since", "loaded"));
    await choose("Event", "cycles");
    assert.equal(await samples(), 2000);
    for (const [fragment, expected] of [
      ["since=1e-1&until=mark:loaded", /^200 samples/m],
      ["since=%2B.15+S&until=0.005min", /^300 samples/m],
      ["since=1,5", /1,5 is not a time/],
      ["until=-1", /-1 is not a time/],
      ["since=load", /load is neither a time nor a mark.*marks are loaded/s],
      ["since=1&until=900ms", /--until must be later than --since/],
    ]) {
      await open(way, ["paced"], fragment);
      assert.match(await text(".filters"), expected);
    }
  });

  test("times: the steady state follows the event's launch and the chosen thread", async () => {
    await open(way, ["paced"], "event=instructions");
    await click("button", "Steady state");
    assert.equal(await samples(), reported("--steady"));
    await page.locator(".labels button", { hasText: "sim 100" }).click();
    await press("1");
    if (way === "a file") return assert.match(await text(".filters"), /only the steady state of all threads/);
    assert.ok((await samples()) > reported("--steady") / 2);
    assert.equal(await samples(), reported("--steady", "--thread", "100"));
  });
}
