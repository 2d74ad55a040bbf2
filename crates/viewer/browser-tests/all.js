/** @file Run by `crates/pitot/tests/viewer/browser.rs`, among the results that it has made. */

import { describe } from "node:test";

import { testCompare } from "./compare.js";
import { testData } from "./data.js";
import { testFilters } from "./filters.js";
import { testLoops } from "./loops.js";
import { testOddResults } from "./odd-results.js";
import { testOwnWays } from "./own-ways.js";
import { testRanks } from "./ranks.js";
import { testSelection } from "./selection.js";
import { testSpans } from "./spans.js";
import { testTimes } from "./times.js";
import { testViews } from "./views.js";
import { testWaits } from "./waits.js";

for (const way of ["the server", "a file"]) {
  describe(`from ${way}`, () => {
    testViews(way);
    testFilters(way);
    testCompare(way);
    testTimes(way);
    testWaits(way);
    testData(way);
    testLoops(way);
    testRanks(way);
    testSpans(way);
    testOddResults(way);
  });
}
describe("in either way", testSelection);
describe("the ways", testOwnWays);
