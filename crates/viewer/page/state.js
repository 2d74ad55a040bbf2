/** @file All that the user has chosen. It lives in the URL's fragment, less what is as it was. */

const DEFAULTS = {
  view: "summary",
  /** By name. Empty for the result's lead event. */
  event: "",
  /** These three are as the options of their names. The server says what time they keep. */
  since: "",
  until: "",
  steady: false,
  threads: /** @type {number[]} */ ([]),
  modules: /** @type {number[]} */ ([]),
  /** What a sample must be a wait for. */
  objects: /** @type {number[]} */ ([]),
  /** What a sample must touch: a position among the keys of data, and a row of that key. */
  data: /** @type {number[]} */ ([]),
  /** Functions that a sample's stack must have, and must not have. */
  within: /** @type {number[]} */ ([]),
  without: /** @type {number[]} */ ([]),
  /** The selection: a function in one module, or -1. Views highlight what they have of it. */
  function: -1,
  /** Its line, as `path:number`, if one is selected. */
  line: "",
  /** A selected row that those two do not identify, such as a thread's or a loop's. */
  row: "",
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
  /** What Compare shows, and the zoom of its flame graph. */
  changes: "self",
  changesZoom: /** @type {number[]} */ ([]),
  /** The timeline's start and end in microseconds, if it is zoomed. */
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

export const FILTERS = /** @type {const} */ (["since", "until", "steady", "threads", "modules", "objects", "data", "within", "without"]);

/** @type {Partial<State>} */
export const NO_FILTERS = { ...Object.fromEntries(FILTERS.map((key) => [key, DEFAULTS[key]])), span: [] };

/** @param {number[] | null} edgesUs Absent for all of the time. */
export function timeRange(edgesUs) {
  const [since, until] = edgesUs?.map((us) => String(Math.round(us) / 1e6)) ?? ["", ""];
  return { since, until, steady: false };
}

/**
 * A new function takes the whole selection's place.
 * @param {State} state
 * @param {Partial<State>} changes
 * @returns {State}
 */
export function changed(state, changes) {
  const isOther = (changes.function ?? state.function) !== state.function;
  return { ...state, ...(isOther && { line: "", row: "" }), ...changes };
}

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
 * make, so small changes wait for a pause. Each entry also keeps how far its view is scrolled.
 */
export class Address {
  #timer = 0;
  /** @type {State | null} */
  #unwritten = null;
  #offsets;

  /** @param {() => number[][]} offsets */
  constructor(offsets) {
    this.#offsets = offsets;
  }

  /** @returns {number[][] | null} */
  get savedOffsets() {
    return history.state;
  }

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
    const offsets = this.#offsets();
    if (this.#unwritten) history.replaceState(offsets, "", fragmentOf(this.#unwritten));
    else if (String(offsets) !== String(this.savedOffsets)) history.replaceState(offsets, "");
    this.forget();
  }
}
