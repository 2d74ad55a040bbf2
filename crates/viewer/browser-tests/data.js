/** @file The view of a result with data addresses, which `write_shared_data` describes. */

import assert from "node:assert/strict";
import { test } from "node:test";

import { click, lines, open, press, text } from "./driver.js";

export function testData(way) {
  test("data: the summary leads to a falsely shared line, and that to its threads and its code", async () => {
    await open(way, ["data"]);
    await click("button", "See the data");
    const rows = await lines("Data", "Cache line", "Data", "Sharing", "Offsets", "Self");
    assert.equal(rows[0], "0x4040 stats false-sharing 0,8 56.0%");
    assert.match(await text("main aside"), /sim 10\s+read-write\s+hits\s+0\s+57\.1%\s+worker 11\s+write\s+misses\s+8\s+42\.9%/);
    await click("button", "Lines");
    assert.deepEqual(await lines("Table", "Function"), ["hit", "miss", "main", "work"]);
    assert.match(await text(".filters"), /touching 0x4040 stats.*56 samples/s);
    await open(way, ["data"], "view=data&dataBy=first-touch&search=grid");
    assert.deepEqual(await lines("Data", "First touch", "Data"), ["sim 10 heap: make_grid grid.c:12"]);
    await open(way, ["data"], "view=data&dataBy=odd&data=99,99&dataRow=99");
    assert.match(await text("main"), /No sample of cpu-clock passes/);
    await press(..."123456789");
  });
}
