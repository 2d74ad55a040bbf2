/** @file ITT's tasks and frames. `results.rs` has their figures. */

import assert from "node:assert/strict";
import { test } from "node:test";

import { lines, open, page } from "./driver.js";

export function testSpans(way) {
  test("spans: the bands follow the chosen thread, and a click selects a span's time", async () => {
    await open(way, ["marked"], "view=table&by=frame");
    assert.deepEqual(await page.locator(".bands span").allInnerTexts(), ["Frames of sim", "Tasks of sim 100"]);
    const pick = async (name, part, y) => {
      const band = page.getByRole("img", { name });
      await band.click({ position: { x: part * (await band.boundingBox()).width, y } });
      return [await page.getByLabel("From", { exact: true }).inputValue(), await page.getByLabel("To", { exact: true }).inputValue()];
    };
    assert.deepEqual(await pick("Frames of sim", 0.7, 7), ["0.5", "1"]);
    assert.deepEqual(await pick("Tasks of sim 100", 0.2, 7), ["0", "0.4"]);
    assert.deepEqual(await pick("Tasks of sim 100", 0.2, 22), ["0.1", "0.4"]);
    await open(way, ["marked"], "threads=1");
    assert.deepEqual(await pick("Tasks of worker 101", 0.1, 7), ["0", "0.2"]);
  });

  test("spans: a region is the task, or else OpenMP's", async () => {
    await open(way, ["marked"], "view=table&by=region");
    assert.deepEqual((await lines("Table", "Region", "Self")).slice(1), ["load 16.7%", "step 16.7%", "solve m.c:8 10.0%", "no region 6.7%"]);
    await open(way, ["marked"], "view=table&by=region&since=0.9");
    assert.deepEqual(await lines("Table", "Region", "Self"), ["solve m.c:8 60.0%", "no region 40.0%"]);
  });
}
