/**
 * @file Stands in for `src/answers/scope.rs` in the single file: reads a range's ends as `--since`
 * and `--until` do. It is tested to give the same answers.
 */

/** @import { Ranges, Run, Scope } from "#page/source/answers.js" */

const NEVER = Number.MAX_SAFE_INTEGER;
const MAX_SECONDS = 2 ** 32;
const MAX_MARKS_LISTED = 10;
/** @type {Record<string, number>} */
const SECONDS_IN = { us: 1e-6, ms: 1e-3, s: 1, m: 60, min: 60, h: 3600 };

/**
 * A mark's label, or microseconds, which are NaN if the text is no time.
 * @param {string} text
 */
function parse(text) {
  if (text.startsWith("mark:")) return text.slice("mark:".length);
  if (/^\s*[^\s\d+.-]/.test(text)) return text;
  const [, number, unit = "s"] = /^(\+?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)\s*(us|ms|s|m|min|h)?$/.exec(text.trim().toLowerCase()) ?? [];
  const seconds = Number(number) * SECONDS_IN[unit];
  return seconds < MAX_SECONDS ? Math.floor(Math.round(seconds * 1e9) / 1000) : NaN;
}

/**
 * @param {Scope} scope
 * @param {Run[]} runs
 */
function errorIn({ since, until }, runs) {
  const given = [since, until].filter(Boolean);
  const points = given.map(parse);
  const bad = given.find((_, at) => Number.isNaN(points[at]));
  if (bad) return { message: `${bad} is not a time`, help: "a time is a number of seconds, or has a unit: 90, 1.5, 250ms, 10s, 2m, 1h" };
  if (typeof points[0] === "number" && typeof points[1] === "number" && points[1] <= points[0]) {
    return { message: "--until must be later than --since", help: "both count from the start of the run" };
  }
  const labels = [...new Set(runs.flatMap((run) => run.marks.map((mark) => mark.label)))];
  const unknown = points.find((point) => typeof point === "string" && !labels.includes(point));
  const marks = labels.length > 0 ? `this result's marks are ${labels.slice(0, MAX_MARKS_LISTED).join(", ")}` : "this result has no marks";
  return unknown === undefined ? null : { message: `${unknown} is neither a time nor a mark`, help: `a time is 90, 1.5, 250ms, 10s or 2m\n${marks}` };
}

/**
 * @param {Scope} scope
 * @param {Run[]} runs
 * @param {Ranges | null} steady What the ranges must lie within.
 * @returns {Ranges}
 */
export function rangesOf(scope, runs, steady) {
  const error = errorIn(scope, runs);
  const range = (/** @type {Run} */ { marks }, /** @type {number} */ run) => {
    const timeOf = (/** @type {string} */ text, earliest = 0) => {
      const point = parse(text);
      if (typeof point === "number") return point;
      return marks.reduce((first, { label, timeUs }) => (label === point && timeUs >= earliest ? Math.min(first, timeUs) : first), NEVER);
    };
    const start = scope.since ? timeOf(scope.since) : 0;
    const end = scope.until ? [scope.since ? start + 1 : 0, 0].map((earliest) => timeOf(scope.until, earliest)).find((us) => us < NEVER) : NEVER;
    const [first, last] = steady?.runs[run] ?? [0, NEVER];
    return [Math.max(start, first), Math.min(end ?? NEVER, last)];
  };
  return { runs: error ? [] : runs.map(range), isSteady: Boolean(steady?.isSteady), error };
}
