/** @file Draws the timeline's stacked bars, and chooses its ticks. */

import { COLOURS } from "#page/model/colours.js";
import { freshCanvas } from "#page/parts/dom.js";

export const TOP_HEIGHT = 44;
export const LANE_HEIGHT = 20;
const FAINT = 0.25;

/**
 * @typedef {object} Bars
 * @property {Float64Array} counts By lane, bin and colour.
 * @property {number} bins
 * @property {number} colours
 * @property {boolean[]} isChosen By lane.
 * @property {number} width
 * @property {string[]} fills
 */

/**
 * @param {Float64Array} counts
 * @param {number} colours
 */
function tallest(counts, colours) {
  let most = 0;
  for (let start = 0; start < counts.length; start += colours) {
    let sum = 0;
    for (let colour = 0; colour < colours; colour++) sum += counts[start + colour];
    most = Math.max(most, sum);
  }
  return most;
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Bars} bars With one lane's counts.
 * @param {{floor: number, scale: number, opacity: number}} place
 */
function drawLane(context, { counts, bins, colours, width, fills }, { floor, scale, opacity }) {
  const edge = (/** @type {number} */ bin) => Math.round((bin * width * devicePixelRatio) / bins) / devicePixelRatio;
  const tops = new Float64Array(bins).fill(floor);
  for (let colour = 0; colour < colours; colour++) {
    context.fillStyle = fills[colour % COLOURS];
    context.globalAlpha = Math.min(opacity, colour < COLOURS ? 1 : FAINT);
    for (let bin = 0; bin < bins; bin++) {
      const height = counts[bin * colours + colour] * scale;
      if (height > 0) context.fillRect(edge(bin), (tops[bin] -= height), edge(bin + 1) - edge(bin), height);
    }
  }
}

/**
 * The lanes share one scale, so that threads compare.
 * @param {HTMLCanvasElement} top
 * @param {HTMLCanvasElement} lanes
 * @param {Bars} bars
 */
export function drawBars(top, lanes, bars) {
  const { counts, bins, colours, isChosen, width } = bars;
  const sums = new Float64Array(bins * colours);
  for (let index = 0; index < counts.length; index++) sums[index % sums.length] += counts[index];
  const place = { floor: TOP_HEIGHT, scale: (TOP_HEIGHT - 2) / tallest(sums, colours), opacity: 1 };
  drawLane(freshCanvas(top, width, TOP_HEIGHT), { ...bars, counts: sums }, place);

  const context = freshCanvas(lanes, width, isChosen.length * LANE_HEIGHT);
  const scale = (LANE_HEIGHT - 3) / tallest(counts, colours);
  isChosen.forEach((isOn, lane) => {
    const own = counts.subarray(lane * sums.length, (lane + 1) * sums.length);
    drawLane(context, { ...bars, counts: own }, { floor: (lane + 1) * LANE_HEIGHT, scale, opacity: isOn ? 1 : FAINT });
  });
}

/**
 * About ten round times.
 * @param {number[]} span
 */
export function ticks([startUs, endUs]) {
  const power = 10 ** Math.floor(Math.log10(Math.max((endUs - startUs) / 12, 1)));
  const step = power * ([1, 2, 5].find((factor) => (endUs - startUs) / (factor * power) <= 12) ?? 10);
  const decimals = Math.max(0, 6 - Math.floor(Math.log10(step)));
  const first = Math.ceil(startUs / step);
  const all = Array.from({ length: 13 }, (_, index) => (first + index) * step);
  const fits = (/** @type {number} */ us) => us < endUs - (endUs - startUs) / 25;
  return all.filter(fits).map((us) => ({ us, text: `${(us / 1e6).toFixed(decimals)} s` }));
}
