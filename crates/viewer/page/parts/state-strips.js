/** @file Draws each thread's states along the run. Only the rows near those in sight are asked for. */

import { palette } from "#page/model/colours.js";
import { cached } from "#page/model/memo.js";
import { STATES, timeEvents } from "#page/model/waits.js";
import { during } from "#page/parts/activity.js";
import { el } from "#page/parts/dom.js";
import { pixelOf } from "#page/parts/timeline-bars.js";

/** @import { App } from "#page/app.js" */
/** @import { Scene } from "#page/model/scene.js" */
/** @import { Threads } from "#page/source/answers.js" */

/** Each thread takes a lane for each state, and a question has 255. */
const THREADS_IN_A_QUESTION = 40;
const KEPT_ANSWERS = 6;
const BINS = 600;
const HEIGHT = 16;

export class StateStrips {
  /**
   * @param {App} app
   * @param {Scene} scene
   * @param {Threads} all
   * @param {number[]} rows The threads, in the order of the list.
   */
  constructor(app, scene, all, rows) {
    this.app = app;
    this.state = scene.state;
    this.all = all;
    this.rows = rows;
    /** The chosen range of time fills the strips. */
    this.span = scene.span(all);
    const { read } = palette();
    this.pixels = STATES.map((name) => pixelOf(read(name), 1));
  }

  /** @param {number} thread */
  of(thread) {
    const canvas = el("canvas", { class: "strip", width: BINS, height: HEIGHT });
    const [row, length] = [this.rows.indexOf(thread), STATES.length * BINS];
    const first = (row % THREADS_IN_A_QUESTION) * length;
    const answer = this.#ask(Math.floor(row / THREADS_IN_A_QUESTION));
    during(answer.then((counts) => this.#draw(canvas, counts.subarray(first, first + length))));
    return canvas;
  }

  #ask = cached((/** @type {number} */ part) => {
    const { app, all, state } = this;
    const events = timeEvents(app.result);
    const ofStates = STATES.map((name) => events[name]);
    const threads = this.rows.slice(part * THREADS_IN_A_QUESTION, (part + 1) * THREADS_IN_A_QUESTION);
    const places = new Int32Array(all.threads.length).fill(-1);
    threads.forEach((thread, place) => (places[thread] = place));
    const tracks = app.selector.tracks(all, state, ({ thread, event }) =>
      places[thread] < 0 || !ofStates.includes(event) ? 0 : 1 + places[thread] * STATES.length + ofStates.indexOf(event),
    );
    return app.source.timeline({ ranges: [this.span], tracks, cells: app.selector.cells(state) }, BINS);
  }, KEPT_ANSWERS);

  /**
   * A bin is divided upwards among the states. Sampled waits may come to more than it holds.
   * @param {HTMLCanvasElement} canvas
   * @param {Float64Array} counts By state and bin. Lanes at the end are absent if they are empty.
   */
  #draw(canvas, counts) {
    const image = new ImageData(BINS, HEIGHT);
    const pixels = new Uint32Array(image.data.buffer);
    const binNs = (1000 * (this.span[1] - this.span[0])) / BINS;
    for (let bin = 0; bin < BINS; bin++) {
      let whole = 0;
      for (let at = bin; at < counts.length; at += BINS) whole += counts[at];
      const scale = HEIGHT / Math.max(whole, binNs);
      for (let state = 0, sum = 0, row = 0; state * BINS < counts.length; state++) {
        if (counts[state * BINS + bin] === 0) continue;
        sum += counts[state * BINS + bin];
        for (const top = Math.max(1, Math.round(sum * scale)); row < top; row++) pixels[(HEIGHT - 1 - row) * BINS + bin] = this.pixels[state];
      }
    }
    canvas.getContext("2d")?.putImageData(image, 0, 0);
  }
}
