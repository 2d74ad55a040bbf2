/** @file Hostile names, results with little in them, and URLs that make no sense. */

import assert from "node:assert/strict";
import { test } from "node:test";

import { choose, click, lines, open, page, press, text } from "./driver.js";
import { KNOWN } from "./views.js";

const MARKUP = "<img src=x onerror=alert(1)></script>";
const VIEW_KEYS = [..."12345678"];

export function testOddResults(way) {
  test("a hostile name stays text in every view", async () => {
    for (const key of VIEW_KEYS) {
      await open(way, ["<i>hostile", "--baseline", "<i>hostile"]);
      await press(key, "ArrowDown", "ArrowDown");
      assert.ok((await page.locator("main").textContent()).includes(MARKUP), `view ${key}`);
      assert.equal(await page.locator("body :is(img, script, b, i, u)").count(), 0);
    }
    await press("2", "Home", "f");
    assert.ok((await text(".chip")).includes("<img src=x"));
    await press("r");
    assert.ok((await lines("Table", "Function")).includes("evil\\u{202e}\\u{1b}[2J"));
    assert.equal(await page.title(), "<i>hostile · pitot");
  });

  for (const [result, says] of [["empty", /Events.*cpu-clock\s+0/s], ["counted", /CPI.*1\.50.*cycles.*3,000/s], ["deep", /pong/]]) {
    test(`every view copes with the result ${result}`, async () => {
      await open(way, [result]);
      assert.match(await text("main"), says);
      await press(...VIEW_KEYS, "3", "ArrowDown", "Enter", "f", "w", "ArrowRight", "r");
    });
  }

  test("a thread is the same in every launch, and a failed run says why", async () => {
    await open(way, ["launches"], "view=table");
    await page.locator(".labels button", { hasText: "pool 101" }).click();
    await choose("Event", "instructions");
    assert.equal((await lines("Table", "Function", "Self", "cycles"))[0], "second 100.0% 100.0%");
    await click("button", "partial");
    assert.match(await text("details[open]"), /Run 3\s*failed.*SIGABRT/s);
  });

  test("a line that functions share is one row", async () => {
    await open(way, ["template"], "view=table&by=line");
    assert.deepEqual(await lines("Table", "Function", "Self"), ["(several) 70.0%", "g 20.0%", "h 10.0%"]);
  });

  test("a job has a row for each rank", async () => {
    await open(way, ["job"]);
    await click("button", "See the ranks");
    assert.deepEqual(await lines("Table", "Rank", "Self"), ["rank 1 75.0%", "rank 0 25.0%"]);
  });

  test("a URL that makes no sense still gives a page", async () => {
    const nonsense = "function=99&within=1e9,x&modules=-1,7&zoom=3,3,99&by=constructor&sort=%&event=no&span=9,1&show=toString";
    await open(way, KNOWN, `view=__proto__&${nonsense}`);
    await press(...VIEW_KEYS, "2");
    assert.equal((await lines("Table", "Function", "Self"))[0], "solve 40.0%");
    await open(way, KNOWN, "since=9&until=1&threads=77");
    await press(...VIEW_KEYS, "2");
    assert.match(await text("main"), /No sample of cycles passes the filters/);
  });
}
