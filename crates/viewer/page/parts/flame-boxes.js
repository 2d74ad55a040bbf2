/** @file Where the flame graph's boxes go, and how they are drawn. */

import { palette } from "#page/model/colours.js";
import { withoutBrackets } from "#page/model/labels.js";
import { cached } from "#page/model/memo.js";
import { printable } from "#page/parts/format.js";

/** @import { Branch, Tree } from "#page/model/outline.js" */
/** @import { Drawing } from "#page/parts/flame-graph.js" */

/**
 * @typedef {object} Box
 * @property {Branch} branch
 * @property {number} left
 * @property {number} width
 * @property {{left: number, width: number, branches: Branch[]}} [rest] The children that are too narrow for a box.
 */

export const BOX_HEIGHT = 18;
const MIN_WIDTH = 1;
const MIN_MATCH_WIDTH = 3;
const PADDING = 4;

/**
 * The boxes of each depth, from left to right. `zoomed` and its callers fill the width.
 * @param {Tree} tree
 * @param {Branch} zoomed
 * @param {number} width
 */
export function layOut(tree, zoomed, width) {
  /** @type {Box[][]} */
  const rows = [];
  for (let branch = /** @type {Branch | null} */ (zoomed); branch; branch = branch.parent) rows.push([{ branch, left: 0, width }]);
  rows.reverse();
  const scale = width / zoomed.count;
  for (;;) {
    /** @type {Box[]} */
    const row = [];
    for (const box of rows[rows.length - 1]) {
      let { left } = box;
      for (const branch of tree.children(box.branch)) {
        const width = branch.count * scale;
        if (width >= MIN_WIDTH) {
          row.push({ branch, left, width });
          left += width;
        } else {
          box.rest ??= { left, width: 0, branches: [] };
          box.rest.width += width;
          box.rest.branches.push(branch);
        }
      }
    }
    if (row.length === 0) return rows;
    rows.push(row);
  }
}

/** The scope, its last part and the name itself. */
const partsOf = cached((/** @type {string[]} */ label) => {
  const [scope, own] = label.map((part) => withoutBrackets(printable(part)));
  const type = scope.replace(/ as .*>(?=::$)|>+(?=::$)/s, "");
  return [scope, /[^:.<> ]+(?:::|\.)$/.exec(type.slice(-60))?.[0] ?? "", own];
}, 5000);

/**
 * A name that does not fit loses its scope before its end.
 * @param {CanvasRenderingContext2D} context
 * @param {string[]} label
 * @param {number} room
 */
function fitted(context, label, room) {
  const [scope, nearest, own] = partsOf(label);
  const fits = (/** @type {string} */ text) => context.measureText(text).width <= room;
  const cut = (/** @type {string} */ text, /** @type {string} */ end, /** @type {number} */ least) => {
    let length = Math.min(text.length, Math.floor((text.length * room) / context.measureText(text).width));
    while (length >= least && !fits(text.slice(0, length) + end)) length--;
    return length >= least ? text.slice(0, length) + end : "";
  };
  const whole = [scope + own, nearest + own].find(fits);
  return whole ?? (fits(own) ? cut(nearest, `…${own}`, 4) || own : cut(own, "…", 2));
}

/**
 * @param {CanvasRenderingContext2D} context Its origin is the root's corner.
 * @param {Drawing} drawing
 * @param {Box[]} boxes
 * @param {{zoomed: Branch, cursor: Branch | null}} marks
 */
export function drawBoxes(context, { labels, nameOf, fillOf, isSelected, search }, boxes, { zoomed, cursor }) {
  const read = cached(palette().read);
  context.font = `12px ${read("sans")}`;
  context.textBaseline = "middle";
  for (const { branch, left, width, rest } of boxes) {
    const top = branch.depth * BOX_HEIGHT;
    // Left empty, that would look like the function's own samples.
    const hidesMatch = search && rest?.branches.some((own) => search.isFound(own) || search.leadsOn(own));
    context.fillStyle = read(hidesMatch ? "match" : "soft7");
    if (rest && hidesMatch) context.fillRect(rest.left, top + BOX_HEIGHT, Math.max(rest.width, MIN_MATCH_WIDTH), BOX_HEIGHT - 1);
    else if (rest && rest.width >= MIN_WIDTH) context.fillRect(rest.left, top + BOX_HEIGHT, rest.width, BOX_HEIGHT / 3);
    const [isFound, gap] = [search?.isFound(branch), width > 3 ? 1 : 0];
    const [colour, opacity] = search || !branch.parent ? [isFound ? "match" : "sunken", 1] : fillOf(branch);
    context.fillStyle = read(colour);
    context.globalAlpha = branch.depth < zoomed.depth && !search ? Math.min(opacity, 0.55) : opacity;
    context.fillRect(left, top, width - gap, BOX_HEIGHT - 1);
    context.globalAlpha = 1;
    if (branch === cursor || (branch.parent && isSelected(branch))) {
      [context.strokeStyle, context.lineWidth] = [read("ink"), branch === cursor ? 2 : 1];
      const inset = context.lineWidth / 2;
      context.strokeRect(left + inset, top + inset, Math.max(width - gap - 2 * inset, 0.5), BOX_HEIGHT - 1 - 2 * inset);
    }
    if (width < 6 * PADDING) continue;
    context.fillStyle = read(search && !isFound ? "dim" : "ink");
    context.fillText(fitted(context, labels.of(nameOf(branch)), width - 2 * PADDING), left + PADDING, top + BOX_HEIGHT / 2);
  }
}
