/** @file The table by loop, of a real recording. */

import assert from "node:assert/strict";
import { test } from "node:test";

import { lines, open, page, pitot, press } from "./driver.js";

export function testLoops(way) {
  test("loops: the hottest is the report's, and opens its source", async () => {
    const [hottest] = JSON.parse(pitot("report", "real", "--by=loop", "--format=json")).rows;
    await open(way, ["real"], "view=table&by=loop");
    const [first] = await lines("Table", "Function", "Depth", "Vector bits", "Loop");
    assert.ok(first.startsWith(`${hottest.function} ${hottest.depth} scalar ${hottest.loop}`), first);
    await page.getByText(hottest.loop).first().click();
    await press("Enter");
    assert.ok((await page.locator("main").innerText()).includes(`; loop ${hottest.loop}`));
  });
}
