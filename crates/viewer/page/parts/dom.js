/** @file Builds elements. Text only ever becomes text nodes, and the page's policy forbids the rest. */

import { printable } from "#page/parts/format.js";

/** @import { Diagnostic } from "#page/source/answers.js" */

/** @typedef {Node | string | null | false | undefined} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined>} Attributes */

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Attributes} attributes One that starts with `--` is a property for the style sheet.
 * @param {(Child | Child[])[]} children
 */
export function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value === null || value === undefined || value === false) continue;
    if (name.startsWith("--")) element.style.setProperty(name, String(value));
    else element.setAttribute(name, printable(String(value)));
  }
  return fill(element, ...children);
}

/**
 * Replaces the children. If the focus was on one, it goes to the one that is named as that was.
 * @template {HTMLElement} T
 * @param {T} element
 * @param {(Child | Child[])[]} children
 */
export function fill(element, ...children) {
  const focused = element.firstChild && element.contains(document.activeElement) ? document.activeElement : null;
  element.replaceChildren();
  for (const child of children.flat()) if (child) element.append(typeof child === "string" ? printable(child) : child);
  if (focused && focused !== element) {
    const controls = /** @type {HTMLElement[]} */ ([...element.querySelectorAll(focused.tagName)]);
    controls.find((control) => control.textContent === focused.textContent)?.focus({ preventScroll: true });
  }
  return element;
}

/**
 * @param {Child | Child[]} label
 * @param {(event: MouseEvent) => void} act
 * @param {Attributes} attributes
 */
export function button(label, act, attributes = {}) {
  const element = el("button", { type: "button", ...attributes }, label);
  element.addEventListener("click", act);
  return element;
}

/**
 * @param {string} label
 * @param {[value: string, text: string][]} options
 * @param {(value: string) => void} choose
 */
export function choice(label, options, choose) {
  const select = el("select", { "aria-label": label }, options.map(([value, text]) => new Option(printable(text), value)));
  select.addEventListener("change", () => choose(select.value));
  return { element: el("label", {}, el("span", { class: "dim" }, label), select), select };
}

/**
 * @param {string} label
 * @param {string} hint
 * @param {(isOn: boolean) => void} change
 */
export function checkbox(label, hint, change) {
  const input = el("input", { type: "checkbox" });
  input.addEventListener("change", () => change(input.checked));
  return { element: el("label", { title: hint }, input, label), input };
}

/**
 * A small table, whose columns from `firstFigure` on are aligned as numbers.
 * @param {string[]} titles
 * @param {(Child | Child[])[][]} rows
 */
export function table(titles, rows, firstFigure = 1) {
  const style = (/** @type {number} */ column) => ({ class: column >= firstFigure && "figure" });
  return el(
    "table",
    {},
    titles.length > 0 && el("thead", {}, el("tr", {}, titles.map((title, column) => el("th", style(column), title)))),
    el("tbody", {}, rows.map((cells) => el("tr", {}, cells.map((cell, column) => el("td", style(column), cell))))),
  );
}

/** @param {Diagnostic[]} all */
export function notes(all) {
  const sentence = (/** @type {string} */ text) => text.split("`").map((part, index) => (index % 2 ? el("code", {}, part) : part));
  return all.map(({ message, help }) =>
    el("p", { class: "note" }, sentence(message), help && el("span", { class: "dim" }, sentence(help))),
  );
}

/**
 * Sizes a canvas's pixels to the screen's, and clears it.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function freshCanvas(canvas, width, height) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}
