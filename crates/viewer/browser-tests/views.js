/** @file Each view, on the result whose figures `results.rs` gives. */

import assert from "node:assert/strict";
import { test } from "node:test";

import { choose, click, lines, open, page, pitot, press, text } from "./driver.js";

export const KNOWN = ["known", "--baseline", "before"];

export function testViews(way) {
  test("the summary leads to the hottest line", async () => {
    await open(way, KNOWN);
    assert.match(await text("[aria-label=Findings]"), /solve has 50\.0 ?% of cycles with its calls of the system's code/);
    assert.match(await text("[aria-label=Metrics]"), /CPI\s.*1\.10/s);
    await click("button", "See its source");
    assert.match(await text("[aria-label=Source] [aria-selected=true]"), /66\.7%.*statement_5/s);
  });

  test("the table sorts by any column, and groups by any key", async () => {
    await open(way, KNOWN, "view=table");
    assert.deepEqual((await lines("Table", "Function", "Self", "Total", "instructions")).slice(0, 6), [
      "solve 40.0% 60.0% 11.0%",
      "load 20.0% 20.0% 44.2%",
      "memcpy 15.0% 15.0% 0.6%",
      "walk 15.0% 15.0% 33.1%",
      "dot 10.0% 10.0% 11.0%",
      "main 80.0%",
    ]);
    const first = async () => (await lines("Table", "Function"))[0];
    await click("button", "instructions");
    assert.equal(await first(), "load");
    await click("button", "CPI");
    assert.deepEqual((await lines("Table", "Function", "CPI")).slice(3, 5), ["walk 0.500", "memcpy ~30.0"]);
    await click("button", "Function");
    await click("button", "Function");
    assert.equal(await first(), "work");
    await click("button", "Self");
    await click("checkbox", "Inlined functions");
    assert.equal((await lines("Table", "Function", "Self"))[0], "solve 50.0%");
    await choose("By", "line");
    assert.equal((await lines("Table", "Line", "Self"))[0], "sim.c:5 40.0%");
    await choose("By", "thread");
    assert.deepEqual(await lines("Table", "Thread", "Self"), ["sim 100 80.0%", "worker 101 20.0%"]);
    await choose("By", "module");
    assert.equal((await lines("Table", "Module", "Self"))[1], "libc.so 15.0%");
    await click("checkbox", "Inlined functions");
    for (const [key, title] of [["kind", "Kind"], ["stack-end", "Stack end"], ["cpu", "CPU"], ["socket", "Socket"]]) {
      await choose("By", key);
      const { rows, events } = JSON.parse(pitot("report", KNOWN[0], "--by", key, "--format", "json"));
      const named = (value) => (typeof value === "number" ? `${key} ${value}` : value);
      const share = (row) => ((100 * row.events[events[0].name].count) / events[0].count).toFixed(1);
      assert.deepEqual(await lines("Table", title, "Self"), rows.map((row) => `${named(row[key.replace("-", "_")])} ${share(row)}%`));
    }
  });

  test("the flame graph zooms and searches, by mouse and by keys", async () => {
    await open(way, KNOWN, "view=flame");
    const { width } = await page.locator(".flame canvas").boundingBox();
    const at = (share, depth) => ({ position: { x: share * width, y: 18 * depth + 9 } });
    await page.locator(".flame canvas").click(at(0.7, 2));
    assert.match(await text(".readout"), /load\s+20\.0%/);
    await press("ArrowLeft", "Enter");
    await page.locator(".flame canvas").hover(at(0.25, 3));
    assert.match(await text(".tip"), /memcpy\s+10\.0%/);
    await press("ArrowDown");
    assert.match(await text(".readout"), /dot\s+10\.0%.*inlined/);
    await press("Escape");
    await page.locator(".flame canvas").dblclick(at(0.9, 1));
    assert.match(page.url(), /zoom=\d+$/);
    await click("button", "Zoom out");
    const pixel = () => page.locator(".flame canvas").evaluate((canvas) => String(canvas.getContext("2d").getImageData(canvas.width * 0.99, 45, 1, 1).data));
    const before = await pixel();
    await press("/", "M", "e", "m");
    assert.match(await text(".toolbar .status"), /^15\.0%/);
    assert.ok(before !== (await pixel()) && (await pixel()) === "255,212,59,255");
  });

  test("the call tree opens, folds recursion and inverts", async () => {
    await open(way, KNOWN, "view=tree");
    const tree = () => lines("Function", "Function", "Total");
    assert.deepEqual(await tree(), ["main 80.0%", "solve 60.0%", "dot 10.0%", "memcpy 10.0%", "load 20.0%", "work 15.0%", "[truncated] 5.0%"]);
    await press("4", "ArrowDown", "ArrowLeft", "ArrowDown", "ArrowRight", "ArrowRight", "ArrowRight");
    assert.deepEqual(await tree(), ["main 80.0%", "work 15.0%", "walk 15.0%", "[truncated] 5.0%"]);
    await click("checkbox", "Recursion");
    assert.equal((await tree()).filter((line) => line.startsWith("walk")).length, 3);
    await click("checkbox", "Inverted");
    assert.deepEqual((await tree()).slice(0, 3), ["solve 40.0%", "main 40.0%", "load 20.0%"]);
    await open(way, KNOWN, "view=tree&search=dot");
    assert.deepEqual(await tree(), ["main 80.0%", "solve 60.0%", "dot 10.0%"]);
  });

  test("the share of unknown callers stands beside every view, and follows the filters", async () => {
    await open(way, KNOWN, "view=table&sort=total");
    assert.match(await text(".truncated"), /lower bounds: 5\.0% has unknown/);
    await open(way, KNOWN, "view=callers&until=0.1");
    assert.ok(await page.locator(".truncated").isHidden());
  });

  test("callers and callees follow the selected function, and Back returns", async () => {
    await open(way, KNOWN, "view=table&search=memcpy");
    await press("2", "ArrowDown");
    assert.match(await text("aside"), /memcpy.*libc\.so.*15\.0%.*solve\s+66\.7%/s);
    await press("c");
    assert.deepEqual(await lines("Callers", "Callers", "Total"), ["solve 66.7%", "main 66.7%", "[truncated] 33.3%"]);
    await page.locator("[aria-label=Callers] .name").first().dblclick();
    assert.deepEqual(await lines("Callees", "Callees", "Total"), ["dot 16.7%", "memcpy 16.7%"]);
    await page.goBack();
    assert.match(await text(".subject"), /memcpy/);
  });

  test("source lines have every event", async () => {
    await open(way, KNOWN, "view=source");
    assert.deepEqual((await lines("Source", "Source", "Self", "Total", "instructions")).slice(4, 8), [
      "statement_4();",
      "statement_5(); 66.7% 66.7% 48.8%",
      "statement_6(); 16.7% 16.7% 48.8%",
      "statement_7(); 16.7%",
    ]);
    await press("6", "n");
    assert.match(await text("[aria-label=Source] [aria-selected=true]"), /statement_6/);
  });

  test("the runs come with their log", async () => {
    await open(way, KNOWN, "view=runs");
    assert.match(await text("main"), /\.\/sim.*Run 1\s*complete.*cycles\s+1 in 1000000\s+1,000.*loaded\s+200 ms.*the program was launched/s);
  });

  test("the theme follows the system until it is chosen", async () => {
    await open(way, KNOWN);
    const isPaper = (colour) => page.waitForFunction((wanted) => getComputedStyle(document.body).backgroundColor === wanted, colour);
    await page.emulateMedia({ colorScheme: "dark" });
    await isPaper("rgb(21, 24, 29)");
    await click("button", "Light or dark");
    await isPaper("rgb(255, 255, 255)");
    await page.emulateMedia({ colorScheme: "light" });
    await press("?");
    assert.match(await text("dialog"), /Choose a view/);
    await press("Escape");
  });

  test("a real program's lines are paired with its instructions", async () => {
    await open(way, ["real"], "view=source");
    assert.match(await text(".subject"), /sixty/);
    assert.match(await text("[aria-label=Source] [aria-selected=true]"), /KEEP void sixty/);
    const shares = (await lines("Instructions", "Total")).map((share) => parseFloat(share) || 0);
    assert.ok(Math.abs(shares.reduce((a, b) => a + b) - 100) < 2, String(shares));
    assert.match(await text("[aria-label=Instructions] .paired[aria-selected=true] .text"), /^[│┌]+ [a-z][\w.]* .*split\.c:7/s);
  });
}
