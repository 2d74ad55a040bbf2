/** @file The filters, and that the page's figures under them are those of `pitot report`. */

import assert from "node:assert/strict";
import { test } from "node:test";

import { click, drag, lines, open, page, pitot, press, samples, text } from "./driver.js";
import { KNOWN } from "./views.js";

/** Each cell's tooltip, which has the samples or the interval, by function and column. */
function tooltips() {
  return page.locator(".grid").evaluate((grid) => {
    const [head, ...all] = grid.querySelectorAll("[role=row]");
    const cells = (row) => [...row.children].map((cell, index) => [head.children[index].textContent, cell.firstChild?.title]);
    return Object.fromEntries(all.map((row) => [row.querySelector(".name").title, Object.fromEntries(cells(row))]));
  });
}

export function testFilters(way) {
  test("dragging on the timeline filters every view, and the URL keeps it", async () => {
    await open(way, KNOWN, "view=table");
    // The start snaps to the mark at 0.2 s.
    await drag(0.252, 0.5);
    assert.match(page.url(), /since=0\.2&until=0\.(399|4)/);
    const kept = await samples();
    assert.ok(Math.abs(kept - 200) <= 1);
    assert.equal((await lines("Table", "Function", "Self"))[0], "solve 100.0%");
    await press("1");
    assert.match(await text("[aria-label='Hottest functions']"), /solve.*100\.0%/s);
    await press("3", "ArrowDown");
    assert.match(await text(".readout"), /main\s+100\.0%/);
    await press("4");
    assert.deepEqual(await lines("Function", "Function", "Total"), ["main 100.0%", "solve 100.0%"]);
    await open(way, KNOWN, "view=source&since=0.5&until=0.7");
    assert.ok((await lines("Source", "Source", "Self")).includes("statement_6(); 50.0%"));
    await press("5");
    await page.reload();
    assert.deepEqual(await lines("Callees", "Callees", "Total"), ["dot 50.0%"]);
    await drag(0.1, 0.1);
    assert.equal(await samples(), 1000);
  });

  test("threads, functions, modules and times filter by keys alone", async () => {
    await open(way, KNOWN, "view=table");
    await page.locator(".labels button").nth(1).focus();
    await press("Enter");
    assert.equal(await samples(), 200);
    await press("Enter", "2", "Home", "x");
    assert.equal(await samples(), 400);
    await press("r", "Home", "f");
    assert.equal(await samples(), 600);
    await press("r", "w", "ArrowRight", "Shift+ArrowRight");
    assert.equal(await samples(), 200);
    await page.getByLabel("To", { exact: true }).fill("50 MS");
    await press("Enter");
    assert.equal(await samples(), 100);
    await open(way, KNOWN, "view=table&by=module");
    await press("2", "End", "Enter");
    assert.equal(await samples(), 150);
    await press("e");
    assert.equal(await samples(), 5);
    await click("button", "Remove the filter in libc.so");
    assert.equal(await samples(), 905);
  });

  test("the steady state is the one that the terminal finds", async () => {
    await open(way, ["known", "--thread", "sim"]);
    await click("button", "Steady state");
    const report = JSON.parse(pitot("report", "known", "--thread", "sim", "--steady", "--format", "json"));
    assert.ok(report.events[0].samples < 800);
    assert.equal(await samples(), report.events[0].samples);
  });

  for (const [result, fragment, flags] of [
    ["known", "", []],
    ["known", "since=0.0505&until=0.61&threads=0", ["--since", "0.0505", "--until", "0.61", "--thread", "sim"]],
    ["real", "since=0.1", ["--since", "0.1"]],
  ]) {
    test(`figures and intervals are those of pitot report ${result} ${flags.join(" ")}`, async () => {
      await open(way, result === "known" ? KNOWN : [result], `view=table&${fragment}`);
      const report = JSON.parse(pitot("report", result, ...flags, "--format", "json"));
      const shown = await tooltips();
      const count = (tip) => Number(/([\d,]+) samples?$/.exec(tip ?? "0 samples")[1].replace(",", ""));
      const number = (figure) => parseFloat(figure.replace(",", "")) * ({ k: 1e3, M: 1e6, G: 1e9 }[figure.at(-1)] ?? 1);
      // Rows are found by name, and libc and the vDSO share some.
      const isAlone = (row) => report.rows.filter((other) => other.function === row.function).length === 1;
      const hot = report.rows.slice(0, 8).filter(isAlone);
      assert.ok(hot.length >= 3 && (result !== "known" || hot[0].metrics.Capped));
      for (const { function: name, events, metrics } of hot) {
        const { samples, total_samples } = events[report.events[0].name];
        assert.deepEqual([name, count(shown[name].Self), count(shown[name].Total)], [name, samples, total_samples]);
        for (const [metric, estimate] of Object.entries(metrics ?? {}).filter(([, estimate]) => estimate)) {
          const [, low, high] = /interval: (.*?) to ([^,\n]*(?:,\d+)?)/.exec(shown[name][metric]);
          for (const [found, wanted] of [[low, estimate.low], [high, estimate.high]]) {
            assert.ok(Math.abs(number(found) - wanted) <= 0.006 * Math.abs(wanted), `${name} ${metric}: ${found} for ${wanted}`);
          }
        }
      }
    });
  }
}
