/** @file A job's ranks as rows, and how far each is from the typical one. */

/** @import { Result } from "#page/source/answers.js" */

/** In a larger job, neighbours share a row. */
const MAX_ROWS = 2000;
/** An outlier is at least this far from the typical rank, and so many times as far as most. */
const MIN_DISTANCE = 0.1;
const USUAL_DISTANCES = 4;

/** @typedef {{first: number, last: number, present: number, state: "whole" | "failed" | "missing"}} RankRow */

/**
 * In the order of the ranks. Consecutive missing ranks are one row.
 * @param {Result} result
 */
export function rankRows({ runs, ranks }) {
  const present = [...new Set(runs.flatMap(({ rank }) => rank ?? []))].sort((a, b) => a - b);
  const size = Math.ceil(present.length / MAX_ROWS);
  const hasFailed = (/** @type {number} */ rank) => ranks?.failed.some(([first, last]) => rank >= first && rank <= last);
  /** @type {RankRow[]} */
  const rows = [];
  for (const rank of present) {
    const previous = rows.at(-1);
    const state = hasFailed(rank) ? "failed" : "whole";
    if (previous?.state === state && previous.last === rank - 1 && previous.present < size) {
      Object.assign(previous, { last: rank, present: previous.present + 1 });
    } else {
      rows.push({ first: rank, last: rank, present: 1, state });
    }
  }
  for (const [first, last] of ranks?.missing ?? []) rows.push({ first, last, present: 0, state: "missing" });
  rows.sort((a, b) => a.first - b.first);
  /** @type {Map<number | null, number>} */
  const rowOfRank = new Map();
  rows.forEach(({ first, present }, row) => Array.from({ length: present }, (_, index) => rowOfRank.set(first + index, row)));
  return { rows, rowOfRank };
}

/** @param {{first: number, last: number}} ranks */
export function ranksName({ first, last }) {
  return first === last ? `rank ${first}` : `ranks ${first}-${last}`;
}

/** @param {number[]} numbers */
export function median(numbers) {
  const sorted = Float64Array.from(numbers).sort();
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2 || 0;
}

/**
 * The typical rank has the median of each colour. A row's distance is its largest difference from
 * that in one colour, as a share of the typical rank's whole count.
 * @param {RankRow[]} rows
 * @param {number[][]} totals By row and colour.
 */
export function compareRows(rows, totals) {
  const whole = totals.filter((_, row) => rows[row].state === "whole");
  const compared = whole.length > 0 ? whole : totals.filter((_, row) => rows[row].present > 0);
  const typical = (totals[0] ?? []).map((_, colour) => median(compared.map((own) => own[colour])));
  const sum = (/** @type {number[]} */ counts) => counts.reduce((all, own) => all + own, 0);
  const scale = sum(typical) || compared.reduce((most, own) => Math.max(most, sum(own)), 1);
  const distance = (/** @type {number[]} */ own) => Math.max(...own.map((count, colour) => Math.abs(count - typical[colour]))) / scale;
  const limit = Math.max(MIN_DISTANCE, USUAL_DISTANCES * median(compared.map(distance)));
  const distances = totals.map(distance);
  return { typical, distances, isOutlier: distances.map((own, row) => rows[row].state === "whole" && own > limit) };
}

/**
 * The runs of neighbours that are missing, have failed or are outliers, with their first and last rows.
 * @param {RankRow[]} rows
 * @param {boolean[]} isOutlier
 */
export function oddRuns(rows, isOutlier) {
  /** @type {{first: number, last: number, top: number, bottom: number, state: RankRow["state"]}[]} */
  const runs = [];
  rows.forEach(({ first, last, state }, row) => {
    if (state === "whole" && !isOutlier[row]) return;
    const previous = runs.at(-1);
    if (previous?.bottom === row - 1 && previous.state === state) Object.assign(previous, { last, bottom: row });
    else runs.push({ first, last, top: row, bottom: row, state });
  });
  return runs;
}
