/** @file One selection drives the highlight, the details and the keys. `alike` in `results.rs` has the figures. */

import assert from "node:assert/strict";
import { test } from "node:test";

import { choose, click, highlighted, lines, open, page, press, text } from "./driver.js";
import { KNOWN } from "./views.js";

export function testSelection() {
  const way = "the server";

  test("selection: links lead to the function of the right module, and to the row's own line", async () => {
    await open(way, ["alike"]);
    await click("button", "See its source");
    assert.match(await highlighted("Source"), /line_10\(/);
    await open(way, ["alike"], "view=table&by=line&sort=context&search=init+sim");
    assert.deepEqual(await lines("Table", "Line"), ["alike.c:9", "alike.c:10", "alike.c:100"]);
    await press("2", "End", "Enter");
    assert.match(await highlighted("Source"), /line_100\(/);
    await page.getByRole("tab", { name: "Source" }).focus();
    await press("n");
    assert.match(await highlighted("Source"), /line_9\(/);
    const code = page.locator("[aria-label=Source] [aria-selected=true] .text code").first();
    assert.ok(await code.evaluate((own) => own.textContent.length > 200 && own.scrollWidth <= own.clientWidth));
    await press("6", "ArrowUp", "N", "2");
    assert.match(await highlighted("Table"), /alike\.c:9/);
  });

  test("selection: it stays when By changes, and the keys act only on what is highlighted", async () => {
    await open(way, KNOWN, "view=table");
    await press("2", "Home", "ArrowDown");
    await choose("By", "line");
    await press("2");
    assert.match(`${await highlighted("Table")} ${await text("aside h2")}`, /load\s+sim\.c:2.* load$/s);
    await choose("By", "thread");
    await page.locator(".grid").focus();
    await press("f", "s");
    assert.equal(await page.locator("aside:visible, .chip, .grid [aria-selected=true]").count(), 0);
    await press("4");
    assert.match(await highlighted("Function"), /load/);
    await click("button", "main");
    assert.match(await highlighted("Function"), /main/);
    await press("5", "ArrowDown", "Tab", "End", "s");
    assert.match(await text(".subject"), /load/);
  });

  test("selection: Back and the tabs return to the place in a list", async () => {
    const offset = () => page.locator("main .grid").first().evaluate((grid) => grid.scrollTop);
    await open(way, ["alike"], "view=table");
    await page.locator(".grid").evaluate((grid) => (grid.scrollTop = 900));
    await page.getByText("filler_5", { exact: true }).dblclick();
    await press("2");
    assert.equal(await offset(), 900);
    await press("Home", "c");
    for (const expected of [0, 0, 900]) {
      await page.goBack();
      assert.equal(await offset(), expected);
    }
    assert.match(await highlighted("Table"), /filler_5/);
  });

  test("selection: the click that ends the typing of a time still counts", async () => {
    await open(way, KNOWN, "view=table");
    await page.getByLabel("From", { exact: true }).fill("0.1");
    await page.locator(".grid").getByText("walk").click({ delay: 150 });
    assert.match(`${await highlighted("Table")} ${await text(".filters .status")}`, /walk.* 800 samples/s);
  });

  test("names that are alike keep what tells them apart, and Java's kinds are in words", async () => {
    await open(way, ["alike"], "view=table&colour=function&search=Parser");
    const legend = await page.locator(".timeline .legend > span").allInnerTexts();
    assert.deepEqual(legend.slice(1, 5), ["Parser.run", "Writer.run", "solve<…>(…) ‹Dense›", "solve<…>(…) ‹Sparse›"]);
    await press("2", "Home", "f", "3");
    assert.match(await text(".chip"), /under Parser\.run/);
    for (const part of ["aside", ".readout"]) assert.match(await text(part), /Java, optimised 75\.0%; Java, interpreted 25\.0%/);
  });

  test("a search opens the tree down to every match", async () => {
    await open(way, ["alike"], "view=tree&search=seek");
    assert.deepEqual(await lines("Function", "Function"), ["main", "seek_outer", "between", "seek_inner"]);
    await click("checkbox", "Inverted");
    assert.deepEqual(await lines("Function", "Function"), ["leaf", "seek_inner", "between", "seek_outer"]);
  });

  test("a program that sleeps and is killed has all its time, and no green run", async () => {
    await open(way, ["alike"], "view=runs");
    assert.equal(await text("summary .high"), "the program was killed by SIGSEGV");
    assert.equal(await page.getByLabel("To", { exact: true }).getAttribute("placeholder"), "2 s");
  });

  test("every view fits a window of 900 pixels", async () => {
    await page.setViewportSize({ width: 900, height: 700 });
    for (const args of [KNOWN, ["waits"]]) {
      await open(way, args, "since=0.1&without=3");
      for (const key of args === KNOWN ? "12345678" : "90") {
        await press(key);
        const tooWide = (all) => all.filter((own) => own.scrollWidth > own.clientWidth).map((own) => own.className || own.tagName);
        assert.deepEqual([key, await page.locator("html, header, [role=tablist], .toolbar, .page").evaluateAll(tooWide)], [key, []]);
      }
    }
    await page.setViewportSize({ width: 1400, height: 900 });
  });
}
