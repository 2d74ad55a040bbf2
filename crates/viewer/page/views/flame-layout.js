/** @file Where the flame graph's boxes go, and how they are drawn. */

import { palette } from "#page/model/colours.js";
import { cached } from "#page/model/memo.js";
import { printable, splitName } from "#page/parts/format.js";

/** @import { Branch, Outline } from "#page/model/outline.js" */
/** @import { Scene } from "#page/model/scene.js" */

/**
 * @typedef {object} Box
 * @property {Branch} branch
 * @property {number} left
 * @property {number} width
 * @property {number[]} [rest] The left and the width of the children that are too narrow for a box.
 */

export const BOX_HEIGHT = 18;
const MIN_WIDTH = 1;
const PADDING = 4;

/**
 * The boxes of each depth, from left to right. `zoomed` and its callers fill the width.
 * @param {Outline} outline
 * @param {Branch} zoomed
 * @param {number} width
 */
export function layOut(outline, zoomed, width) {
  /** @type {Box[][]} */
  const rows = [];
  for (let branch = /** @type {Branch | null} */ (zoomed); branch; branch = branch.parent) rows.push([{ branch, left: 0, width }]);
  rows.reverse();
  const scale = width / zoomed.count;
  for (;;) {
    /** @type {Box[]} */
    const row = [];
    for (const box of rows[rows.length - 1]) {
      let [left, rest] = [box.left, 0];
      for (const branch of outline.children(box.branch)) {
        const width = branch.count * scale;
        if (width >= MIN_WIDTH) {
          row.push({ branch, left, width });
          left += width;
        } else {
          rest += width;
        }
      }
      if (rest >= MIN_WIDTH) box.rest = [left, rest];
    }
    if (row.length === 0) return rows;
    rows.push(row);
  }
}

/** The scope, its last part and the name itself. */
const labelOf = cached((/** @type {string} */ name) => {
  const [scope, own] = splitName(name).map((part) => printable(part).replace(/(?:::)?<…>|(?<!operator)\(…?\)( const)?/g, ""));
  const type = scope.replace(/ as .*>(?=::$)|>+(?=::$)/s, "");
  return [scope, /[^:.<> ]+(?:::|\.)$/.exec(type.slice(-60))?.[0] ?? "", own];
}, 5000);

/**
 * A name that does not fit loses its scope before its end.
 * @param {CanvasRenderingContext2D} context
 * @param {string} name
 * @param {number} room
 */
function fitted(context, name, room) {
  const [scope, nearest, own] = labelOf(name);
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
 * @param {Scene} scene
 * @param {Box[]} boxes
 * @param {{zoomed: Branch, cursor: Branch | null}} marks
 */
export function drawBoxes(context, scene, boxes, { zoomed, cursor }) {
  const { stacks, found, state } = scene;
  const [{ soft, read }, { ofSite }] = [palette(), scene.colours];
  const [ink, faintInk, match, unmatched] = ["ink", "dim", "match", "sunken"].map(read);
  context.font = `12px ${read("sans")}`;
  context.textBaseline = "middle";
  for (const { branch, left, width, rest } of boxes) {
    const top = branch.depth * BOX_HEIGHT;
    // Left empty, that would look like the function's own samples.
    context.fillStyle = soft[soft.length - 1];
    if (rest) context.fillRect(rest[0], top + BOX_HEIGHT, rest[1], BOX_HEIGHT / 3);
    const [isFound, gap] = [found?.functions[branch.id], width > 3 ? 1 : 0];
    const isFaint = branch.depth < zoomed.depth || stacks.siteIsInlined[branch.site];
    context.fillStyle = isFound ? match : found || branch.id < 0 ? unmatched : soft[ofSite[branch.site]];
    // Neighbours of one colour differ a little in shade.
    context.globalAlpha = found ? 1 : isFaint ? 0.55 : 1 - 0.05 * (Math.imul(branch.id, 0x9e3779b1) >>> 30);
    context.fillRect(left, top, width - gap, BOX_HEIGHT - 1);
    context.globalAlpha = 1;
    if (branch === cursor || (branch.id === state.function && branch.id >= 0)) {
      [context.strokeStyle, context.lineWidth] = [ink, branch === cursor ? 2 : 1];
      const inset = context.lineWidth / 2;
      context.strokeRect(left + inset, top + inset, Math.max(width - gap - 2 * inset, 0.5), BOX_HEIGHT - 1 - 2 * inset);
    }
    if (width < 6 * PADDING) continue;
    context.fillStyle = found && !isFound ? faintInk : ink;
    const name = branch.id < 0 ? "all samples" : stacks.functions[branch.id];
    context.fillText(fitted(context, name, width - 2 * PADDING), left + PADDING, top + BOX_HEIGHT / 2);
  }
}
