/** @file Chooses the window of time, by dragging or by keys. */

import { el, fill } from "#page/parts/dom.js";
import { time } from "#page/parts/format.js";
import { timeRange } from "#page/state.js";

/** @import { App } from "#page/app.js" */

/** How near, in pixels, the pointer must be to take an edge or to snap to a mark. */
const REACH = 5;
const KEY_STEPS = 40;

export class TimeWindow {
  #length = el("span");
  element = el("div", { class: "window", hidden: "" }, el("div", {}, this.#length));
  #span = [0, 1];
  /** @type {number[] | null} */
  #range = null;
  /** @type {number[]} */
  #marks = [];

  /**
   * @param {App} app
   * @param {HTMLElement} plot
   * @param {HTMLElement} lanes
   */
  constructor(app, plot, lanes) {
    this.app = app;
    this.plot = plot;
    for (const area of [plot, lanes]) {
      area.addEventListener("pointerdown", (event) => event.button === 0 && this.#drag(area, event));
      area.addEventListener("pointermove", (event) => (area.style.cursor = this.#edgeAt(event) < 0 ? "" : "ew-resize"));
    }
    plot.addEventListener("keydown", (event) => !event.altKey && this.#press(event) && event.preventDefault());
  }

  /**
   * @param {number[]} span
   * @param {number[]} marks
   * @param {number[] | null} range
   */
  update(span, marks, range) {
    [this.#span, this.#marks, this.#range] = [span, marks, range];
    this.#show(this.#chosen());
  }

  #chosen() {
    return this.#range?.map((us) => this.#clamp(us)) ?? null;
  }

  /** @param {number} us */
  #clamp(us) {
    return Math.max(this.#span[0], Math.min(us, this.#span[1]));
  }

  /** @param {number[] | null} edges */
  #show(edges) {
    this.element.hidden = !edges;
    if (!edges) return;
    const [start, end] = this.#span;
    this.element.style.setProperty("--from", String((edges[0] - start) / (end - start)));
    this.element.style.setProperty("--to", String((edges[1] - start) / (end - start)));
    fill(this.#length, time(1000 * Math.max(edges[1] - edges[0], 0)));
  }

  /** @param {number[] | null} edges */
  #choose(edges, change = this.app.go) {
    // A held key goes on from here, without waiting for the answer.
    this.#range = edges && edges[1] - edges[0] >= 1 ? edges : null;
    change.call(this.app, timeRange(this.#range));
  }

  #usPerPixel() {
    return (this.#span[1] - this.#span[0]) / this.plot.clientWidth;
  }

  /** @param {PointerEvent} event */
  #timeAt({ clientX }) {
    const pixel = this.#usPerPixel();
    const us = this.#span[0] + (clientX - this.plot.getBoundingClientRect().left) * pixel;
    const round = 10 ** Math.floor(Math.log10(Math.max(pixel, 1)));
    return this.#marks.find((mark) => Math.abs(mark - us) < REACH * pixel) ?? this.#clamp(Math.round(us / round) * round);
  }

  /** @param {PointerEvent} event */
  #edgeAt(event) {
    return this.#chosen()?.findIndex((edge) => Math.abs(edge - this.#timeAt(event)) < REACH * this.#usPerPixel()) ?? -1;
  }

  /**
   * A click without a drag removes the window.
   * @param {HTMLElement} area
   * @param {PointerEvent} down
   */
  #drag(area, down) {
    const anchor = this.#chosen()?.[1 - this.#edgeAt(down)] ?? this.#timeAt(down);
    const edges = (/** @type {PointerEvent} */ event) => [anchor, this.#timeAt(event)].sort((a, b) => a - b);
    const dragging = new AbortController();
    const { signal } = dragging;
    area.setPointerCapture(down.pointerId);
    area.addEventListener("pointermove", (event) => this.#show(edges(event)), { signal });
    area.addEventListener("pointerup", (up) => this.#choose(Math.abs(up.clientX - down.clientX) < 3 ? null : edges(up)), { signal });
    area.addEventListener("pointercancel", () => this.#show(this.#chosen()), { signal });
    area.addEventListener("lostpointercapture", () => dragging.abort(), { signal });
  }

  /** @param {KeyboardEvent} event */
  #press({ key, shiftKey }) {
    if (key === "Escape") this.#choose(null);
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (!direction) return key === "Escape";
    const [start, end] = this.#span;
    const [chosen, step] = [this.#chosen(), (end - start) / KEY_STEPS];
    if (!chosen) {
      this.#choose(direction > 0 ? [start, start + 4 * step] : [end - 4 * step, end]);
    } else if (shiftKey) {
      this.#choose([chosen[0], this.#clamp(Math.max(chosen[1] + direction * step, chosen[0] + step))], this.app.adjust);
    } else {
      const shift = Math.max(start - chosen[0], Math.min(direction * step, end - chosen[1]));
      this.#choose(chosen.map((edge) => edge + shift), this.app.adjust);
    }
    return true;
  }
}
