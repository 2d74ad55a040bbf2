/** @file A change from the baseline as text, and as the columns of a table with error bars. */

import { functionName } from "#page/parts/cells.js";
import { el } from "#page/parts/dom.js";
import * as format from "#page/parts/format.js";

/** @import { Stacks } from "#page/model/stacks.js" */
/** @import { Column } from "#page/parts/grid.js" */
/** @import { Change, ChangedFunction, EventInfo } from "#page/source/answers.js" */

const difference = (/** @type {Change} */ { before, after }) => after - before;
const sign = (/** @type {Change} */ change) => ["−", "", "+"][Math.sign(difference(change)) + 1];
export const verdict = (/** @type {Change} */ change) => (change.isSignificant ? (difference(change) > 0 ? "high" : "good") : "dim");
export const verdictText = (/** @type {Change} */ change) => (change.isSignificant ? "significant" : "within noise");

/** @param {Change} change */
export function relative(change) {
  if (change.before === 0 || change.after === 0) return difference(change) > 0 ? "new" : difference(change) < 0 ? "gone" : "";
  return sign(change) + format.percent(Math.abs(difference(change)), change.before);
}

/**
 * @param {Change} change
 * @param {EventInfo} event
 */
export function absolute(change, event) {
  const margin = change.margin === null ? "" : ` ± ${format.count(change.margin, event)}`;
  return sign(change) + format.count(Math.abs(difference(change)), event) + margin;
}

/**
 * @param {Stacks} stacks
 * @param {ChangedFunction[]} rows
 * @param {EventInfo} event
 * @returns {Column<ChangedFunction>[]}
 */
export function columnsFor(stacks, rows, event) {
  const reach = rows.reduce((most, { change }) => Math.max(most, Math.abs(difference(change)) + (change.margin ?? 0)), 1);
  const plot = (/** @type {ChangedFunction} */ { change }) =>
    el("span", { class: `whisker ${verdict(change)}`, "--at": difference(change) / reach, "--margin": (change.margin ?? 0) / reach });
  /** @type {(key: string, title: string, width: number, text: (change: Change) => string, order: (change: Change) => number) => Column<ChangedFunction>} */
  const figure = (key, title, width, text, order) => ({
    key,
    title,
    width,
    cell: ({ change }) => el("span", { class: !["before", "after"].includes(key) && verdict(change) }, text(change)),
    order: () => (row) => order(row.change),
  });
  return [
    figure("before", "Before", 76, ({ before }) => format.count(before, event), ({ before }) => before),
    figure("after", "After", 76, ({ after }) => format.count(after, event), ({ after }) => after),
    figure("change", "Change", 150, (change) => absolute(change, event), difference),
    figure("ratio", "Relative", 76, relative, ({ before, after }) => after / before),
    { key: "plot", title: "95% interval", width: 130, grows: true, isText: true, cell: plot },
    { ...figure("verdict", "Verdict", 96, verdictText, () => 0), order: undefined },
    { key: "name", title: "Function", width: 190, grows: true, isText: true, cell: (row) => functionName(stacks, row.function), order: () => (row) => row.function },
    { key: "context", title: "Module", width: 100, isText: true, cell: (row) => el("span", { class: "dim" }, row.module), order: () => (row) => row.module },
  ];
}
