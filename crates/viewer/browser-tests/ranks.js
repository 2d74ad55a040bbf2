/** @file The picture of ranks. `results.rs` has its figures. */

import assert from "node:assert/strict";
import { test } from "node:test";

import { choose, click, open, page, text } from "./driver.js";

/** The opaque part of each line of the picture, from 0 to 1. */
function lines() {
  return page.getByRole("img", { name: "Ranks against time" }).evaluate((canvas) => {
    const { data, width, height } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const line = (_, y) => data.subarray(4 * y * width, 4 * (y + 1) * width).reduce((sum, own, at) => sum + (at % 4 === 3 ? own : 0), 0);
    return Array.from({ length: height }, line).map((sum) => sum / 255 / width);
  });
}

export function testRanks(way) {
  test("ranks: one odd rank shows among more ranks than there are lines", async () => {
    await open(way, ["wide"], "view=ranks&colour=function");
    assert.deepEqual((await page.locator("[aria-label='Unusual ranks'] tr").allInnerTexts()).map((row) => row.replace(/\s+/g, " ")), [
      "rank 100 missing",
      "rank 200 failed",
      "rank 417 40.0 ms more in solve",
      "ranks 32-47 20.0 ms more in solve",
    ]);
    assert.ok(await page.locator("[aria-label='Unusual ranks'] td").first().evaluate((cell) => cell.scrollWidth <= cell.clientWidth));
    await choose("Show", "1");
    const fitted = await lines();
    assert.ok(fitted.length < 600);
    // Only the odd rank has nothing of `wait`, apart from the one that failed.
    const empty = [...fitted.keys()].filter((line) => fitted[line] === 0);
    assert.deepEqual(empty, [200, 417].map((rank) => Math.floor((rank * fitted.length) / 600)));
    await click("checkbox", "Fit");
    const all = await lines();
    assert.deepEqual([all.length, all[0].toFixed(2), all[40].toFixed(2), all[417]], [600, "0.50", "0.25", 0]);
    await click("button", "rank 417");
    assert.match(await text(".filters .status"), /^20 samples/);
  });
}
