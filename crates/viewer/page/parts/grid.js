/** @file A table of any length, of which only the rows in sight exist. Every list in the page is one. */

import { button, el, fill } from "#page/parts/dom.js";

/** @import { Attributes, Child } from "#page/parts/dom.js" */

/**
 * @template T
 * @typedef {object} Column
 * @property {string} key
 * @property {string} title
 * @property {string} [hint]
 * @property {HTMLElement} [heading] Is shown in the title's place.
 * @property {number} width In pixels: the least, if it grows.
 * @property {boolean} [grows]
 * @property {boolean} [isPinned] Stays in sight as the rest scroll sideways.
 * @property {boolean} [isText] Is aligned, and first sorted, as text is.
 * @property {(row: T) => Child | Child[]} cell
 * @property {() => (row: T) => number | string} [order]
 */

/**
 * @template T
 * @typedef {object} Contents
 * @property {T[]} rows
 * @property {Column<T>[]} columns
 * @property {string} empty
 * @property {number} [cursor] A position in `rows`. Without it the cursor stays on its row.
 * @property {{key: string, isAscending: boolean}} [sorted]
 * @property {(row: T) => Attributes} [attributes]
 */

/**
 * @template T
 * @typedef {object} Actions
 * @property {(row: T) => void} [select]
 * @property {(row: T) => void} [open]
 * @property {(key: string) => void} [sort]
 * @property {(key: string, row: T) => boolean} [press] True if it has used the key.
 */

export const ROW_HEIGHT = 22;
/** Browsers cannot make an element tall enough for more. */
const MAX_ROWS = 700_000;
let grids = 0;

/** @template T */
export class Grid {
  #head = el("div", { class: "head", role: "row" });
  #body = el("div", { class: "body", role: "rowgroup" });
  #id = `grid-${++grids}`;
  /** @type {Map<number, HTMLElement>} */
  #drawn = new Map();
  /** @type {Contents<T>} */
  #contents = { rows: [], columns: [], empty: "" };
  #cursor = -1;

