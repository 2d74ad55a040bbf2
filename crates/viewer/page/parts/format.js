/** @file Figures and names as people read them. */

/** @import { Estimate, EventInfo, Thread } from "#page/source/answers.js" */

const GROUPED = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const COMPACT = new Intl.NumberFormat("en", { maximumSignificantDigits: 3, minimumSignificantDigits: 3 });
const PREFIXES = ["", "k", "M", "G", "T"];
const SHORT_ENOUGH = 48;
/** What follows a function's own name, as in `f.cold`, `f::{closure#0}` and `f::<T>`. */
const SUFFIX = /^(?:[{<\d]|(?:cold|part|isra|constprop|llvm|lto_priv|warm)$)/;
/** As in `scan [lexer.c]` and `relax grid.py`. */
const FILE = / (?:\[[^[\]]+\]|[\w/-]+\.[a-z]+)$/;

/**
 * Spells out the characters that could hide or reorder text.
 * @param {string} text
 */
export function printable(text) {
  return text.replace(/[^\P{Cc}\t\n]|\p{Bidi_Control}/gu, (found) => `\\u{${found.charCodeAt(0).toString(16)}}`);
}

/** @param {number} number */
export function grouped(number) {
  return GROUPED.format(number);
}

/**
 * @param {number} number
 * @param {string} noun
 */
export function plural(number, noun) {
  return `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/**
 * @param {number} number
 * @param {string[]} units Each is a thousand of the one before.
 */
function scaled(number, units) {
  let step = 0;
  for (; Math.abs(number) >= 999.5 && step + 1 < units.length; step++) number /= 1000;
  return `${Math.abs(number) >= 999.5 ? grouped(number) : COMPACT.format(number)} ${units[step]}`.trimEnd();
}

/** @param {number} ns */
export function time(ns) {
  return ns === 0 ? "0" : scaled(ns, ["ns", "µs", "ms", "s"]);
}

/** @param {number} size */
export function bytes(size) {
  return scaled(size / 1000, ["kB", "MB", "GB"]);
}

/** @param {number} number */
export function figure(number) {
  return Number.isInteger(number) && Math.abs(number) < 1e4 ? grouped(number) : scaled(number, PREFIXES);
}

/**
 * @param {number} number
 * @param {EventInfo} event
 */
export function count(number, { unit, scale }) {
  if (scale) return `${figure(number * scale.factor)} ${scale.unit}`;
  if (unit === "bytes") return number === 0 ? "0" : scaled(Math.round(number), ["B", "kB", "MB", "GB", "TB"]);
  return unit === "nanoseconds" ? time(number) : figure(Math.round(number));
}

/**
 * A count outside any column, which must say what it is.
 * @param {number} number
 * @param {EventInfo} event
 */
export function amount(number, event) {
  const isPlain = event.unit === "events" && !event.scale;
  return `${event.share === null ? "" : "about "}${count(number, event)}${isPlain ? ` event${number === 1 ? "" : "s"}` : ""}`;
}

/**
 * As `share` in pitot-analysis, and tested against the same `shares.txt`.
 * @param {number} part
 * @param {number} whole
 */
export function percent(part, whole) {
  const share = whole > 0 ? 100 * (part / whole) : 0;
  // Rust rounds a tie to the even digit, and `toFixed` rounds it up.
  const text = (share % 1 === 0.25 ? share - 0.01 : share).toFixed(1);
  return text === "0.0" && share > 0 ? "<0.1%" : text === "100.0" && share < 100 ? ">99.9%" : `${text}%`;
}

/** @param {number} number Keeps its three digits even if it is whole. */
export function ratio(number) {
  return number === 0 ? "0" : scaled(number, PREFIXES);
}

/** @param {Estimate} estimate */
export function interval({ low, high, isRough }) {
  return `${ratio(low)} to ${ratio(high)}${isRough ? ", from too few samples" : ""}`;
}

/** @param {number} ms In UTC, so that a result reads the same everywhere. */
export function date(ms) {
  const moment = new Date(ms);
  return isNaN(moment.getTime()) ? "unknown" : moment.toISOString().replace("T", " ").replace(/\.\d+Z/, " UTC");
}

/** @param {string} path */
export function fileName(path) {
  return path.slice(path.lastIndexOf("/") + 1);
}

/** @param {Thread} thread */
export function threadName({ name, rank, tid }) {
  return `${rank === null ? "" : `rank ${rank}: `}${name} ${tid}`;
}

/** @param {Thread} thread Its program goes without a directory, so that a narrow column has the arguments. */
export function processName({ process, command }) {
  return command?.replace(/^[^ ]*\//, "") ?? process;
}

/**
 * Splits a name into its scope and the rest. A long one loses its parameters and type arguments,
 * and Rust's `<Type as Trait>::method` the paths of both.
 * @param {string} name
 * @returns {[scope: string, own: string]}
 */
export function splitName(name) {
  if (/\+0x[\da-f]+$/.test(name)) return ["", name];
  const file = FILE.exec(name.slice(-200))?.[0] ?? "";
  name = name.slice(0, name.length - file.length);
  let [kept, depth, ownStart, isConversion] = ["", 0, 0, false];
  let deepestKept = name.length <= SHORT_ENOUGH ? Infinity : Number(name.startsWith("<"));
  const pieces = name.match(/operator ?(?:[-<>=]+|\(\))|\(anonymous namespace\)|->|::|\w+|./gsu) ?? [];
  pieces.forEach((piece, index) => {
    if (depth > 0 && (piece === ">" || piece === ")")) depth--;
    if (depth <= deepestKept) kept += piece;
    if (depth === 0) isConversion = (isConversion && piece !== "(") || (piece === "operator" && pieces[index + 1] === " ");
    if (piece === "<" || piece === "(") {
      if (depth++ === deepestKept && pieces[index + 1] !== ")") kept += "…";
    } else if (depth === 0) {
      if (deepestKept === 1) deepestKept = 0;
      if ((piece === "::" || piece === ".") && !isConversion && !SUFFIX.test(pieces[index + 1] ?? "0")) ownStart = kept.length;
    }
  });
  const scope = kept.slice(0, ownStart);
  const hasLongType = scope.startsWith("<") && name.length > SHORT_ENOUGH;
  return [hasLongType ? scope.replace(/\b(?:\w+::)+(?=\w)(?=[^>]*>)/g, "") : scope, kept.slice(ownStart) + file];
}
