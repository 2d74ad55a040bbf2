/** @file A row for each thread, with the time that it ran, was queued and was blocked. */

import { memo } from "#page/model/memo.js";
import { STATES, sumTracks, timeEvents } from "#page/model/waits.js";
import { cpusInUse } from "#page/parts/charts.js";
import { el, fill } from "#page/parts/dom.js";
import { percent, plural, processName, threadName, time } from "#page/parts/format.js";
import { Grid, sortedBy } from "#page/parts/grid.js";
import { StateStrips } from "#page/parts/state-strips.js";
import { ticks } from "#page/parts/timeline-bars.js";
import { Toolbar } from "#page/parts/toolbar.js";
import { timeRange } from "#page/state.js";

/** @import { App } from "#page/app.js" */
/** @import { Scene } from "#page/model/scene.js" */
/** @import { Weights } from "#page/model/weights.js" */
/** @import { Column } from "#page/parts/grid.js" */
/** @import { Result, Threads } from "#page/source/answers.js" */

const HEADINGS = {
  running: ["Running", "On a CPU, by the samples of the clock"],
  queued: ["Queued", "Ready to run, with no CPU"],
  blocked: ["Blocked", "Waiting for a lock, a file, a timer or the like"],
};

/**
 * By state and thread.
 * @param {Result} result
 * @param {Threads} all
 * @param {Weights} weights
 */
function timesOf(result, all, weights) {
  const events = timeEvents(result);
  return STATES.map((name) => sumTracks(all, weights, events[name], all.threads.length, (track) => all.tracks[track].thread).count);
}

export class ThreadsView {
  key = "threads";
  title = "Threads";
  isSearchable = true;
  searches = "threads";
  subjectOf = () => -1;
  /** Gives a new, empty slot when anything that the order depends on has changed. */
  #sorted = memo((/** @type {unknown[]} */ ..._inputs) => /** @type {{rows?: number[]}} */ ({}));
  #times = memo(timesOf);
  #timesInWholeRun = memo(timesOf);
  #column = "";
  #aside = el("aside", { "aria-label": "CPUs in use" });

  /** @param {App} app */
  constructor(app) {
    this.app = app;
    const entry = (/** @type {typeof STATES[number]} */ name) => el("span", { "--colour": `var(--${name})`, title: HEADINGS[name][1] }, HEADINGS[name][0]);
    this.toolbar = new Toolbar(app).add(el("div", { class: "legend" }, STATES.map(entry)));
    /** @type {Grid<number>} */
    this.grid = new Grid("Threads", {
      open: (thread) => app.go({ threads: [thread], view: "waits" }),
      sort: (sort) => app.go({ sort, reversed: sort === this.#column && !app.state.reversed }),
    });
    const { cpusInUse: seconds } = app.result;
    fill(this.#aside, el("h2", {}, "CPUs in use"), cpusInUse(app.result));
    const list = el("div", { class: "view" }, this.toolbar.element, this.grid.element);
    this.element = el("div", { class: "view beside" }, list, seconds.length > 0 && this.#aside);
  }

  /** @param {Scene} scene */
  async update(scene) {
    const { state, weights, matches } = scene;
    const all = await this.app.source.json("threads");
    // A range may lie within one piece of a thread's wait, so it does not decide which threads have rows.
    const ofWholeRun = await this.app.selector.weigh({ ...state, ...timeRange(null) });
    if (state !== this.app.state) return;
    this.#aside.hidden = !state.details;
    const times = this.#times(this.app.result, all, weights);
    const present = ofWholeRun === weights ? times : this.#timesInWholeRun(this.app.result, all, ofWholeRun);
    const columns = this.#columns(all, times);
    const column = columns.find(({ key }) => key === state.sort) ?? columns[1];
    const isAscending = Boolean(column.isText) !== state.reversed;
    const isShown = (/** @type {number} */ id) =>
      present.some((own) => own[id] > 0) && (!matches || matches(`${threadName(all.threads[id])} ${processName(all.threads[id])}`));
    const slot = this.#sorted(times, (this.#column = column.key), isAscending, state.search);
    const isNew = !slot.rows;
    const rows = (slot.rows ??= sortedBy([...all.threads.keys()].filter(isShown), column, isAscending));
    const strips = new StateStrips(this.app, scene, all, rows);
    const [start, end] = strips.span;
    const axis = el("div", { class: "axis" }, ticks(strips.span).map(({ us, text }) => el("span", { "--at": (us - start) / (end - start) }, text)));
    columns.push({ key: "states", title: "States", heading: axis, width: 200, grows: true, cell: (id) => strips.of(id) });
    fill(this.toolbar.status, `${plural(rows.length, "thread")}. Enter or a double click shows what one waited for.`);
    if (isNew) this.grid.element.scrollTop = 0;
    const empty = matches ? "No thread matches the search." : "No thread's time passes the filters.";
    this.grid.show({ rows, columns, empty, sorted: { key: column.key, isAscending } });
  }

  /**
   * @param {Threads} all
   * @param {Float64Array[]} times
   * @returns {Column<number>[]}
   */
  #columns({ threads }, times) {
    const name = (/** @type {number} */ id) => el("span", { title: `${threadName(threads[id])}, in ${processName(threads[id])}` }, threadName(threads[id]));
    const ofState = STATES.map((key, index) => {
      const [[title, hint], own] = [HEADINGS[key], times[index]];
      const cell = (/** @type {number} */ id) => {
        const share = percent(own[id], times.reduce((sum, other) => sum + other[id], 0));
        return own[id] > 0 && el("span", { title: `${share} of this thread's time` }, time(own[id]));
      };
      return { key, title, hint, width: 78, cell, order: () => (/** @type {number} */ id) => own[id] };
    });
    const order = () => (/** @type {number} */ id) => threadName(threads[id]);
    return [{ key: "name", title: "Thread", width: 160, isText: true, cell: name, order }, ...ofState];
  }
}
