/** @file All that the user has chosen. It lives in the URL's fragment, less what is as it was. */

const DEFAULTS = {
  view: "summary",
  /** By name. Empty for the result's lead event. */
  event: "",
  /** In seconds from the start of the run, or -1. */
  since: -1,
  until: -1,
  threads: /** @type {number[]} */ ([]),
  modules: /** @type {number[]} */ ([]),
  /** What a sample must be a wait for. */
  objects: /** @type {number[]} */ ([]),
  /** What a sample must touch: a position among the keys of data, and a row of that key. */
  data: /** @type {number[]} */ ([]),
  /** Functions that a sample's stack must have, and must not have. */
  within: /** @type {number[]} */ ([]),
  without: /** @type {number[]} */ ([]),
  /** The selected function, or -1. */
  function: -1,
  /** The selected object of waits, or -1. */
  object: -1,
  /** The key that the view of data is by, and its selected row or -1. */
  dataBy: "data",
  dataRow: -1,
  search: "",
  by: "function",
  /** A column's key. */
  sort: "self",
  reversed: false,
  /** Whether further events and metrics include what a row calls. */
  totals: false,
  show: "share",
  inlined: true,
  recursion: false,
  inverted: false,
  /** The functions from the flame graph's root to the box that fills its width. */
  zoom: /** @type {number[]} */ ([]),
  /** The timeline's start and end in microseconds, if it is magnified. */
  span: /** @type {number[]} */ ([]),
  colour: "auto",
  /** The one colour that the picture of ranks shows, or -1, and whether it fits the window. */
  shade: -1,
  fit: true,
  timeline: true,
  details: true,
  theme: "auto",
};

/** @typedef {typeof DEFAULTS} State */

/** @type {Partial<State>} */
export const NO_FILTERS = { since: -1, until: -1, threads: [], modules: [], objects: [], data: [], within: [], without: [], span: [] };

/**
 * @param {string} text
 * @param {State[keyof State]} fallback
 */
function parse(text, fallback) {
  if (typeof fallback === "string") return text;
  if (typeof fallback === "boolean") return !["0", "false", "no"].includes(text.toLowerCase());
  const numbers = text.split(/[,\s]+/).filter(Boolean).map(Number).filter((number) => number >= 0 && number < 2 ** 53);
  return typeof fallback === "number" ? (numbers[0] ?? fallback) : numbers.filter(Number.isInteger);
}

/** @returns {State} */
export function readState() {
  const given = new URLSearchParams(location.hash.slice(1));
  const entries = Object.entries(DEFAULTS).map(([key, fallback]) => {
    const text = given.get(key);
    return [key, text === null ? fallback : parse(text, fallback)];
  });
  return /** @type {State} */ (Object.fromEntries(entries));
}

/** @param {State} state */
export function fragmentOf(state) {
  const changed = new URLSearchParams();
  for (const [key, fallback] of Object.entries(DEFAULTS)) {
    const value = state[/** @type {keyof State} */ (key)];
    if (String(value) !== String(fallback)) changed.set(key, String(typeof value === "boolean" ? +value : value));
  }
  return `#${changed.toString().replaceAll("%2C", ",")}`;
}

/**
 * Writes to the history. Browsers refuse more than a few writes a second, which a held key would
 * make, so small changes wait for a pause.
 */
export class Address {
  #timer = 0;
  /** @type {State | null} */
  #unwritten = null;

  /** @param {State} state */
  push(state) {
    this.#flush();
    if (fragmentOf(state) !== (location.hash || "#")) history.pushState(null, "", fragmentOf(state));
  }

  /** @param {State} state */
  replace(state) {
    this.forget();
    this.#unwritten = state;
    this.#timer = setTimeout(() => this.#flush(), 150);
  }

  forget() {
    clearTimeout(this.#timer);
    this.#unwritten = null;
  }

  #flush() {
    if (this.#unwritten) history.replaceState(null, "", fragmentOf(this.#unwritten));
    this.forget();
  }
}
