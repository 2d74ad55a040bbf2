/** @file Compare: its figures, its selection and its flame graph. `known` in `results.rs` has the figures. */

import assert from "node:assert/strict";
import { test } from "node:test";

import { choose, highlighted, lines, open, page, press, text } from "./driver.js";
import { KNOWN } from "./views.js";

export function testCompare(way) {
  test("compare: change is told from noise, and the keys act on the highlighted row", async () => {
    await open(way, KNOWN, "view=compare");
    const found = await lines("Changes", "Function", "Change", "Relative", "Verdict");
    assert.equal(found[0], "solve +200 M ± 48.0 M +100.0% significant");
    assert.ok(found.length === 5 && found.slice(1).every((line) => line.endsWith("within noise")));
    assert.match(await text("main"), /\+25\.0%.*one run of each/s);
    await press("8", "s", "End", "s");
    assert.match(await text(".subject"), /walk/);
    await press("8");
    await choose("Show", "total");
    assert.match(await highlighted("Changes"), /walk/);
    assert.deepEqual((await lines("Changes", "Function", "Before", "After")).slice(0, 2), ["main 600 M 800 M", "solve 400 M 600 M"]);
  });

  test("compare: the flame graph is red where it grew, and grey within noise", async () => {
    await open(way, KNOWN, "view=compare&changes=flame");
    const canvas = page.locator(".flame canvas");
    const isRed = (share) => canvas.evaluate((own, x) => {
      const [red, , blue] = own.getContext("2d").getImageData(own.width * x, 45, 1, 1).data;
      return red > blue + 50;
    }, share);
    // Of 1,800 samples in both, `solve` has 1,000 and `load` the next 400.
    assert.deepEqual([await isRed(0.54), await isRed(0.76)], [true, false]);
    await canvas.dblclick({ position: { x: 50, y: 45 } });
    assert.match(await text(".readout"), /solve\s+400 M to 600 M · \+50\.0%.*significant/);
    assert.ok(await isRed(0.76));
    await press("ArrowDown", "c");
    assert.match(await text(".subject"), /dot/);
  });
}
