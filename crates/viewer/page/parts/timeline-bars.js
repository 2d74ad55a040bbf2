/** @file Draws the timeline's stacked bars, and chooses its ticks. */

import { COLOURS } from "#page/model/colours.js";

export const TOP_HEIGHT = 44;
export const LANE_HEIGHT = 20;
const FAINT = 0.25;

/**
 * @typedef {object} Bars
 * @property {Float64Array} counts By lane, bin and colour.
 * @property {number} bins
 * @property {number} colours
 * @property {boolean[]} isChosen By lane.
 * @property {number} threadsInLastLane It shows their mean.
 * @property {number} width
 * @property {string[]} fills As `#rrggbb`.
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
 * @param {string} hex As `#rrggbb`.
 * @param {number} opacity
 */
export function pixelOf(hex, opacity) {
  const channels = [1, 3, 5].map((at) => parseInt(hex.trim().slice(at, at + 2), 16));
  return new Uint32Array(Uint8Array.of(...channels, 255 * opacity).buffer)[0];
}

/**
 * The lanes share one scale, so that threads compare. A bin is one pixel wide, and the style sheet
 * stretches it: a rectangle for each bar would take longer than all the rest of a new filter.
 * @param {HTMLCanvasElement} canvas
 * @param {Bars} bars
 * @param {number} laneHeight
 */
function drawLanes(canvas, { counts, bins, colours, isChosen, width, fills }, laneHeight) {
  const rows = Math.round(laneHeight * devicePixelRatio);
  const image = new ImageData(bins, rows * isChosen.length);
  const pixels = new Uint32Array(image.data.buffer);
  const [strong, faint] = [1, FAINT].map((opacity) => fills.map((hex) => pixelOf(hex, opacity)));
  const scale = (rows - 2 * devicePixelRatio) / tallest(counts, colours);
  for (let bar = 0; bar < counts.length / colours; bar++) {
    const lane = Math.floor(bar / bins);
    const foot = ((lane + 1) * rows - 1) * bins + (bar % bins);
    for (let colour = 0, sum = 0, row = 0; colour < colours; colour++) {
      if (counts[bar * colours + colour] === 0) continue;
      sum += counts[bar * colours + colour];
      const pixel = (isChosen[lane] && colour < COLOURS ? strong : faint)[colour % COLOURS];
      for (const top = Math.max(1, Math.round(sum * scale)); row < top; row++) pixels[foot - row * bins] = pixel;
    }
  }
  [canvas.width, canvas.height] = [image.width, image.height];
  Object.assign(canvas.style, { width: `${width}px`, height: `${laneHeight * isChosen.length}px` });
  canvas.getContext("2d")?.putImageData(image, 0, 0);
}

/**
 * @param {HTMLCanvasElement} top
 * @param {HTMLCanvasElement} lanes
 * @param {Bars} bars
 */
export function drawBars(top, lanes, bars) {
  const sums = new Float64Array(bars.bins * bars.colours);
  for (let index = 0; index < bars.counts.length; index++) sums[index % sums.length] += bars.counts[index];
  drawLanes(top, { ...bars, counts: sums, isChosen: [true] }, TOP_HEIGHT);
  const counts = bars.counts.slice();
  for (let index = counts.length - sums.length; index < counts.length; index++) counts[index] /= bars.threadsInLastLane;
  if (bars.isChosen.length > 1) drawLanes(lanes, { ...bars, counts }, LANE_HEIGHT);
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
