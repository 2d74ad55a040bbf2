/** @file The views of a result with waits. `waits` in `results.rs` draws its threads. */

import assert from "node:assert/strict";
import { test } from "node:test";

import { click, lines, open, page, pitot, press, text } from "./driver.js";

const HOSTILE = "<img src=x onerror=alert(1)></script><!--\"'&amp";

/** The state at each tenth of a thread's strip, by its first letter. A column must be all of one. */
function strip(name) {
  const canvas = page.locator("[aria-label=Threads] [role=row]", { hasText: name }).locator("canvas");
  return canvas.evaluate((own) => {
    const style = getComputedStyle(own);
    const letterAt = (x, y) => {
      const [red, green, blue] = own.getContext("2d").getImageData(x, y, 1, 1).data;
      const hex = `#${((red << 16) | (green << 8) | blue).toString(16).padStart(6, "0")}`;
      return ["running", "queued", "blocked"].find((state) => style.getPropertyValue(`--${state}`).trim() === hex)?.[0] ?? ".";
    };
    const columns = Array.from({ length: 10 }, (_, tenth) => [0, own.height - 1].map((y) => letterAt(((tenth + 0.5) * own.width) / 10, y)));
    return columns.map(([top, foot]) => (top === foot ? top : "?")).join("");
  });
}

export function testWaits(way) {
  test("waits: each thread's row has its states along the run", async () => {
    await open(way, ["waits"]);
    await press("9");
    const times = await lines("Threads", "Thread", "Running", "Queued", "Blocked");
    assert.deepEqual(times.slice(0, 2), ["holder 100 400 ms 200 ms 400 ms", "waiter 101 200 ms 800 ms"]);
    assert.deepEqual([await strip("holder"), await strip("waiter"), await strip("other")], ["rrrrqqbbbb", "bbbbbbbbrr", "bb..b....."]);
    // No piece of the waiter's has its middle in this range.
    await open(way, ["waits"], "view=threads&since=0.55&until=0.65&theme=dark&search=er");
    assert.deepEqual([await strip("holder"), await strip("waiter")], ["qqqqqbbbbb", "bbbbbbbbbb"]);
    await open(way, ["waits"], "view=threads&sort=blocked&reversed=1");
    await press("9", "End");
    assert.equal((await lines("Threads", "Thread")).at(-1), "waiter 101");
    assert.equal(await strip("waiter"), "bbbbbbbbrr");
    await press("Enter");
    assert.deepEqual(await lines("Objects", "Object"), [HOSTILE, "table_lock"]);
  });

  test("waits: the summary has the times, the CPUs in use and the memory, and leads to the objects", async () => {
    await open(way, ["waits"]);
    assert.equal(await page.getByLabel("Event", { exact: true }).inputValue(), "elapsed-time");
    assert.match(await text(".facts"), /550 ms\s+user\s+50\.0 ms\s+system\s+0\.60\s+CPUs used/);
    const columns = await page.locator(".histogram > div").evaluateAll((all) => all.map((column) => column.title));
    assert.deepEqual(columns.slice(0, 3), ["0 CPUs for 400 ms, 40.0%", "1 CPU for 600 ms, 60.0%", "2 CPUs for 0, 0.0%"]);
    assert.match(await text("[aria-label='Resident memory']"), /At most 80\.0 MB, after 500 ms/);
    const { width } = await page.locator(".area").boundingBox();
    await page.locator(".area").hover({ position: { x: 0.9 * width, y: 5 } });
    assert.match(await text("[aria-label='Resident memory']"), /20\.0 MB after/);
    await click("button", "See the waits");
    assert.deepEqual(await lines("Objects", "Kind", "Object", "Elapsed", "Blocked", "Threads"), [
      `pipe ${HOSTILE} 30.0% 3.1% 1`,
      "[unseen waits] 8.0% 1.5% 1",
      "lock jobs 77.1% 100",
      "lock table_lock 12.2% 2",
      "sleep sleep 6.1% 1",
    ]);
  });

  test("waits: an object filters the other views as --object does", async () => {
    await open(way, ["waits"], "view=waits&search=table");
    await press("0", "Enter", "2");
    assert.deepEqual((await lines("Table", "Function", "Self")).slice(0, 2), ["take 75.0%", "peek 25.0%"]);
    const report = JSON.parse(pitot("report", "waits", "--event", "wait-time", "--object", "table_lock", "--format", "json"));
    assert.ok((await text(".filters .status")).startsWith(`${report.events[0].samples} samples, ${report.events[0].count / 1e6} ms`));
    await press("9");
    assert.deepEqual(await lines("Threads", "Thread"), ["waiter 101", "other 102"]);
    assert.equal(await strip("waiter"), "bbbbbb....");
    await click("button", "Remove the filter waiting for table_lock");
    assert.equal(await strip("waiter"), "bbbbbbbbrr");
    await open(way, ["waits"], "view=table&by=wait&event=wait-time");
    await press("2", "Home", "Enter");
    assert.deepEqual((await lines("Table", "Function")).slice(0, 3), ["idle", "take", "peek"]);
    await open(way, ["waits"], "view=waits&objects=999&object=999");
    assert.match(await text("main"), /No wait passes the filters/);
    await press(..."1234567890");
  });

  test("waits: a wait leads to its waker's source and callers", async () => {
    await open(way, ["waits"], "view=waits&search=table");
    await click("button", "Only");
    assert.match(await text(".wakers"), /hold\s+600 ms\s+75\.0%\s+hold\s+waits\.c:2\s+main.*Unknown for 25\.0%/s);
    await click("button", "Source");
    assert.ok((await lines("Source", "Source", "Self")).includes("compute(); 100.0%"));
    await page.goBack();
    await click("button", "Callers");
    assert.deepEqual(await lines("Callers", "Callers"), ["main"]);
  });

  test("waits: a waker without samples has its stack, and names stay text", async () => {
    await open(way, ["waits"], "view=waits");
    assert.equal(await text("main aside h2"), HOSTILE);
    assert.match(await text(".wakers"), /<b>feed\s+waits\.c:7\s+main/);
    assert.ok(await page.getByRole("button", { name: "Source" }).isDisabled());
    await click("button", "Only");
    for (const key of "019") {
      await press(key);
      assert.ok((await text(".chip")).includes("<img src=x"));
      assert.equal(await page.locator("body :is(img, script, b)").count(), 0);
    }
  });

  test("waits: a recorded sleep is blocked throughout, and other results have no such views", async () => {
    await open(way, ["slept"], "view=threads&since=0.3&until=0.45");
    assert.equal(await strip("sleep"), "bbbbbbbbbb");
    await open(way, ["real"], "view=waits");
    assert.equal(await page.getByRole("tab").count(), 8);
    assert.match(await text("main"), /CPUs used.*Resident memory\s+At most/s);
  });
}