  /**
   * @param {string} label
   * @param {Actions<T>} actions
   */
  constructor(label, actions, role = "grid") {
    this.actions = actions;
    this.element = el("div", { class: "grid", role, tabindex: 0, "aria-label": label }, this.#head, this.#body);
    this.element.addEventListener("scroll", () => this.#draw());
    new ResizeObserver(() => this.#draw()).observe(this.element);
    this.element.addEventListener("keydown", (event) => {
      const isPlain = event.target === this.element && !event.altKey && !event.ctrlKey && !event.metaKey;
      if (isPlain && this.#press(event.key)) event.preventDefault();
    });
    // By position, since a click may draw the rows anew before the second one comes.
    const rowAt = (/** @type {MouseEvent} */ event) =>
      Math.floor((event.clientY - this.#body.getBoundingClientRect().top) / ROW_HEIGHT);
    this.#body.addEventListener("click", (event) => {
      if (event.detail === 2) this.#press("Enter");
      else this.moveTo(rowAt(event));
    });
  }

  /** @returns {T | undefined} */
  get highlighted() {
    return this.#contents.rows[this.#cursor];
  }

  /** @param {Contents<T>} contents */
  show(contents) {
    const old = this.#contents;
    const { rows, columns } = (this.#contents = contents);
    const cursor = contents.cursor ?? rows.indexOf(old.rows[this.#cursor]);
    this.element.ariaRowCount = String(rows.length + 1);
    const track = (/** @type {Column<T>} */ { width, grows }) => (grows ? `minmax(${width}px, 1fr)` : `${width}px`);
    this.element.style.setProperty("--columns", columns.map(track).join(" "));
    this.element.style.setProperty("--width", `${columns.reduce((sum, column) => sum + column.width, 0)}px`);
    fill(this.#head, this.#cells((column) => this.#heading(column), "columnheader"));
    this.#drawn.clear();
    this.#body.style.height = `${Math.min(rows.length, MAX_ROWS) * ROW_HEIGHT}px`;
    fill(this.#body, rows.length === 0 && el("p", { class: "empty" }, contents.empty));
    this.#cursor = cursor;
    this.#draw();
  }

  /** @param {number} position */
  moveTo(position) {
    const { rows } = this.#contents;
    if (rows.length === 0) return;
    this.#cursor = Math.max(0, Math.min(position, rows.length - 1));
    this.reveal(this.#cursor);
    this.actions.select?.(rows[this.#cursor]);
  }

  /** Scrolls as little as it can or, with `isCentred`, to the middle if the row is out of sight. */
  reveal(position = this.#cursor, isCentred = false) {
    const [top, room] = [Math.max(position, 0) * ROW_HEIGHT, this.#room() - ROW_HEIGHT];
    const nearest = Math.min(top, Math.max(this.element.scrollTop, top - room));
    if (nearest !== this.element.scrollTop) this.element.scrollTop = isCentred ? top - room / 2 : nearest;
    this.#draw();
  }

  #room() {
    return this.element.clientHeight - this.#head.offsetHeight;
  }

  /** @param {string} key */
  #press(key) {
    const row = this.highlighted;
    if (row !== undefined && this.actions.press?.(key, row)) return true;
    if (key === "Enter" && row !== undefined) this.actions.open?.(row);
    const page = Math.floor(this.#room() / ROW_HEIGHT) - 1;
    const step = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, Home: -Infinity, End: Infinity }[key];
    if (step) this.moveTo(this.#cursor + step);
    return Boolean(step) || key === "Enter";
  }

  /** @param {Column<T>} column */
  #heading({ key, title, hint, heading, order }) {
    if (heading) return heading;
    const { sort } = this.actions;
    const text = title.split(/(?<=[._])/).flatMap((part) => [part, el("wbr")]);
    const attributes = { title: hint ?? title };
    return order && sort ? button(text, () => sort(key), attributes) : el("span", attributes, text);
  }

  /**
   * @param {(column: Column<T>) => Child | Child[]} content
   * @param {string} role
   */
  #cells(content, role) {
    const { columns, sorted } = this.#contents;
    let left = 0;
    return columns.map((column) => {
      const isSorted = role === "columnheader" && sorted?.key === column.key;
      const attributes = {
        role,
        class: `${column.isText ? "text" : "figure"}${column.isPinned ? " pinned" : ""}`,
        "--left": column.isPinned && `${left}px`,
        "aria-sort": isSorted && (sorted.isAscending ? "ascending" : "descending"),
      };
      left += column.width;
      return el("div", attributes, content(column));
    });
  }

  #draw() {
    const { rows, attributes } = this.#contents;
    const first = Math.max(0, Math.floor(this.element.scrollTop / ROW_HEIGHT) - 3);
    const end = Math.min(rows.length, first + Math.ceil(this.element.clientHeight / ROW_HEIGHT) + 6);
    for (const [position, element] of this.#drawn) {
      if (position >= first && position < end) continue;
      element.remove();
      this.#drawn.delete(position);
    }
    for (let position = end - 1; position >= first; position--) {
      let element = this.#drawn.get(position);
      if (!element) {
        const own = { id: `${this.#id}-${position}`, "aria-rowindex": position + 2, "--top": `${position * ROW_HEIGHT}px` };
        const cells = this.#cells((column) => column.cell(rows[position]), "gridcell");
        element = el("div", { role: "row", ...own, ...attributes?.(rows[position]) }, cells);
        this.#body.insertBefore(element, this.#drawn.get(position + 1) ?? null);
        this.#drawn.set(position, element);
      }
      element.ariaSelected = String(position === this.#cursor);
    }
    this.element.setAttribute("aria-activedescendant", this.#drawn.get(this.#cursor)?.id ?? "");
  }
}

/** @param {number | string} value A text's numbers go by their size, so that line 9 comes before line 10. */
function sortKey(value) {
  return typeof value === "string" ? value.toLowerCase().replace(/0x[\da-f]+|\d+/g, (number) => number.replace("0x", "").padStart(20, "0")) : value;
}

/**
 * @template T
 * @param {T[]} rows
 * @param {Column<T>} column
 * @param {boolean} isAscending
 * @param {(a: T, b: T) => number} breakTie
 */
export function sortedBy(rows, column, isAscending, breakTie = () => 0) {
  const values = rows.map(column.order?.() ?? (() => 0)).map(sortKey);
  const sign = isAscending ? 1 : -1;
  const positions = [...rows.keys()].sort((a, b) => (values[a] < values[b] ? -sign : values[a] > values[b] ? sign : breakTie(rows[a], rows[b])));
  return positions.map((position) => rows[position]);
}
