/** @file Draws ranks against time, and each rank's whole count beside that. */

import { COLOURS, palette } from "#page/model/colours.js";
import { pixelOf } from "#page/parts/timeline-bars.js";

/** @import { RankRow } from "#page/model/ranks.js" */

const TOTAL_WIDTH = 140;
/** A bin with more than this share of all others is drawn at full strength. */
const FULL_QUANTILE = 0.75;

/**
 * @typedef {object} Picture
 * @property {RankRow[]} rows
 * @property {Float64Array} counts By row, bin and colour, for a mean rank of the row.
 * @property {number[][]} totals By row and colour.
 * @property {number} bins
 * @property {number} colours Those from `COLOURS` on are of samples that are not stressed.
 */

/**
 * The row that each line of pixels shows. Where rows must share a line, it is the most unusual of
 * them, since a mean would hide one rank among its neighbours.
 * @param {RankRow[]} rows
 * @param {number[]} distances
 * @param {number} most
 */
export function linesOf(rows, distances, most) {
  const count = Math.max(1, Math.min(rows.length, Math.floor(most)));
  const oddness = (/** @type {number} */ row) => (rows[row].state === "whole" ? distances[row] : Infinity);
  const lines = new Int32Array(count).fill(-1);
  rows.forEach((_, row) => {
    const line = Math.floor((row * count) / rows.length);
    if (lines[line] < 0 || oddness(row) > oddness(lines[line])) lines[line] = row;
  });
  return lines;
}

/** @param {Picture} picture */
function fullCount({ counts, colours }) {
  const sums = new Float64Array(counts.length / colours);
  for (let index = 0; index < counts.length; index++) sums[Math.floor(index / colours)] += counts[index];
  const busy = sums.filter((sum) => sum > 0).sort();
  return busy[Math.floor(FULL_QUANTILE * busy.length)] ?? 1;
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {ImageData} image
 */
function show(canvas, image) {
  [canvas.width, canvas.height] = [image.width, image.height];
  canvas.getContext("2d")?.putImageData(image, 0, 0);
}

/**
 * A bin mixes the colours of its code, and leans to the hottest. It fades as it has less.
 * @param {HTMLCanvasElement} canvas
 * @param {Picture} picture
 * @param {Int32Array} lines
 * @param {(colour: number) => boolean} isShown
 */
export function drawRanks(canvas, picture, lines, isShown) {
  const { rows, counts, bins, colours } = picture;
  const { strong, read } = palette();
  const channels = strong.map((hex) => new Uint8Array(Uint32Array.of(pixelOf(hex, 1)).buffer));
  const image = new ImageData(bins, lines.length);
  const [full, missing] = [fullCount(picture), pixelOf(read("high"), 1)];
  const pixels = new Uint32Array(image.data.buffer);
  const shown = [...Array(colours).keys()].filter(isShown);
  lines.forEach((row, line) => {
    for (let bin = 0; bin < bins; bin++) {
      let [red, green, blue, weights, sum] = [0, 0, 0, 0, 0];
      for (const colour of shown) {
        const count = counts[(row * bins + bin) * colours + colour];
        const [own, weight] = [channels[colour % COLOURS], count ** 2];
        [red, green, blue] = [red + own[0] * weight, green + own[1] * weight, blue + own[2] * weight];
        [weights, sum] = [weights + weight, sum + count];
      }
      if (sum > 0) image.data.set([red / weights, green / weights, blue / weights, (255 * sum) / full], 4 * (line * bins + bin));
      if (rows[row].state === "missing" && Math.floor((bin * 60) / bins) % 2 === 0) pixels[line * bins + bin] = missing;
    }
  });
  show(canvas, image);
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Picture} picture
 * @param {Int32Array} lines
 * @param {(colour: number) => boolean} isShown
 */
export function drawTotals(canvas, { totals, colours }, lines, isShown) {
  const fills = palette().strong.map((hex) => pixelOf(hex, 1));
  const shown = [...Array(colours).keys()].filter(isShown);
  const most = totals.reduce((high, own) => Math.max(high, shown.reduce((sum, colour) => sum + own[colour], 0)), 1);
  const image = new ImageData(TOTAL_WIDTH, lines.length);
  const pixels = new Uint32Array(image.data.buffer);
  lines.forEach((row, line) => {
    const at = (/** @type {number} */ count) => line * TOTAL_WIDTH + Math.round((TOTAL_WIDTH * count) / most);
    shown.reduce((sum, colour) => (pixels.fill(fills[colour % COLOURS], at(sum), at(sum + totals[row][colour])), sum + totals[row][colour]), 0);
  });
  show(canvas, image);
}
