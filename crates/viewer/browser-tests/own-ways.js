/** @file Where the server and the file must agree, and where they differ. */

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { pathToFileURL } from "node:url";

import { percent } from "../page/parts/format.js";
import { failureAfter, lines, open, page, pitot, servers, text } from "./driver.js";
import { KNOWN } from "./views.js";

export function testOwnWays() {
  test("the page writes a share as the reports do", () => {
    for (const line of readFileSync(new URL("../../analysis/src/shares.txt", import.meta.url), "utf8").trim().split("\n")) {
      const [part, whole, expected] = line.split(" ");
      assert.equal(percent(Number(part), Number(whole)), expected);
    }
  });

  test("both draw the same timeline", async () => {
    const pictures = [];
    for (const way of ["the server", "a file"]) {
      for (const fragment of ["", "function=2&span=100000,700000&event=instructions&without=1"]) {
        await open(way, KNOWN, fragment);
        pictures.push(await page.locator(".timeline canvas").evaluateAll((all) => all.map((canvas) => canvas.toDataURL()).join()));
      }
    }
    assert.ok(pictures[0] !== pictures[1] && pictures[0] === pictures[2] && pictures[1] === pictures[3]);
  });

  test("both spread waits alike", async () => {
    const pictures = [];
    for (const way of ["the server", "a file"]) {
      await open(way, ["waits"], "view=threads&event=wait-time&since=0.1234&until=0.7777&span=111111,888888");
      pictures.push(await page.locator("canvas").evaluateAll((all) => all.map((canvas) => canvas.toDataURL())));
    }
    assert.ok(new Set(pictures[0]).size > 4 && String(pictures[0]) === String(pictures[1]));
  });

  test("the server's comparison follows the filters, and the file's says that it does not", async () => {
    await open("the server", KNOWN, "view=compare&until=0.5&threads=0");
    assert.deepEqual((await lines("Changes", "Function", "Before", "After")).slice(0, 2), ["dot 100 M 0", "solve 200 M 300 M"]);
    await open("a file", KNOWN, "view=compare&until=0.5");
    assert.match(await text("main"), /the filters do not apply here/);
  });

  test("a file that is cut short says so", async () => {
    pitot("export", "known", "--to", "html", "-o", "whole.html");
    const whole = readFileSync("whole.html", "utf8");
    writeFileSync("cut.html", whole.slice(0, whole.indexOf('id="answer-stacks"') + 50));
    assert.match(await failureAfter((tab) => tab.goto(pathToFileURL("cut.html").href)), /damaged or cut short/);
  });

  test("the page says when its server has ended", async () => {
    await open("the server", ["before"]);
    servers.at(-1).kill();
    await once(servers.at(-1), "exit");
    assert.match(await failureAfter((tab) => tab.locator(".labels button").first().click()), /pitot view does not answer/);
  });
}
